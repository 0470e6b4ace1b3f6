"""Bootstrap intervals that resample whole premises, since the pairs of one premise are not independent."""

import numpy as np
import pandas as pd

RESAMPLES = 2000
LEVEL = 0.95


def ratio_with_interval(numerators: np.ndarray, denominators: np.ndarray, premises: np.ndarray) -> pd.DataFrame:
    """The ratio of the sums over pairs, with a percentile interval: `value`, `low` and `high`, a row for each column.

    `numerators` is [pairs, columns], and `denominators` that or [pairs]. A ratio to zero is NaN.
    """
    _, clusters = np.unique(premises, return_inverse=True)
    count = clusters.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), draws])

    def sums(values: np.ndarray) -> np.ndarray:
        by_premise = pd.DataFrame(values.reshape(len(clusters), -1), dtype=np.float64).groupby(clusters).sum()
        return weights @ by_premise.to_numpy()

    above, below = sums(numerators), sums(denominators)
    ratios = pd.DataFrame(above / np.where(below == 0, np.nan, below))
    low, high = ratios[1:].quantile([(1 - LEVEL) / 2, (1 + LEVEL) / 2]).to_numpy()
    return pd.DataFrame({"value": ratios.iloc[0], "low": low, "high": high})
