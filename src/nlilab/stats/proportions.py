"""Intervals and tests for a share of examples, and for a paired difference of shares, from each example's result.

Examples of one cluster are not independent. So each is the textbook method for independent examples, applied to as
many of those as would be worth the same. Unlike a bootstrap, these hold when nearly every answer is right.
"""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from nlilab.stats.intervals import FEWEST, TAILS, Interval, Z, clopper_pearson

Key = TypeVar("Key")
FALSE_ALARMS = 0.025
"""The share of runs in which one kind of verdict may be false anywhere.

It is half of 1 in 20, since a model can be falsely praised in two ways: above a rival, and above the baseline.
"""
_NO_VARIANCE = 1e-12


def _numbered(clusters: ArrayLike) -> np.ndarray:
    """[examples]: each one's cluster, numbered from 0 without gaps."""
    return pd.factorize(np.asarray(clusters))[0]


def _are_too_few(numbered: np.ndarray) -> bool:
    return numbered.max() + 1 < FEWEST


def _kish_effect(values: np.ndarray, clusters: np.ndarray) -> float:
    """The design effect that follows from the clusters' sizes, and from how alike the examples of one cluster are."""
    sizes = np.bincount(clusters)
    means = np.bincount(clusters, values) / sizes
    variance_within = np.square(values - means[clusters]).sum() / max(len(values) - len(sizes), 1)
    correlation = 1 - variance_within / values.var()
    return 1 + (sizes[clusters].mean() - 1) * correlation


def effective_size(values: np.ndarray, clusters: np.ndarray) -> float:
    """How many independent examples would give the mean of `values` as surely. `clusters` are numbered from 0.

    Of two estimates of the design effect it takes the larger: the jackknife's misses a large cluster that happens to be
    typical, and Kish's misses that large clusters can differ from small ones. The size is less where there are few
    clusters, whose variance is itself unsure (Korn and Graubard 1998). And a sample can lack the rare cluster that is
    wholly wrong, so the variance of half of such a cluster is added. These two doubts never take the size below the
    worst case, in which all of a cluster's examples have one result.
    """
    weights = np.bincount(clusters) / len(values)
    count = len(weights)
    worst_case = 1 / np.square(weights).sum()
    residuals = np.bincount(clusters, values - values.mean())
    squares = np.square(residuals * (1 - 1 / count) / (1 - weights))
    if squares.sum() < _NO_VARIANCE:
        return worst_case
    jackknife_effect = squares.sum() / (len(values) * values.var())
    observed = len(values) / max(jackknife_effect, _kish_effect(values, clusters))
    for_few_clusters = observed * (1 - 1 / count) * (Z / special.stdtrit(worst_case - 1, TAILS[1])) ** 2
    unseen_variance = 0.5 * (max(abs(values.mean()), 1 - abs(values.mean())) / count) ** 2
    cautious = values.var() / (values.var() / for_few_clusters + unseen_variance)
    return min(observed, max(cautious, worst_case))


def percent(right: ArrayLike, clusters: ArrayLike) -> Interval:
    """The percentage of examples that are `right`, with Korn and Graubard's interval.

    For independent examples that is the exact binomial interval.
    """
    values = np.asarray(right, float)
    numbered = _numbered(clusters)
    share = float(values.mean())
    if _are_too_few(numbered) or np.isnan(share):
        return Interval(100 * share)
    low, high = clopper_pearson(share, effective_size(values, numbered))
    return Interval(100 * share, 100 * float(low), 100 * float(high))


def difference(first: ArrayLike, second: ArrayLike, clusters: ArrayLike) -> Interval:
    """In points, the mean of `first` less that of `second`. Both are from 0 to 1, and on the same examples.

    The interval is Bonett and Price's (2012), which adds one example that only the first gets, and one for the second.
    """
    gaps = np.asarray(first, float) - np.asarray(second, float)
    numbered = _numbered(clusters)
    lead = float(gaps.mean())
    if _are_too_few(numbered):
        return Interval(100 * lead)
    size = effective_size(gaps, numbered)
    middle = size * lead / (size + 2)
    mean_square = (size * np.square(gaps).mean() + 2) / (size + 2)
    reach = Z * np.sqrt((mean_square - middle**2) / (size + 2))
    return Interval(100 * lead, 100 * max(middle - reach, -1), 100 * min(middle + reach, 1))


def p_of_lead(first: ArrayLike, second: ArrayLike, clusters: ArrayLike) -> float:
    """The one-sided p-value of the lead of `first` over `second`, by McNemar's test on the effective size.

    It adds the same two examples as `difference`, whose interval lies above zero whenever it is under 2.5%.
    """
    gaps = np.asarray(first, float) - np.asarray(second, float)
    numbered = _numbered(clusters)
    if _are_too_few(numbered) or not gaps.mean() > 0:
        return 1.0
    size = effective_size(gaps, numbered)
    z = size * gaps.mean() / np.sqrt(size * np.square(gaps).mean() + 2)
    return float(special.ndtr(-z))


def p_of_shortfall(right: ArrayLike, expected: float, clusters: ArrayLike) -> float:
    """The one-sided p-value of so few being `right`, were their share the `expected` one, by the binomial test."""
    values = np.asarray(right, float)
    numbered = _numbered(clusters)
    share = values.mean()
    if _are_too_few(numbered) or share >= expected:
        return 1.0
    size = effective_size(values, numbered)
    return float(special.betainc(size * (1 - share), size * share + 1, 1 - expected))


def holm_corrected(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Each p-value with Holm's correction for all of them."""
    corrected = {}
    highest = 0.0
    for rank, key in enumerate(sorted(p_values, key=lambda key: p_values[key])):
        highest = max(highest, (len(p_values) - rank) * p_values[key])
        corrected[key] = min(highest, 1.0)
    return corrected


def holm(p_values: Mapping[Key, float], level: float) -> set[Key]:
    """The tests that pass Holm's correction. The chance that any of them is a false alarm is at most `level`."""
    return {key for key, p_value in holm_corrected(p_values).items() if p_value <= level}
