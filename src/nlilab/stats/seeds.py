"""The intervals and tests of `proportions`, for a model that was trained with several seeds.

Each array is [seeds, examples], or [examples] for one seed. A value is the mean over the seeds. It is unsure for two
reasons, the sample of examples and the sample of seeds, and an interval reaches as far as the root of the sum of the
squares of the two reaches (Banerjee's rule). The seeds' reach is Student's, so two seeds that differ give a wide
interval. Satterthwaite's degrees of freedom would give a narrower one, which covers too seldom with so few seeds.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from nlilab.stats import proportions
from nlilab.stats.intervals import TAILS, Interval

_LARGEST_Z = 8.0
"""No verdict turns on a smaller p-value than this one's, and Student's quantiles lose their precision there."""


def _by_seed(values: ArrayLike) -> np.ndarray:
    return np.atleast_2d(np.asarray(values, float))


def _reach_of_seeds(models: Sequence[np.ndarray], tail: float) -> float:
    """How far the choice of seeds moves a mean, or a difference of two, in all but a share `tail` of trainings.

    Each of the `models` is its scores, [seeds].
    """
    squares = 0.0
    for scores in models:
        count = len(scores)
        if np.ptp(scores) > 0:
            squares += special.stdtrit(count - 1, tail) ** 2 * scores.var(ddof=1) / count
    return float(np.sqrt(squares))


def _widened(over_examples: Interval, models: Sequence[np.ndarray], lowest: float) -> Interval:
    """All is in percent."""
    value, low, high = over_examples
    reach = _reach_of_seeds(models, TAILS[0])
    if not reach or np.isnan(low):
        return over_examples
    low = value - float(np.hypot(value - low, reach))
    high = value + float(np.hypot(high - value, reach))
    return Interval(value, max(low, lowest), min(high, 100))


def _p_with_seeds(p_over_examples: float, gap: float, models: Sequence[np.ndarray]) -> float:
    """The tail at which the two reaches together are just as long as the `gap`."""
    if p_over_examples >= 0.5 or gap <= 0 or not _reach_of_seeds(models, TAILS[0]):
        return p_over_examples
    z_over_examples = -special.ndtri(p_over_examples)

    def excess(z: float) -> float:
        return float(np.hypot(gap * z / z_over_examples, _reach_of_seeds(models, special.ndtr(-z))) - gap)

    z = min(z_over_examples, _LARGEST_Z)
    if excess(z) > 0:
        z = optimize.brentq(excess, 0, z)
    return float(special.ndtr(-z))


def percent(right: ArrayLike, clusters: ArrayLike) -> Interval:
    """The percentage of examples that are `right`."""
    model = _by_seed(right)
    return _widened(proportions.percent(model.mean(axis=0), clusters), [100 * model.mean(axis=1)], lowest=0)


def difference(first: ArrayLike, second: ArrayLike, clusters: ArrayLike) -> Interval:
    """In points, the mean of `first` less that of `second`. The examples are paired, and the seeds are not."""
    models = [_by_seed(first), _by_seed(second)]
    over_examples = proportions.difference(models[0].mean(axis=0), models[1].mean(axis=0), clusters)
    return _widened(over_examples, [100 * model.mean(axis=1) for model in models], lowest=-100)


def p_of_lead(first: ArrayLike, second: ArrayLike, clusters: ArrayLike) -> float:
    """The one-sided p-value of the lead of `first`. Whenever it is under 2.5%, `difference` lies above zero."""
    models = [_by_seed(first), _by_seed(second)]
    p_value = proportions.p_of_lead(models[0].mean(axis=0), models[1].mean(axis=0), clusters)
    return _p_with_seeds(p_value, models[0].mean() - models[1].mean(), [model.mean(axis=1) for model in models])


def pooled(intervals: Sequence[Interval], lowest: float = 0, weights: Sequence[int] | None = None) -> Interval:
    """The mean of any score in percent, from each seed's own interval.

    A mean over seeds depends on the examples no more than one seed's score does, so it takes the mean of their ends.
    Where each seed's score is a share of another number of examples, the `weights` are those numbers.
    """
    if len(intervals) == 1:
        return intervals[0]
    by_seed = np.array(intervals)  # [seeds, 3]
    return _widened(Interval(*np.average(by_seed, axis=0, weights=weights).tolist()), [by_seed[:, 0]], lowest)


def p_of_one_model(p_of_mean: float, p_of_each: Sequence[float], gaps: ArrayLike) -> float:
    """The p-value of a verdict on one model, which holds if every seed shows it, or if their mean does.

    The first two are from tests over the examples alone. `gaps` is [seeds], and is positive where a seed is on the
    verdict's side. The mean alone would not do: of two seeds it shows next to nothing, however plain each one is.
    """
    gaps = np.asarray(gaps, float)
    return min(_p_with_seeds(p_of_mean, float(gaps.mean()), [gaps]), max(p_of_each))


def p_of_own_lead(model: ArrayLike, reference: ArrayLike, clusters: ArrayLike) -> float:
    """`p_of_one_model` for its lead over a `reference`, which is the same for all its seeds or has a row for each."""
    by_seed, references = np.broadcast_arrays(_by_seed(model), _by_seed(reference))
    p_of_mean = proportions.p_of_lead(by_seed.mean(axis=0), references.mean(axis=0), clusters)
    p_of_each = [proportions.p_of_lead(*of_seed, clusters) for of_seed in zip(by_seed, references, strict=True)]
    return p_of_one_model(p_of_mean, p_of_each, by_seed.mean(axis=1) - references.mean(axis=1))
