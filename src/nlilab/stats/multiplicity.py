"""Among many 95% intervals, some miss by chance."""

from typing import Any

from scipy import stats

from nlilab.stats.intervals import FEWEST, TAILS


def corrected_end(value: Any, end: Any, tests: int) -> Any:
    """One end of an interval around `value`, moved out so that it holds for so many `tests` at once (Bonferroni).

    The tails are taken as Student's for the fewest premises that get an interval. Both can be numbers or arrays.
    """
    widening = stats.t.isf(TAILS[0] / tests, FEWEST - 1) / stats.t.isf(TAILS[0], FEWEST - 1)
    return value + widening * (end - value)
