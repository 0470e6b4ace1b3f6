"""The metrics on every resample at once. Each is a function of sums over examples, and only the sums are resampled.

The metrics are fractions [1 + resamples], the sample's own first.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nlilab.examples import TaskExample
from nlilab.stats.intervals import RESAMPLES, TAILS, Interval, ratio, resampled_sums
from nlilab.tasks.task import Decision, Task


def _shared_text(example: TaskExample) -> str:
    return example.get("passage") or example.get("premise") or example.get("text") or example["id"]


def clusters_of(examples: Sequence[TaskExample]) -> np.ndarray:
    """Numbers that are the same for examples that share a passage or a premise."""
    texts = [_shared_text(example) for example in examples]
    return pd.factorize(pd.Series(texts, dtype=object).str.strip())[0]


def mean(values: ArrayLike, clusters: np.ndarray) -> np.ndarray:
    """From a value for each example to their mean in each resample."""
    sums, counts = resampled_sums(np.column_stack([values, np.ones(len(clusters))]), clusters).T
    return ratio(sums, counts)


def _ratio_or_zero(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.where(below == 0, 0, ratio(above, below))


def _counts(
    gold: Sequence[list[str]], predicted: Sequence[list[str]], labels: Sequence[str], clusters: np.ndarray
) -> np.ndarray:
    """[3, 1 + resamples, labels]: the items that have each label, that are given it, and both."""
    by_example = []  # [examples, labels, 3]
    for truth, guess in zip(gold, predicted, strict=True):
        both = list(zip(truth, guess, strict=True))
        by_example.append([[truth.count(label), guess.count(label), both.count((label, label))] for label in labels])
    return resampled_sums(np.array(by_example), clusters).reshape(-1, len(labels), 3).transpose(2, 0, 1)


def mean_f1(
    gold: Sequence[list[str]], predicted: Sequence[list[str]], labels: Sequence[str], clusters: np.ndarray
) -> np.ndarray:
    """`gold` and `predicted` have the labels of each example's items."""
    true, given, right = _counts(gold, predicted, labels, clusters)
    return _ratio_or_zero(2 * right, true + given).mean(axis=1)


def _label_counts(gold: Sequence[str], predicted: Sequence[str], clusters: np.ndarray) -> np.ndarray:
    """`_counts`, for examples of one item each."""
    labels = sorted({*gold, *predicted})
    if len(labels) == 1:  # there would be no way to be wrong, which `labels_interval` needs
        labels.append("another label")
    return _counts([[label] for label in gold], [[label] for label in predicted], labels, clusters)


def weighted_f1_of(counts: np.ndarray) -> np.ndarray:
    """The labels' F1s, weighted by how common each is. `counts` is [3, resamples, labels], as from `_counts`."""
    true, given, right = counts
    return (true * _ratio_or_zero(2 * right, true + given)).sum(axis=1) / true.sum(axis=1)


def matthews_of(counts: np.ndarray) -> np.ndarray:
    """Matthews' correlation. `counts` is [3, resamples, labels], as from `_counts`."""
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
    """The value and the interval, in percent, of `matthews_of` or `weighted_f1_of`.

    No resample holds a kind of mistake that the sample lacks. So each gains one cluster of a random weight, whose label
    and answer are those that move that end of the interval furthest. For an accuracy, such a step turns the Bayesian
    bootstrap into the exact binomial interval.
    """
    counts = _label_counts(gold, predicted, clusters)
    value = 100 * float(metric(counts[:, :1])[0])
    resamples = counts[:, 1:]
    if np.isnan(resamples).any():
        return Interval(value)
    mean_cluster_size = len(clusters) / len(set(clusters))
    weights = np.random.default_rng(2).exponential(mean_cluster_size, (RESAMPLES, 1))
    ends = []
    for label, answer in product(np.eye(counts.shape[2]), repeat=2):  # each is one-hot
        added = np.array([label, answer, label * answer])[:, None] * weights
        ends.extend(100 * np.quantile(metric(resamples + added), TAILS))
    low = float(min(value, *ends))
    high = float(max(value, *ends))
    return Interval(value, low, min(high, 100))


def _item_labels(task: Task, example: TaskExample) -> list[str]:
    return [item.label for item in task.items(example)]


def task_metrics(
    name: str, task: Task, examples: Sequence[TaskExample], decisions: Sequence[Decision], clusters: np.ndarray
) -> dict[str, np.ndarray]:
    """A SuperGLUE task's official metrics."""
    if name in ("cb", "multirc"):
        gold = [_item_labels(task, example) for example in examples]
        labels = task.labels if name == "cb" else ["right"]
        right = [truth == guess for truth, guess in zip(gold, decisions, strict=True)]
        values = [mean_f1(gold, decisions, labels, clusters), mean(right, clusters)]
    else:
        by_example = pd.DataFrame(
            task.metrics([example], [decision]) for example, decision in zip(examples, decisions, strict=True)
        )
        values = [mean(by_example[metric], clusters) for metric in by_example]
    official = task.metrics(examples, decisions)
    if not np.allclose([value[0] for value in values], list(official.values())):
        raise ValueError(f"the metrics of {name} are not means over examples, and have no form here for resampling")
    return dict(zip(official, values, strict=True))
