"""Metrics that are only reported, as fractions. Labels are names."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from nlilab.tasks.metrics import accuracy

COLLAPSE_SHARE = 0.98


def two_class_accuracy(gold: Sequence[str], predicted: Sequence[str]) -> float:
    """Accuracy once neutral and contradiction are merged, after the three-way decision."""
    return accuracy([label == "entailment" for label in gold], [label == "entailment" for label in predicted])


def matthews(gold: Sequence[str], predicted: Sequence[str]) -> float:
    from sklearn.metrics import matthews_corrcoef  # slow to import, and most tables do without

    return float(matthews_corrcoef(gold, predicted))


def has_collapsed(decisions: Sequence[list[Any]]) -> bool:
    """Whether a model gives the same answer nearly every time."""
    counts = Counter(answer for example in decisions for answer in example)
    return counts.total() > 1 and max(counts.values()) >= COLLAPSE_SHARE * counts.total()
