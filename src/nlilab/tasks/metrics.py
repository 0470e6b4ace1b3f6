"""The metrics that select checkpoints. Those that are only reported are in `stats`, which no training imports."""

from collections.abc import Sequence

from nlilab.examples import TaskExample


def gold_and_predicted(examples: Sequence[TaskExample], decisions: Sequence[list[str]]) -> tuple[list[str], list[str]]:
    """The two lists of labels, for a task with one item an example."""
    gold = [example["label"] for example in examples]
    predicted = [label for (label,) in decisions]
    return gold, predicted


def accuracy(gold: Sequence[object], predicted: Sequence[object]) -> float:
    return sum(truth == guess for truth, guess in zip(gold, predicted, strict=True)) / len(gold)


def accuracy_only(examples: Sequence[TaskExample], decisions: Sequence[list[str]]) -> dict[str, float]:
    return {"accuracy": accuracy(*gold_and_predicted(examples, decisions))}


def mean_f1(gold: Sequence[str], predicted: Sequence[str], labels: Sequence[str]) -> float:
    """The mean of these labels' F1s. A label that is never predicted counts, with 0."""
    from sklearn.metrics import f1_score  # slow to import, and most tasks don't need it

    return float(f1_score(gold, predicted, labels=list(labels), average="macro", zero_division=0))
