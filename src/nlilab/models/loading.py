"""Load a model from its folder, in fp32. One that someone else trained gets labels and a length limit like ours."""

import pickle
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from nlilab.errors import InputError
from nlilab.models.adapters import as_one_folder
from nlilab.models.family import Family, load_family
from nlilab.models.folders import Source, has_weights, read_json


@dataclass(frozen=True)
class Pretrained:
    model: Any
    tokenizer: Any
    family: Family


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
        return kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True, **safely, **options)
    except (EOFError, OSError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        if "unsupported global" in str(error).lower():
            raise InputError(
                f"the weights in {name} hold more than tensors, and loading them could run code"
            ) from error
        cause = str(error).partition("\n")[0][:150]
        raise InputError(f"the weights in {name} are unreadable, and may be cut off or damaged ({cause})") from error


def _tokenizer(folder: Path, name: Path) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # that of the tokenizers library has no class of its own
        raise InputError(f"the tokenizer in {name} can't be loaded: {' '.join(str(error).split())[:300]}") from error
    # With no vocabulary file, transformers builds a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name} holds no tokenizer; save one there with the model")
    return tokenizer


def with_tokenizer(name: object, model: Any, tokenizer: Any) -> Pretrained:
    if not tokenizer.is_fast:
        raise InputError(
            f"the tokenizer of {name} is a {type(tokenizer).__name__}, which gives no character offsets. nlilab needs "
            "those to cut and to align its inputs. Save a fast tokenizer, a tokenizer.json, with the model"
        )
    # Some published tokenizers have spare special tokens past the end of the embeddings, which no text gives.
    used = {*tokenizer.get_vocab().values()} - {*tokenizer.all_special_ids} | {tokenizer.pad_token_id or 0}
    if max(used) >= model.config.vocab_size:
        raise InputError(
            f"the tokenizer of {name} has {max(used) + 1:,} tokens, and the model has embeddings for "
            f"{model.config.vocab_size:,}. Use the model's own tokenizer, or resize its embeddings"
        )
    return Pretrained(model, tokenizer, load_family(model.config.model_type))


def _load(kind: Any, source: Source, new: Sequence[str] = (), **options: Any) -> Pretrained:
    """`new` names the parts that may start at random. transformers would only warn about any others."""
    name = source if isinstance(source, Path) else source.adapter
    with _quietly(), as_one_folder(source) as folder:
        if not has_weights(folder):
            raise InputError(f"{name} has lost its weights. Put them back, or delete the folder to train it again")
        config, tokenizer = read_json(folder / "config.json"), _tokenizer(folder, name)
        options |= load_family(config["model_type"]).load_options if kind is AutoModel else {}
        model, report = _weights(kind, folder, name, **options)
        # A config with no id2label stands for two labels, however many outputs the weights have.
        if report["mismatched_keys"] and not new and "id2label" not in config:
            outputs = min(saved[0] for _, saved, _ in report["mismatched_keys"])
            model, report = _weights(kind, folder, name, num_labels=outputs, **options)
    for key, saved, expected in sorted(report["mismatched_keys"]):
        if not any(part in key for part in new):
            raise InputError(f"in {name}, {key} has the shape {list(saved)}, and config.json gives it {list(expected)}")
    if lacking := sorted(key for key in report["missing_keys"] if not any(part in key for part in new)):
        bare = ". It is an encoder that has not been trained to classify" * lacking[0].startswith("classifier.")
        raise InputError(f"{name} lacks {len(lacking)} of the model's weights, such as {lacking[0]}{bare}")
    if unused := sorted(key for key in report["unexpected_keys"] if re.search(r"\blayer\.\d", key)):
        raise InputError(f"config.json has no place for {len(unused)} of the weights in {name}, such as {unused[0]}")
    return with_tokenizer(name, model, tokenizer)


def load_encoder(folder: Source) -> Pretrained:
    """The bare encoder, with no pooler."""
    return _load(AutoModel, folder)


def new_classifier(folder: Source, labels: Sequence[str]) -> Pretrained:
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


def load_classifier(folder: Source) -> Pretrained:
    return _load(AutoModelForSequenceClassification, folder)


def save(pretrained: Pretrained, folder: Path) -> None:
    with _quietly():
        pretrained.model.save_pretrained(folder)
    pretrained.tokenizer.save_pretrained(folder)


OutputNames = Sequence[str] | Mapping[str, str] | None
"""A model's outputs in order, in the place of its own `id2label`, or a map from its names or indices to ours."""

_LABEL_SETS = (
    ("entailment", "neutral", "contradiction"),
    ("entailment", "not_entailment"),
    ("entailment", "contradiction"),
)


def _spelled(label: str) -> str:
    return re.sub(r"^no[nt][ _-]?", "not_", label.strip().lower())


def load_checkpoint(name: str, folder: Source, labels: OutputNames) -> Pretrained:
    return adopt(name, load_classifier(folder), labels)


def adopt(name: str, pretrained: Pretrained, labels: OutputNames) -> Pretrained:
    """Changes `pretrained` in place."""
    config, tokenizer = pretrained.model.config, pretrained.tokenizer
    own = [label for _, label in sorted(config.id2label.items())]
    if len(own) not in (2, 3):
        raise InputError(f"{name} has {len(own)} outputs, and an NLI model has two or three")
    if isinstance(labels, Mapping):
        for key in labels.keys() - {*own, *map(str, range(len(own)))}:
            raise InputError(f"labels maps {key!r} for {name}, whose outputs are {', '.join(own)}")
        labels = [labels.get(label) or labels.get(str(index), label) for index, label in enumerate(own)]
    if labels is not None and len(labels) != len(own):
        raise InputError(f"labels gives {name} {len(labels)} labels, and it has {len(own)} outputs")
    names = [_spelled(label) for label in labels or own]
    if sorted(names) not in map(sorted, _LABEL_SETS):
        # No example to paste: its order would be a guess.
        choices = ", or ".join(" and ".join(known) for known in _LABEL_SETS if len(known) == len(own))
        given = f", and labels calls them {', '.join(labels)}" if labels else ""
        raise InputError(
            f"the labels of {name} are {', '.join(own)}{given}. If it is an NLI model, "
            "name its outputs with the labels option, "
            f"using the words {choices}, in the order in which it was trained"
        )
    config.id2label, config.label2id = dict(enumerate(names)), {label: index for index, label in enumerate(names)}
    tokenizer.model_max_length = min(tokenizer.model_max_length, pretrained.family.longest_input(config))
    return pretrained
