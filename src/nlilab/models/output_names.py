"""Give the outputs of a model that someone else trained the names of NLI's labels. Their order is never guessed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from nlilab.errors import InputError
from nlilab.models.saved_configs import NOT_ONE_LABEL

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

OutputNames = Sequence[str] | Mapping[str, str] | None
"""A model's outputs in order, in the place of its own `id2label`, or a map from its names or indices to ours."""

ENTAILMENT = "entailment"
LABEL_SETS = (
    ("entailment", "neutral", "contradiction"),
    ("entailment", "not_entailment"),
    ("entailment", "contradiction"),
)


class NotNliOutputs(InputError):
    """A model's outputs, by their number or their names, are not those of an NLI model."""


class UnnamedOutputs(NotNliOutputs):
    """A model has as many outputs as an NLI model, but the user must name them with the labels option."""


class NoChoiceOfLabel(InputError):
    """A model gives a score, or several labels at once."""


def _normalized(label: str) -> str:
    return re.sub(r"^no[nt][ _-]?", "not_", label.strip().lower())


def in_order(id2label: Mapping[int, str]) -> list[str]:
    """The names that a model's config gives its outputs."""
    return [label for _, label in sorted(id2label.items())]


def _given_names(name: str, saved: Sequence[str], labels: OutputNames) -> Sequence[str] | None:
    """The user's name for each output, if they gave any. `saved` are the model's own names."""
    if isinstance(labels, Mapping):
        indices = [str(index) for index in range(len(saved))]
        unknown = [key for key in labels if key not in saved and key not in indices]
        if unknown:
            raise InputError(f"labels maps {unknown[0]!r} for {name}, whose outputs are {', '.join(saved)}")
        return [labels.get(label) or labels.get(index, label) for index, label in zip(indices, saved, strict=True)]
    if labels is not None and len(labels) != len(saved):
        raise InputError(f"labels gives {name} {len(labels)} labels, and it has {len(saved)} outputs")
    return labels


def named_outputs(name: str, id2label: Mapping[int, str], labels: OutputNames) -> list[str]:
    """NLI's name for each of a model's outputs."""
    saved = in_order(id2label)
    if len(saved) not in (2, 3):
        raise NotNliOutputs(f"{name} has {len(saved)} outputs, and an NLI model has two or three")
    given = _given_names(name, saved, labels)
    names = [_normalized(label) for label in given or saved]
    if not are_nli(names):
        # No example to paste: its order would be a guess.
        choices = ", or ".join(" and ".join(known) for known in LABEL_SETS if len(known) == len(saved))
        renamed = f", and labels calls them {', '.join(given)}" if given else ""
        raise UnnamedOutputs(
            f"the labels of {name} are {', '.join(saved)}{renamed}. If it is an NLI model, "
            "name its outputs with the labels option, "
            f"using the words {choices}, in the order in which it was trained"
        )
    return names


def any_outputs(name: str, config: "PreTrainedConfig", labels: OutputNames) -> list[str]:
    """NLI's names if they fit a model's outputs, and otherwise those of whatever it classifies."""
    with suppress(InputError):
        return named_outputs(name, config.id2label, labels)
    saved = in_order(config.id2label)
    if len(saved) < 2 or config.problem_type in NOT_ONE_LABEL:
        problem = f"{name} does not choose one label among several"
        raise NoChoiceOfLabel(f"{problem}, so it gives none a probability to trace")
    return list(_given_names(name, saved, labels) or saved)


def place_of(name: str, label: str, labels: Sequence[str]) -> int:
    """The index of a label among a model's, whatever its letter case."""
    places = [index for index, candidate in enumerate(labels) if _normalized(candidate) == _normalized(label)]
    if len(places) != 1:
        raise InputError(f"label is {label!r}, and must be one of those of {name}: {', '.join(labels)}")
    return places[0]


def are_nli(labels: Iterable[str]) -> bool:
    return sorted(labels) in map(sorted, LABEL_SETS)
