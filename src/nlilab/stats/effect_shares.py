"""Intervals for an edit's mean effect, and for the share of it that passes through one part of a model.

A confident model is moved far by the edit on some premises, and hardly at all on the others. So a share can rest on far
fewer premises than were run, and there a plain percentile interval is much too narrow.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from nlilab.stats.intervals import FEWEST, LEVEL, TAILS, ratio_with_interval


def moved_premises(total: np.ndarray, premises: np.ndarray) -> float:
    """How many premises the total effects [pairs] rest on: Kish's effective number, which is at least 1."""
    sizes = np.abs(np.bincount(premises, total))
    if not sizes.any():
        return 1.0
    return float(sizes.sum() ** 2 / np.square(sizes).sum())


def with_unseen(value: ArrayLike, low: ArrayLike, high: ArrayLike, moved: float) -> tuple[np.ndarray, np.ndarray]:
    """The ends of a share's interval, allowing for a rare kind of premise that a sample of `moved` ones could lack.

    In that kind, the part may carry none of the effect, or all of it.
    """
    unseen = 1 - (1 - LEVEL) ** (1 / moved)  # the largest share of premises that the sample could well miss
    if_none = np.multiply(value, 1 - unseen)
    return np.minimum(low, if_none), np.maximum(high, if_none + unseen)


def students_interval(numerators: np.ndarray, denominators: np.ndarray, premises: np.ndarray) -> pd.DataFrame:
    """`ratio_with_interval`, widened as Student's interval is, since its spread is itself estimated."""
    table = ratio_with_interval(numerators, denominators, premises)
    count = max(len(set(premises)), FEWEST)
    widening = stats.t.ppf(TAILS[1], count - 1) / stats.norm.ppf(TAILS[1]) * np.sqrt(count / (count - 1))
    for end in ("low", "high"):
        table[end] = table["value"] + widening * (table[end] - table["value"])
    return table


def share_of_effect(changes: np.ndarray, total: np.ndarray, premises: np.ndarray) -> pd.DataFrame:
    """`share`, `low` and `high` for each column of `changes` [pairs, parts]. `total` is [pairs]."""
    value, low, high = students_interval(changes, total, premises).to_numpy().T
    low, high = with_unseen(value, low, high, moved_premises(total, premises))
    return pd.DataFrame({"share": value, "low": low, "high": high})
