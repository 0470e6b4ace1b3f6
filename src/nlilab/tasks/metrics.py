"""The metrics that select checkpoints. Those that are only reported are in `scoring`, which no training imports."""

from collections.abc import Mapping, Sequence
from typing import Any


def gold_and_predicted(
    examples: Sequence[Mapping[str, Any]], decisions: Sequence[list[str]]
) -> tuple[list[str], list[str]]:
    """For tasks with one item an example."""
    return [example["label"] for example in examples], [label for (label,) in decisions]


def accuracy(gold: Sequence[Any], predicted: Sequence[Any]) -> float:
    return sum(a == b for a, b in zip(gold, predicted, strict=True)) / len(gold)


def accuracy_only(examples: Sequence[Mapping[str, Any]], decisions: Sequence[list[str]]) -> dict[str, float]:
    return {"accuracy": accuracy(*gold_and_predicted(examples, decisions))}


def mean_f1(gold: Sequence[str], predicted: Sequence[str], labels: Sequence[str]) -> float:
    """The mean of these labels' F1s. A label that is never predicted counts, with 0."""
    from sklearn.metrics import f1_score  # slow to import, and only two tasks need it

    return float(f1_score(gold, predicted, labels=list(labels), average="macro", zero_division=0))
