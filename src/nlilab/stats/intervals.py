"""Bootstrap intervals that resample whole premises or passages, since the examples of one are not independent.

Those over restarts too are the Multi-Bootstrap (Sellam et al. 2022). There `scores` is [1 + resamples, restarts]: each
restart's score on the examples themselves, then on each resample of them. Two models' scores can be subtracted, which
pairs both their resamples and their restarts.

With fewer than `FEWEST` premises the resamples are NaN, and so is every interval that is made from them.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from nlilab.caveats import Kind

RESAMPLES = 2000
LEVEL = 0.95
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
Z = float(special.ndtri(TAILS[1]))
"""The half-width of a normal interval at `LEVEL`, in standard deviations."""
FEWEST = 20
"""The fewest independent units for an interval. With fewer, the bootstrap's intervals are too narrow."""
_AMPLE = 15
"""Independent examples of the rarer outcome. With fewer, a resampled share's interval is too narrow."""
_RESAMPLES_A_BLOCK = 100


def too_few(clusters: Iterable[int], what: str = "premises") -> list[str]:
    """The reason why these examples give no interval, as a list that is empty if they give one."""
    count = len(set(clusters))
    if count >= FEWEST:
        return []
    return [f"only {count} of the {FEWEST} distinct {what} that an interval or a verdict needs"]


def too_few_caveats(clusters: Iterable[int], subject: str, what: str = "premises") -> list[str]:
    return [Kind.TOO_FEW.says(f"{subject} {reason}.") for reason in too_few(clusters, what)]


