"""Bootstrap intervals that resample whole premises or passages, since the examples of one are not independent."""

from functools import lru_cache

import numpy as np
import pandas as pd

RESAMPLES = 2000
LEVEL = 0.95
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
_AT_ONCE = 100


@lru_cache(maxsize=16)
def draws(count: int) -> list[np.ndarray]:
    """How often each of `count` clusters is drawn, in blocks [resamples, clusters]. The first is the sample itself.

    The same examples always get the same draws, which pairs any two models that are scored on them.
    """
    rng, chances = np.random.default_rng(0), np.full(count, 1 / count)
    blocks = (rng.multinomial(count, chances, _AT_ONCE).astype(np.uint8) for _ in range(RESAMPLES // _AT_ONCE))
    return [np.ones((1, count), np.uint8), *blocks]


def resampled_sums(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """From [examples] or [examples, columns] to the sums [1 + resamples, columns], the sample's own first."""
    sums = pd.DataFrame(values.reshape(len(clusters), -1), dtype=np.float64).groupby(clusters).sum().to_numpy()
    return np.vstack([block @ sums for block in draws(len(sums))])


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN where `below` is zero."""
    return above / np.where(below == 0, np.nan, below)


def ratio_with_interval(numerators: np.ndarray, denominators: np.ndarray, premises: np.ndarray) -> pd.DataFrame:
    """The ratio of the sums over pairs, with a percentile interval: `value`, `low` and `high`, a row for each column.

    `numerators` is [pairs, columns], and `denominators` that or [pairs].
    """
    ratios = pd.DataFrame(ratio(resampled_sums(numerators, premises), resampled_sums(denominators, premises)))
    low, high = ratios[1:].quantile(list(TAILS)).to_numpy()
    return pd.DataFrame({"value": ratios.iloc[0], "low": low, "high": high})
