"""The metrics on every resample at once. Each is a function of sums over examples, and only the sums are resampled.

The metrics are fractions [1 + resamples], the sample's own first.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from nlilab.records import Example
from nlilab.stats.intervals import RESAMPLES, TAILS, Interval, ratio, resampled_sums
from nlilab.tasks.task import Task


def clusters_of(examples: Sequence[Example]) -> np.ndarray:
    """Numbers that are the same for examples that share a passage or a premise."""
    texts = [one.get("passage") or one.get("premise") or one.get("text") or one["id"] for one in examples]
    return pd.factorize(pd.Series(texts, dtype=object).str.strip())[0]


def mean(values: Any, clusters: np.ndarray) -> np.ndarray:
    return ratio(*resampled_sums(np.column_stack([values, np.ones(len(clusters))]), clusters).T)


def _ratio_or_zero(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.where(below == 0, 0, ratio(above, below))


def _counts(
    gold: Sequence[list[str]], predicted: Sequence[list[str]], labels: Sequence[str], clusters: np.ndarray
) -> np.ndarray:
    """[3, 1 + resamples, labels]: the items that have each label, that are given it, and both."""
    rows = [
        [[truth.count(label), guess.count(label), both.count((label, label))] for label in labels]
        for truth, guess in zip(gold, predicted, strict=True)
        for both in [list(zip(truth, guess, strict=True))]
    ]
    return resampled_sums(np.array(rows), clusters).reshape(-1, len(labels), 3).transpose(2, 0, 1)


def mean_f1(
    gold: Sequence[list[str]], predicted: Sequence[list[str]], labels: Sequence[str], clusters: np.ndarray
) -> np.ndarray:
    """`gold` and `predicted` have the labels of each example's items."""
    true, given, right = _counts(gold, predicted, labels, clusters)
    return _ratio_or_zero(2 * right, true + given).mean(axis=1)


def _label_counts(gold: Sequence[str], predicted: Sequence[str], clusters: np.ndarray) -> np.ndarray:
    # With a single label there would be no way to be wrong, which `labels_interval` needs.
    labels = sorted({*gold, *predicted})
    labels += ["another label"] if len(labels) == 1 else []
    return _counts([[label] for label in gold], [[label] for label in predicted], labels, clusters)


def weighted_f1_of(counts: np.ndarray) -> np.ndarray:
    """From what `_counts` gives."""
    true, given, right = counts
    return (true * _ratio_or_zero(2 * right, true + given)).sum(axis=1) / true.sum(axis=1)


def matthews_of(counts: np.ndarray) -> np.ndarray:
    """From what `_counts` gives."""
    true, given, right = counts
    count = true.sum(axis=1)
    covariance = right.sum(axis=1) * count - (true * given).sum(axis=1)
    variances = (count**2 - (true**2).sum(axis=1)) * (count**2 - (given**2).sum(axis=1))
    return _ratio_or_zero(covariance, np.sqrt(variances.clip(0)))


def matthews(gold: Sequence[str], predicted: Sequence[str], clusters: np.ndarray) -> np.ndarray:
    return matthews_of(_label_counts(gold, predicted, clusters))


def labels_interval(
    metric: Callable[[np.ndarray], np.ndarray], gold: Sequence[str], predicted: Sequence[str], clusters: np.ndarray
) -> Interval:
    """In percent, of `matthews_of` or `weighted_f1_of`.

    No resample holds a kind of mistake that the sample lacks. So each gains one cluster of a random weight, whose label
    and answer are those that move that end of the interval furthest. For an accuracy, such a step turns the Bayesian
    bootstrap into the exact binomial interval.
    """
    counts = _label_counts(gold, predicted, clusters)
    value, resamples = 100 * float(metric(counts[:, :1])[0]), counts[:, 1:]
    if np.isnan(resamples).any():
        return Interval(value)
    weights = np.random.default_rng(2).exponential(len(clusters) / len(set(clusters)), (RESAMPLES, 1))
    ends = []
    for label, answer in product(np.eye(counts.shape[2]), repeat=2):
        added = np.array([label, answer, label * answer])[:, None] * weights
        ends.extend(100 * np.quantile(metric(resamples + added), TAILS))
    return Interval(value, float(min(value, *ends)), min(float(max(value, *ends)), 100))


def task_metrics(
    name: str, task: Task, examples: Sequence[Example], decisions: Sequence[list[Any]], clusters: np.ndarray
) -> dict[str, np.ndarray]:
    """A SuperGLUE task's official metrics."""
    if name in ("cb", "multirc"):
        gold = [[item.label for item in task.items(example)] for example in examples]
        labels = task.labels if name == "cb" else ["right"]
        right = [truth == guess for truth, guess in zip(gold, decisions, strict=True)]
        values = [mean_f1(gold, decisions, labels, clusters), mean(right, clusters)]
    else:
        each = pd.DataFrame(task.metrics([one], [made]) for one, made in zip(examples, decisions, strict=True))
        values = [mean(each[metric], clusters) for metric in each]
    official = task.metrics(examples, decisions)
    if not np.allclose([value[0] for value in values], list(official.values())):
        raise ValueError(f"the metrics of {name} are not means over examples, and have no form here for resampling")
    return dict(zip(official, values, strict=True))