@lru_cache(maxsize=16)
def draws(count: int) -> list[np.ndarray]:
    """How often each of `count` clusters is drawn, in blocks [resamples, clusters]. The first is the sample itself.

    The same examples always get the same draws, which pairs any two models that are scored on them.
    """
    rng = np.random.default_rng(0)
    chances = np.full(count, 1 / count)
    blocks = [np.ones((1, count), np.uint8)]
    for _ in range(RESAMPLES // _RESAMPLES_A_BLOCK):
        blocks.append(rng.multinomial(count, chances, _RESAMPLES_A_BLOCK).astype(np.uint8))
    return blocks


def resampled_sums(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """From [examples] or [examples, columns] to the sums [1 + resamples, columns], the sample's own first."""
    table = pd.DataFrame(values.reshape(len(clusters), -1), dtype=np.float64)
    sums = table.groupby(clusters).sum().to_numpy()  # [clusters, columns]
    if len(sums) < FEWEST:
        return np.vstack([sums.sum(axis=0), np.full((RESAMPLES, sums.shape[1]), np.nan)])
    return np.vstack([block @ sums for block in draws(len(sums))])


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, which is NaN where the denominator is zero."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


def _clusters_that_count(denominators: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """[columns]: how many clusters add to each denominator."""
    adds = pd.DataFrame(denominators.reshape(len(clusters), -1) != 0)
    return adds.groupby(clusters).any().sum().to_numpy()


def resampled_ratio(numerators: np.ndarray, denominators: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The ratio of the sums, [1 + resamples, columns]. A cluster that adds nothing to the denominator doesn't count."""
    ratios = ratio(resampled_sums(numerators, clusters), resampled_sums(denominators, clusters))
    ratios[1:] = np.where(_clusters_that_count(denominators, clusters) < FEWEST, np.nan, ratios[1:])
    return ratios


def ratio_with_interval(numerators: np.ndarray, denominators: np.ndarray, premises: np.ndarray) -> pd.DataFrame:
    """The ratio of the sums over pairs, with a percentile interval: `value`, `low` and `high`, a row for each column.

    `numerators` is [pairs, columns], and `denominators` that or [pairs].
    """
    ratios = pd.DataFrame(resampled_ratio(numerators, denominators, premises))
    low, high = ratios[1:].quantile(list(TAILS)).to_numpy()
    return pd.DataFrame({"value": ratios.iloc[0], "low": low, "high": high})


class Interval(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


def multi_bootstrap(
    scores: np.ndarray, summary: Callable[..., np.ndarray] = np.mean, *, widened: bool = True
) -> Interval:
    """The interval of the `summary` over restarts. Scores with no resamples are exact.

    Resampling three restarts understates their variance by a third, and takes it as known. So the percentile interval
    is `widened` to Student's, with that third put back and Satterthwaite's degrees of freedom.
    """
    value = float(summary(scores[0]))
    restarts = scores.shape[1]
    if len(scores) == 1:
        return Interval(value, value, value)
    picks = np.random.default_rng(1).integers(restarts, size=scores[1:].shape)  # the restarts of each resample
    picked_scores = np.take_along_axis(scores[1:], picks, axis=1)
    resampled = pd.Series(summary(picked_scores, axis=1))
    low, high = resampled.quantile(list(TAILS))
    between = summary(scores[0][picks], axis=1).var()  # the variance that comes from the restarts alone
    if widened and restarts > 1 and between > 0:
        variance = resampled.var() + between / (restarts - 1)
        unbiased_between = between * restarts / (restarts - 1)
        freedom = (restarts - 1) * max(1, variance / unbiased_between) ** 2
        reach = stats.t.ppf(TAILS[1], freedom) * np.sqrt(variance)
        low = min(low, value - reach)
        high = max(high, value + reach)
    return Interval(value, float(low), float(high))


def largest(scores: np.ndarray) -> Interval:
    """The largest size among the columns of [1 + resamples, columns], with a band that holds for all at once."""
    largest_errors = np.abs(scores[1:] - scores[0]).max(axis=1)
    reach = pd.Series(largest_errors).quantile(LEVEL)
    value = float(np.abs(scores[0]).max())
    return Interval(value, max(value - reach, 0), value + reach)


def deviation(restarts: np.ndarray) -> Interval:
    """The standard deviation between restarts, taking them as normal. A few can't be resampled for it."""
    freedom = len(restarts) - 1
    if freedom < 1:
        return Interval(np.nan)
    value = float(restarts.std(ddof=1))
    if value == 0:
        return Interval(value)
    high, low = value * np.sqrt(freedom / stats.chi2.ppf(TAILS, freedom))
    return Interval(value, low, high)


def deviation_ratio(above: np.ndarray, below: np.ndarray) -> Interval:
    """The pooled deviation of `above` [groups, restarts] over that of `below` [restarts], taking them as normal."""
    freedom = len(below) - 1
    if freedom < 1 or np.ptp(below) == 0 or not np.ptp(above, axis=1).any():
        return Interval(np.nan)
    value = float(np.sqrt(above.var(axis=1, ddof=1).mean() / below.var(ddof=1)))
    high, low = value / np.sqrt(stats.f.ppf(TAILS, freedom * len(above), freedom))
    return Interval(value, low, high)


def clopper_pearson(share: ArrayLike, size: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the exact binomial interval. The `size` of the sample need not be a whole number."""
    right = np.multiply(share, size)
    wrong = size - right
    low = np.where(right <= 0, 0, special.betaincinv(right, wrong + 1, TAILS[0]))
    high = np.where(wrong <= 0, 1, special.betaincinv(right + 1, wrong, TAILS[1]))
    return low, high


def within(interval: Interval, lowest: float, highest: float) -> Interval:
    """Clip an interval to its scale. If every resample scored the same it gets no ends, since those would be false."""
    low, high = np.clip([interval.low, interval.high], lowest, highest)
    if np.isclose(low, high):
        return Interval(interval.value)
    return Interval(interval.value, float(low), float(high))


def as_share(resampled: Interval, clusters: float, whole: float = 1) -> Interval:
    """A resampled interval, made fit for a share of `whole` on so many clusters.

    No resample holds an outcome that the sample lacks. So where one outcome is rare, or every resample scores the same,
    the interval also spans the exact binomial one for the number of clusters.
    """
    share, low, high = np.clip(np.divide(resampled, whole), 0, 1)
    if np.isnan(low):
        return resampled
    variance = ((high - low) / (2 * Z)) ** 2
    # The sample is worth share * (1 - share) / variance independent examples.
    is_rare = min(share, 1 - share) * share * (1 - share) < _AMPLE * variance
    if not (is_rare or np.isclose(low, high)):
        return within(resampled, 0, whole)
    exact_low, exact_high = clopper_pearson(share, clusters)
    return Interval(resampled.value, whole * float(min(low, exact_low)), whole * float(max(high, exact_high)))


def as_difference(resampled: Interval, clusters: float, whole: float = 1) -> Interval:
    """A resampled interval, made fit for a difference of two shares of `whole` on so many clusters.

    Each side gains the variance of two more clusters, one that is won by each share, as in Bonett and Price (2012).
    """
    unseen = Z * whole * np.sqrt(2) / (clusters + 2)
    below = np.hypot(resampled.value - resampled.low, unseen)
    above = np.hypot(resampled.high - resampled.value, unseen)
    return within(Interval(resampled.value, resampled.value - below, resampled.value + above), -whole, whole)


def share_with_interval(numerators: np.ndarray, denominators: np.ndarray, premises: np.ndarray) -> pd.DataFrame:
    """`ratio_with_interval`, for a ratio that lies between 0 and 1, such as a weighted accuracy."""
    table = ratio_with_interval(numerators, denominators, premises)
    counts = np.broadcast_to(_clusters_that_count(denominators, premises), len(table))
    rows = [as_share(Interval(*row), count) for row, count in zip(table.to_numpy(), counts, strict=True)]
    return pd.DataFrame(rows, columns=table.columns)


def percent_right(scores: np.ndarray, clusters: int) -> Interval:
    """The median accuracy over restarts, in percent, with its interval."""
    return as_share(multi_bootstrap(scores, np.median), clusters, 100)
