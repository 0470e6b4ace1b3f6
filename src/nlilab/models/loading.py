"""Load a model from its folder, in fp32 unless another precision is asked for."""

import math
import pickle
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from nlilab.errors import InputError
from nlilab.models.adapters import as_one_folder
from nlilab.models.family import Family, declared_family, family_of
from nlilab.models.folders import ModelFiles, default_prompt, has_weights, read_json
from nlilab.models.output_names import ENTAILMENT, OutputNames, any_outputs, named_outputs

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16, "fp64": torch.float64}


@dataclass(frozen=True)
class Pretrained:
    model: Any
    tokenizer: Any
    family: Family
    traced: str = ENTAILMENT
    """The label whose probability the neuron study follows."""
    prefix: str = ""
    """What goes before each premise: a CrossEncoder's default prompt."""


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' reports and bars. The settings are global, and may be a notebook's."""
    verbosity, bars = transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        if bars:
            transformers.logging.enable_progress_bar()


def _weights(kind: Any, folder: Path, name: Path, **options: Any) -> tuple[Any, Any]:
    """The model, and transformers' report on what the files lacked."""
    safely = {"trust_remote_code": False, "weights_only": True, "ignore_mismatched_sizes": True}
    try:
        return kind.from_pretrained(folder, output_loading_info=True, **{"dtype": torch.float32, **safely, **options})
    except (EOFError, OSError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        if "unsupported global" in str(error).lower():
            raise InputError(
                f"the weights in {name} hold more than tensors, and loading them could run code"
            ) from error
        cause = str(error).partition("\n")[0][:150]
        raise InputError(f"the weights in {name} are unreadable, and may be cut off or damaged ({cause})") from error
    except (ImportError, ValueError) as error:  # a type that this transformers lacks, or that has no such head
        cause = str(error).partition("\n")[0][:300]
        raise InputError(f"transformers {transformers.__version__} can't load {name}: {cause}") from error


def _tokenizer(folder: Path, name: Path) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # that of the tokenizers library has no class of its own
        raise InputError(f"the tokenizer in {name} can't be loaded: {' '.join(str(error).split())[:300]}") from error
    # With no vocabulary file, transformers builds a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name} holds no tokenizer; save one there with the model")
    return tokenizer


def with_tokenizer(name: object, model: Any, tokenizer: Any, *, offsets: bool = True) -> Pretrained:
    """Scoring alone needs no `offsets`."""
    if offsets and not tokenizer.is_fast:
        raise InputError(
            f"the tokenizer of {name} is a {type(tokenizer).__name__}, which gives no character offsets. nlilab needs "
            "those to cut and to align its inputs. Save a fast tokenizer, a tokenizer.json, with the model"
        )
    # Some published tokenizers have spare special tokens past the end of the embeddings, which no text gives.
    used = {*tokenizer.get_vocab().values()} - {*tokenizer.all_special_ids} | {tokenizer.pad_token_id or 0}
    if max(used) >= (size := getattr(model.config.get_text_config(), "vocab_size", math.inf)):
        raise InputError(
            f"the tokenizer of {name} has {max(used) + 1:,} tokens, and the model has embeddings for "
            f"{size:,}. Use the model's own tokenizer, or resize its embeddings"
        )
    return Pretrained(model, tokenizer, family_of(model))


def kind_for(generates: bool, has_two_stacks: bool) -> Any:
    """A language model is loaded as one, and any other model as a classifier."""
    if not generates:
        return AutoModelForSequenceClassification
    return AutoModelForSeq2SeqLM if has_two_stacks else AutoModelForCausalLM


def _as_saved(config: dict[str, Any]) -> Any:
    generates = re.search("(CausalLM|LMHeadModel|ConditionalGeneration)$", "".join(config.get("architectures") or ()))
    return kind_for(bool(generates), bool(config.get("is_encoder_decoder")))


def _own_folder(source: ModelFiles) -> Path:
    return source if isinstance(source, Path) else source.adapter


def _load(kind: Any, source: ModelFiles, new: Sequence[str] = (), offsets: bool = True, **options: Any) -> Pretrained:
    """`new` names the parts that may start at random. transformers would only warn about any others."""
    name = _own_folder(source)
    with _quietly(), as_one_folder(source) as folder:
        if not has_weights(folder):
            raise InputError(f"{name} has lost its weights. Put them back, or delete the folder to train it again")
        config, tokenizer = read_json(folder / "config.json"), _tokenizer(folder, name)
        if kind is AutoModel and (family := declared_family(config["model_type"])):
            options |= family.load_options
        model, report = _weights(kind := kind or _as_saved(config), folder, name, **options)
        # A config with no id2label stands for two labels, however many outputs the weights have.
        if report["mismatched_keys"] and not new and "id2label" not in config:
            outputs = min(saved[0] for _, saved, _ in report["mismatched_keys"])
            model, report = _weights(kind, folder, name, num_labels=outputs, **options)
    for key, saved, expected in sorted(report["mismatched_keys"]):
        if not any(part in key for part in new):
            raise InputError(f"in {name}, {key} has the shape {list(saved)}, and config.json gives it {list(expected)}")
    if lacking := sorted(key for key in report["missing_keys"] if not any(part in key for part in new)):
        is_bare = any(re.match(r"classifi|score\.|logits_proj", key) for key in lacking)
        bare = ". It is an encoder that has not been trained to classify" * is_bare
        raise InputError(f"{name} lacks {len(lacking)} of the model's weights, such as {lacking[0]}{bare}")
    if unused := sorted(key for key in report["unexpected_keys"] if re.search(r"\b(layers?|h|block)\.\d", key)):
        raise InputError(f"config.json has no place for {len(unused)} of the weights in {name}, such as {unused[0]}")
    return with_tokenizer(name, model, tokenizer, offsets=offsets)


def load_encoder(folder: ModelFiles) -> Pretrained:
    """The bare encoder. Its pooler, if it has one, is never used."""
    return _load(AutoModel, folder, new=("pooler.",))


def new_classifier(folder: ModelFiles, labels: Sequence[str]) -> Pretrained:
    """The family's own sequence classifier, with a new output layer even if the checkpoint has one."""
    loaded = _load(
        AutoModelForSequenceClassification,
        folder,
        new=("classifier.", "pooler."),
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
    )
    assert loaded.family.top_layers
    output = loaded.family.top_layers(loaded.model).output
    torch.nn.init.normal_(output.weight, std=loaded.model.config.initializer_range)
    torch.nn.init.zeros_(output.bias)
    return loaded


def _check_unprompted(folder: ModelFiles) -> None:
    name = _own_folder(folder)
    if prompt := default_prompt(name):
        raise InputError(
            f"{name} is a CrossEncoder that puts {prompt!r:.60} before each premise, and only evaluate "
            "applies it. Here, remove its default_prompt_name, and put that text before your premises"
        )


def load_classifier(folder: ModelFiles) -> Pretrained:
    _check_unprompted(folder)
    return _load(AutoModelForSequenceClassification, folder)


def load_for_scoring(folder: ModelFiles, precision: str = "fp32") -> Pretrained:
    """A sequence classifier or a language model, whichever it was saved as."""
    pretrained = _load(None, folder, offsets=False, dtype=PRECISIONS[precision])
    return replace(pretrained, prefix=default_prompt(_own_folder(folder)))


def load_for_patching(folder: ModelFiles) -> Pretrained:
    """Likewise, in fp32 and with a tokenizer that gives offsets."""
    _check_unprompted(folder)
    return _load(None, folder)


def save(pretrained: Pretrained, folder: Path) -> None:
    with _quietly():
        pretrained.model.save_pretrained(folder)
    pretrained.tokenizer.save_pretrained(folder)


def load_checkpoint(name: str, folder: ModelFiles, labels: OutputNames) -> Pretrained:
    return adopt(name, load_classifier(folder), labels)


def adopt(name: str, pretrained: Pretrained, labels: OutputNames, *, any_task: bool = False) -> Pretrained:
    """Give a ready checkpoint, in place, our names for its labels and a length limit that it can take."""
    config, tokenizer = pretrained.model.config, pretrained.tokenizer
    if not pretrained.model.can_generate():
        names = any_outputs(name, config, labels) if any_task else named_outputs(name, config.id2label, labels)
        config.id2label, config.label2id = dict(enumerate(names)), {label: index for index, label in enumerate(names)}
    elif labels:
        raise InputError(f"{name} is a language model, which takes no labels. Give its prompt a word for each")
    tokenizer.model_max_length = min(tokenizer.model_max_length, pretrained.family.longest_input(config))
    return pretrained
