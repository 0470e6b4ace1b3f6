"""Give the outputs of a model that someone else trained the names of NLI's labels. Their order is never guessed."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from nlilab.errors import InputError

OutputNames = Sequence[str] | Mapping[str, str] | None
"""A model's outputs in order, in the place of its own `id2label`, or a map from its names or indices to ours."""

ENTAILMENT = "entailment"
LABEL_SETS = (
    ("entailment", "neutral", "contradiction"),
    ("entailment", "not_entailment"),
    ("entailment", "contradiction"),
)


def _spelled(label: str) -> str:
    return re.sub(r"^no[nt][ _-]?", "not_", label.strip().lower())


def _given(name: str, own: Sequence[str], labels: OutputNames) -> Sequence[str] | None:
    if isinstance(labels, Mapping):
        for key in labels.keys() - {*own, *map(str, range(len(own)))}:
            raise InputError(f"labels maps {key!r} for {name}, whose outputs are {', '.join(own)}")
        labels = [labels.get(label) or labels.get(str(index), label) for index, label in enumerate(own)]
    if labels is not None and len(labels) != len(own):
        raise InputError(f"labels gives {name} {len(labels)} labels, and it has {len(own)} outputs")
    return labels


def named_outputs(name: str, id2label: Mapping[int, str], labels: OutputNames) -> list[str]:
    own = [label for _, label in sorted(id2label.items())]
    if len(own) not in (2, 3):
        raise InputError(f"{name} has {len(own)} outputs, and an NLI model has two or three")
    labels = _given(name, own, labels)
    names = [_spelled(label) for label in labels or own]
    if not are_nli(names):
        # No example to paste: its order would be a guess.
        choices = ", or ".join(" and ".join(known) for known in LABEL_SETS if len(known) == len(own))
        given = f", and labels calls them {', '.join(labels)}" if labels else ""
        raise InputError(
            f"the labels of {name} are {', '.join(own)}{given}. If it is an NLI model, "
            "name its outputs with the labels option, "
            f"using the words {choices}, in the order in which it was trained"
        )
    return names


def any_outputs(name: str, config: Any, labels: OutputNames) -> list[str]:
    """NLI's names if they fit, and otherwise those of whatever it classifies."""
    with suppress(InputError):
        return named_outputs(name, config.id2label, labels)
    own = [label for _, label in sorted(config.id2label.items())]
    if len(own) < 2 or config.problem_type in ("regression", "multi_label_classification"):
        raise InputError(f"{name} does not choose one label among several, so it gives none a probability to trace")
    return list(_given(name, own, labels) or own)


def place_of(name: str, label: str, labels: Sequence[str]) -> int:
    """Whatever its letter case."""
    if len(places := [index for index, one in enumerate(labels) if _spelled(one) == _spelled(label)]) != 1:
        raise InputError(f"label is {label!r}, and must be one of those of {name}: {', '.join(labels)}")
    return places[0]


def are_nli(labels: Sequence[str]) -> bool:
    return sorted(labels) in map(sorted, LABEL_SETS)
