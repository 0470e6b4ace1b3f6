"""Load an NLI model that someone else trained, and give its labels and its length limit the form that ours have."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from nlilab.errors import InputError
from nlilab.models.loading import Pretrained, load_classifier

OutputNames = Sequence[str] | Mapping[str, str] | None
"""A model's outputs in order, in the place of its own `id2label`, or a map from its names or indices to ours."""

_LABEL_SETS = (
    ("entailment", "neutral", "contradiction"),
    ("entailment", "not_entailment"),
    ("entailment", "contradiction"),
)


def _spelled(label: str) -> str:
    return re.sub(r"^no[nt][ _-]?", "not_", label.strip().lower())


def load_checkpoint(name: str, folder: Path, labels: OutputNames) -> Pretrained:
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
            f"the labels of {name} are {', '.join(own)}{given}. Name its outputs with the labels option, "
            f"using the words {choices}, in the order in which it was trained"
        )
    config.id2label, config.label2id = dict(enumerate(names)), {label: index for index, label in enumerate(names)}
    tokenizer.model_max_length = min(tokenizer.model_max_length, pretrained.family.longest_input(config))
    return pretrained
