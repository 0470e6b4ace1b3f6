"""The difference between the means of two samples that may share some of their premises, all of them, or none.

Each mean gets its own interval, and the two are combined by the method of variance estimates recovery (MOVER).
So the result holds for shares near zero too. Shared premises enter through the correlation between the two means.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from nlilab.stats.intervals import FEWEST, TAILS, Interval, Z
from nlilab.stats.proportions import percent


@dataclass(frozen=True)
class Observations:
    """One number for each row of a sample. All three arrays are [rows]."""

    values: np.ndarray
    """Booleans make the mean a percentage."""
    groups: np.ndarray
    """The rows of one group are not independent."""
    premises: np.ndarray
    """They link its rows to those of another sample."""

    @property
    def is_share(self) -> bool:
        return self.values.dtype.kind == "b"

    def influence(self, clusters: np.ndarray) -> pd.Series:
        """By cluster, what it adds to the error of the mean. The sum of their squares is the mean's variance."""
        values = self.values.astype(float)
        return pd.Series((values - values.mean()) / len(values)).groupby(clusters).sum()

    def mean(self) -> Interval:
        """With its 95% interval, if there are enough groups."""
        if self.is_share:
            return percent(self.values, self.groups)
        value = float(self.values.mean())
        weights = pd.Series(self.groups).value_counts(normalize=True)
        if len(weights) < FEWEST:
            return Interval(value)
        # The jackknife's error, with as many degrees of freedom as equal groups of the same worth would have.
        error = np.sqrt(np.square(self.influence(self.groups) / (1 - weights)).sum())
        freedom = max(1 / np.square(weights).sum() - 1, 1)
        reach = float(special.stdtrit(freedom, TAILS[1]) * error)
        return Interval(value, value - reach, value + reach)


def _cautious_variance(sample: Observations) -> float:
    """Two samples that agree on every row seen may yet differ on the next, so one such row is added."""
    variance = max(np.square(sample.influence(clusters)).sum() for clusters in (sample.groups, sample.premises))
    size_of_a_change = 1 if sample.is_share else sample.values.std()
    return variance + (size_of_a_change / len(sample.values)) ** 2


def _correlation(first: Observations, second: Observations) -> float:
    """Between the two means. It is 0 if the samples share no premise."""
    covariance = first.influence(first.premises).mul(second.influence(second.premises), fill_value=0).sum()
    if not covariance:
        return 0.0
    return covariance / np.sqrt(_cautious_variance(first) * _cautious_variance(second))


def difference_of_means(first: Observations, second: Observations) -> Interval:
    """The mean of `first` less that of `second`, with a 95% interval unless either has too few groups."""
    minuend = first.mean()
    subtrahend = second.mean()
    correlation = _correlation(first, second)

    def reach(first_end: float, second_end: float) -> float:
        first_reach = abs(first_end - minuend.value)
        second_reach = abs(second_end - subtrahend.value)
        return float(np.sqrt(first_reach**2 + second_reach**2 - 2 * correlation * first_reach * second_reach))

    gap = minuend.value - subtrahend.value
    return Interval(gap, gap - reach(minuend.low, subtrahend.high), gap + reach(minuend.high, subtrahend.low))


def p_of_difference(interval: Interval) -> float:
    """The two-sided p-value that a difference's 95% interval stands for, with normal tails."""
    if np.isclose(interval.value, 0):  # two constants can differ by their rounding, and have no variance
        return 1.0
    end_towards_zero = interval.low if interval.value > 0 else interval.high
    error = abs(interval.value - end_towards_zero) / Z
    return float(2 * special.ndtr(-abs(interval.value) / error)) if error else 0.0
