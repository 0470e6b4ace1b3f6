"""Load a model from its folder, in fp32 unless another precision is asked for. No code in the folder is run."""

import math
import pickle
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    CONFIG_MAPPING,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from nlilab.errors import InputError
from nlilab.models.adapters import as_one_folder
from nlilab.models.family import Family, declared_family, family_of
from nlilab.models.folders import (
    HEAD,
    ModelFiles,
    default_prompt,
    encoder_folder,
    has_weights,
    is_stored_training,
    read_json,
    run_folder_around,
)
from nlilab.models.output_names import ENTAILMENT, OutputNames, any_outputs, named_outputs
from nlilab.models.saved_configs import CORRECTED, correct_config
from nlilab.models.stock_heads import pass_through_layer

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16, "fp64": torch.float64}
_LANGUAGE_MODEL_CLASS = re.compile("(CausalLM|LMHeadModel|ConditionalGeneration)$")
_HEAD_WEIGHT = re.compile(r"classifi|score\.|logits_proj")
_BLOCK_WEIGHT = re.compile(r"\b(layers?|h|block)\.\d")


@dataclass(frozen=True)
class Pretrained:
    """A loaded model, with its tokenizer and what is particular to its family."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    family: Family
    traced: str = ENTAILMENT
    """The label whose probability the neuron study follows."""
    prefix: str = ""
    """What goes before each premise: a CrossEncoder's default prompt."""


class NoHead(InputError):
    """A model that was to be loaded as a classifier is a bare encoder, or a language model."""


class _LoadingReport(TypedDict):
    """What transformers says of the weights that it found."""

    missing_keys: set[str]
    unexpected_keys: set[str]
    mismatched_keys: set[tuple[str, torch.Size, torch.Size]]
    """Each with its saved shape, and the shape that the config gives it."""


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide transformers' reports and bars for a while. The settings are global, and may be a notebook's."""
    verbosity = transformers.logging.get_verbosity()
    had_bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        if had_bars:
            transformers.logging.enable_progress_bar()


def _load_weights(
    auto_class: type[PreTrainedModel], folder: Path, name: Path, **options: object
) -> tuple[PreTrainedModel, _LoadingReport]:
    """`name` is the folder that messages show, since `folder` may be a temporary one."""
    defaults = {
        "dtype": torch.float32,
        "trust_remote_code": False,
        "weights_only": True,
        "ignore_mismatched_sizes": True,
    }
    try:
        return auto_class.from_pretrained(folder, output_loading_info=True, **(defaults | options))
    except (EOFError, OSError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        if "unsupported global" in str(error).lower():  # torch has no class of error for this
            raise InputError(
                f"the weights in {name} hold more than tensors, and loading them could run code"
            ) from error
        cause = str(error).partition("\n")[0][:150]
        raise InputError(f"the weights in {name} are unreadable, and may be cut off or damaged ({cause})") from error
    except (ImportError, ValueError) as error:  # a type that this transformers lacks, or that has no such head
        cause = str(error).partition("\n")[0][:300]
        raise InputError(f"transformers {transformers.__version__} can't load {name}: {cause}") from error


def _load_tokenizer(folder: Path, name: Path) -> PreTrainedTokenizerBase:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # that of the tokenizers library has no class of its own
        raise InputError(f"the tokenizer in {name} can't be loaded: {' '.join(str(error).split())[:300]}") from error
    # With no vocabulary file, transformers builds a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name} holds no tokenizer; save one there with the model")
    return tokenizer


def with_tokenizer(
    name: object, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, offsets: bool = True
) -> Pretrained:
    """Join a model and a tokenizer, after checking that they fit. Scoring alone needs no character `offsets`."""
    if offsets and not tokenizer.is_fast:
        raise InputError(
            f"the tokenizer of {name} is a {type(tokenizer).__name__}, which gives no character offsets. nlilab needs "
            "those to cut and to align its inputs. Save a fast tokenizer, a tokenizer.json, with the model"
        )
    # Some published tokenizers have spare special tokens past the end of the embeddings, which no text gives.
    ordinary_ids = set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids)
    highest_id = max(ordinary_ids | {tokenizer.pad_token_id or 0})
    embeddings = getattr(model.config.get_text_config(), "vocab_size", math.inf)
    if highest_id >= embeddings:
        raise InputError(
            f"the tokenizer of {name} has {highest_id + 1:,} tokens, and the model has embeddings for "
            f"{embeddings:,}. Use the model's own tokenizer, or resize its embeddings"
        )
    return Pretrained(model, tokenizer, family_of(model))


def kind_for(generates: bool, has_two_stacks: bool) -> type[PreTrainedModel]:
    """The auto class to load with. A language model is loaded as one, and any other model as a classifier."""
    if not generates:
        return AutoModelForSequenceClassification
    return AutoModelForSeq2SeqLM if has_two_stacks else AutoModelForCausalLM


def _class_as_saved(config: dict[str, Any]) -> type[PreTrainedModel]:
    architectures = "".join(config.get("architectures") or ())
    generates = _LANGUAGE_MODEL_CLASS.search(architectures) is not None
    return kind_for(generates, bool(config.get("is_encoder_decoder")))


def _named_folder(files: ModelFiles) -> Path:
    """The folder that the user named: for an adapter, not that of its base."""
    return files if isinstance(files, Path) else files.adapter


def _check_report(name: Path, report: _LoadingReport, new_parts: Sequence[str]) -> None:
    """Refuse weights that are missing, misshapen or left over. transformers would only warn about them."""

    def may_be_new(key: str) -> bool:
        return any(part in key for part in new_parts)

    for key, saved, expected in sorted(report["mismatched_keys"]):
        if not may_be_new(key):
            raise InputError(f"in {name}, {key} has the shape {list(saved)}, and config.json gives it {list(expected)}")
    lacking = sorted(key for key in report["missing_keys"] if not may_be_new(key))
    if lacking:
        problem = f"{name} lacks {len(lacking)} of the model's weights, such as {lacking[0]}"
        if any(_HEAD_WEIGHT.match(key) for key in lacking):
            raise NoHead(f"{problem}. It is an encoder that has not been trained to classify")
        raise InputError(problem)
    unused = sorted(key for key in report["unexpected_keys"] if _BLOCK_WEIGHT.search(key))
    if unused:
        raise InputError(f"config.json has no place for {len(unused)} of the weights in {name}, such as {unused[0]}")


def check_needs_no_code(name: object, config: Mapping[str, Any]) -> None:
    """Many models keep an `auto_map` from before transformers knew their type, as Phi-3 does."""
    if config.get("auto_map") and config["model_type"] not in CONFIG_MAPPING:
        raise InputError(
            f"{name} needs code of its own, which nlilab never runs: transformers {transformers.__version__} "
            f"doesn't know its type, {config['model_type']}"
        )


def own_classes(config: Mapping[str, Any]) -> list[str]:
    """The classes in a model's `auto_map` that have no namesake in transformers, and so may compute something else."""
    named = [path for key, path in (config.get("auto_map") or {}).items() if key.startswith("AutoModel")]
    classes = dict.fromkeys(str(path).rpartition(".")[2] for path in named)
    return [name for name in classes if name not in dir(transformers)]


