"""Among many 95% intervals, some miss by chance."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import stats

from nlilab.stats.intervals import FEWEST, TAILS, Interval

Numbers = TypeVar("Numbers", float, np.ndarray, pd.Series)


def _moved_out(value: Numbers, end: Numbers, tail: float, quantile: Callable[[float], float]) -> Numbers:
    """One end of a 95% interval, moved out so that only `tail` lies beyond it. `quantile` counts from above."""
    return value + quantile(tail) / quantile(TAILS[0]) * (end - value)


def corrected_end(value: Numbers, end: Numbers, tests: int) -> Numbers:
    """One end of an interval around `value`, moved out so that it holds for so many `tests` at once (Bonferroni).

    The tails are taken as Student's for the fewest premises that get an interval.
    """
    return _moved_out(value, end, TAILS[0] / tests, partial(stats.t.isf, df=FEWEST - 1))


def exceeds(interval: Interval, bound: float, level: float) -> bool:
    """Whether an interval's value is above `bound`, by a one-sided test at a stricter `level` and with normal tails."""
    return bool(_moved_out(interval.value, interval.low, level, stats.norm.isf) > bound)
