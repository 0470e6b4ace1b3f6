"""F1. It selects the checkpoints of CB and MultiRC, so an edit here retrains those."""

from collections.abc import Sequence

from sklearn.metrics import f1_score


def mean_f1(gold: Sequence[str], predicted: Sequence[str], labels: Sequence[str]) -> float:
    """The mean of these labels' F1s. A label that is never predicted counts, with 0."""
    return float(f1_score(gold, predicted, labels=list(labels), average="macro", zero_division=0))
