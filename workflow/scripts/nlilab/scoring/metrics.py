"""Classification metrics, as fractions. Labels are names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.metrics import f1_score, matthews_corrcoef

COLLAPSE_SHARE = 0.98


def gold_and_predicted(
    examples: Sequence[Mapping[str, Any]], decisions: Sequence[list[str]]
) -> tuple[list[str], list[str]]:
    """For tasks with one item an example."""
    return [example["label"] for example in examples], [label for (label,) in decisions]


def accuracy(gold: Sequence[Any], predicted: Sequence[Any]) -> float:
    return sum(a == b for a, b in zip(gold, predicted, strict=True)) / len(gold)


def accuracy_only(examples: Sequence[Mapping[str, Any]], decisions: Sequence[list[str]]) -> dict[str, float]:
    return {"accuracy": accuracy(*gold_and_predicted(examples, decisions))}


def two_class_accuracy(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """Accuracy once neutral and contradiction are merged, after the three-way decision."""
    return accuracy([label == "entailment" for label in gold], [label == "entailment" for label in predicted])


def mean_f1(gold: Sequence[str], predicted: Sequence[str], labels: Sequence[str]) -> float:
    """The mean of these labels' F1s. A label that is never predicted counts, with 0."""
    return float(f1_score(gold, predicted, labels=list(labels), average="macro", zero_division=0))


def matthews(gold: Sequence[str], predicted: Sequence[str]) -> float:
    return float(matthews_corrcoef(gold, predicted))


def has_collapsed(decisions: Sequence[list[Any]]) -> bool:
    """Whether a model gives the same answer nearly every time."""
    counts = Counter(answer for example in decisions for answer in example)
    return counts.total() > 1 and max(counts.values()) >= COLLAPSE_SHARE * counts.total()