def _check_all_are_used(name: Path, report: _LoadingReport) -> None:
    unused = sorted(key for key in report["unexpected_keys"] if "pooler." not in key)
    if unused:
        raise InputError(f"{name} needs code of its own, which nlilab never runs: only that could use {unused[0]}")


def _check_is_whole_model(folder: Path) -> None:
    """The data study keeps a training's head apart from its encoder."""
    if is_stored_training(folder):
        raise InputError(f"{folder} is a run of the workflow. Make a classifier of it first, with nlilab export")
    if (folder / HEAD).is_file():
        run_folder = run_folder_around(folder) or "which has its run.json"
        raise InputError(
            f"{folder} is only the encoder of a training, and no classifier. Give the run folder above it, "
            f"{run_folder}, to nlilab evaluate, explain or export"
        )


def _load(
    files: ModelFiles,
    auto_class: type[PreTrainedModel] | None = None,
    *,
    new_parts: Sequence[str] = (),
    offsets: bool = True,
    **options: object,
) -> Pretrained:
    """With no `auto_class`, the model is loaded as it was saved. Only its `new_parts` may start at random."""
    if isinstance(files, Path):
        if not new_parts:
            _check_is_whole_model(files)
        files = encoder_folder(files)
    name = _named_folder(files)
    with _quietly(), as_one_folder(files) as folder:
        if not has_weights(folder):
            raise InputError(f"{name} has lost its weights. Put them back, or delete the folder to train it again")
        config = read_json(folder / "config.json")
        check_needs_no_code(name, config)
        tokenizer = _load_tokenizer(folder, name)
        if auto_class is None:
            auto_class = _class_as_saved(config)
        elif auto_class is AutoModel and (family := declared_family(config["model_type"])):
            options |= family.load_options
        model, report = _load_weights(auto_class, folder, name, **options)
        # A config with no id2label stands for two labels, however many outputs the weights have.
        if report["mismatched_keys"] and not new_parts and "id2label" not in config:
            outputs = min(saved[0] for _, saved, _ in report["mismatched_keys"])
            model, report = _load_weights(auto_class, folder, name, num_labels=outputs, **options)
    _check_report(name, report, new_parts)
    if own_classes(config) and not new_parts:
        _check_all_are_used(name, report)
    vars(model.config).pop(CORRECTED, None)  # it is about that one file
    return with_tokenizer(name, model, tokenizer, offsets=offsets)


