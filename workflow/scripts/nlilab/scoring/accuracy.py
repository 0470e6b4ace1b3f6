"""Accuracy. It selects checkpoints, so an edit here retrains: metrics that are only reported are in metrics.py."""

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