def load_encoder(folder: ModelFiles) -> Pretrained:
    """The bare encoder. Its pooler, if it has one, is never used."""
    return _load(folder, AutoModel, new_parts=("pooler.",))


def load_under_new_head(
    folder: ModelFiles, labels: Sequence[str], head_parts: Sequence[str], **settings: Any
) -> Pretrained:
    """A sequence classifier whose `head_parts` start at random unless they were saved. `settings` go in its config."""
    return _load(
        folder,
        AutoModelForSequenceClassification,
        new_parts=head_parts,
        offsets=True,
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        **settings,
    )


def new_classifier(folder: ModelFiles, labels: Sequence[str]) -> Pretrained:
    """The family's own sequence classifier, with a new output layer even if the checkpoint has one."""
    loaded = load_under_new_head(folder, labels, ("classifier.", "pooler."))
    assert loaded.family.top_layers
    output = loaded.family.top_layers(loaded.model).output
    torch.nn.init.normal_(output.weight, std=loaded.model.config.initializer_range)
    torch.nn.init.zeros_(output.bias)
    if pooler := pass_through_layer(loaded.model):  # of an exported model, and of use only to the old output layer
        torch.nn.init.normal_(pooler.weight, std=loaded.model.config.initializer_range)
    return loaded


def _check_unprompted(folder: ModelFiles) -> None:
    name = _named_folder(folder)
    if prompt := default_prompt(name):
        raise InputError(
            f"{name} is a CrossEncoder that puts {prompt!r:.60} before each premise, and only evaluate "
            "applies it. Here, remove its default_prompt_name, and put that text before your premises"
        )


def load_classifier(folder: ModelFiles) -> Pretrained:
    _check_unprompted(folder)
    return _load(folder, AutoModelForSequenceClassification)


def load_for_scoring(folder: ModelFiles, **options: Any) -> Pretrained:
    """A sequence classifier or a language model, whichever it was saved as. `options` go to `from_pretrained`."""
    pretrained = _load(folder, offsets=False, **options)
    return replace(pretrained, prefix=default_prompt(_named_folder(folder)))


def load_for_patching(folder: ModelFiles) -> Pretrained:
    """As `load_for_scoring`, but in fp32 and with a tokenizer that gives offsets."""
    _check_unprompted(folder)
    return _load(folder)


def save(pretrained: Pretrained, folder: Path) -> None:
    with _quietly():
        pretrained.model.save_pretrained(folder)
    pretrained.tokenizer.save_pretrained(folder)
    correct_config(folder)
    for weights in folder.glob("*.safetensors"):  # safetensors lets only their owner read them, whatever the umask
        shutil.copymode(folder / "config.json", weights)


def load_checkpoint(name: str, folder: ModelFiles, labels: OutputNames) -> Pretrained:
    return adopt(name, load_classifier(folder), labels)


def adopt(name: str, pretrained: Pretrained, labels: OutputNames, *, any_task: bool = False) -> Pretrained:
    """Give a ready checkpoint, in place, our names for its labels and a length limit that it can take."""
    config = pretrained.model.config
    tokenizer = pretrained.tokenizer
    if not pretrained.model.can_generate():
        names = any_outputs(name, config, labels) if any_task else named_outputs(name, config.id2label, labels)
        config.id2label = dict(enumerate(names))
        config.label2id = {label: index for index, label in enumerate(names)}
    elif labels:
        raise InputError(f"{name} is a language model, which takes no labels. Give its prompt a word for each")
    tokenizer.model_max_length = min(tokenizer.model_max_length, pretrained.family.longest_input(config))
    return pretrained
