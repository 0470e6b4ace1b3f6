"""From the tests of the papers' conclusions to a verdict on each test, and on each conclusion."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.papers.verdicts.measured import Measured
from nlilab.papers.verdicts.paper_setting import SYNTHETIC_DATA
from nlilab.records import TidyRow
from nlilab.stats.intervals import Interval
from nlilab.stats.multiplicity import corrected_end

SUPPORTED = "supported"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
NOT_RUN = "not run"

SETTING = ["claim", "statement", "model", "pairs"]
"""The columns that the tests behind one `claim_verdict` share."""
_COLUMNS = [
    *SETTING,
    "test",
    "effect",
    "low",
    "high",
    "unit",
    "expected",
    "threshold",
    "verdict",
    "reason",
    "claim_verdict",
    "setting",
    "caveats",
]

Side = Literal["above", "below"]


@dataclass(frozen=True)
class Claim:
    number: int
    statement: str


@dataclass(frozen=True)
class ClaimTest:
    """One of a claim's tests. It holds if the effect lies on that `side` of the `threshold`."""

    claim: Claim
    description: str
    unit: str
    side: Side
    threshold: float
    model: str
    """Empty where no model is involved, or none was run."""
    pairs: str = ""
    effect: Interval | None = None
    measured: Measured | None = None
    """What the effect was worked out from. Both are None if the test was not run."""

    @property
    def setting(self) -> tuple[Claim, str, str]:
        return self.claim, self.model, self.pairs

    def with_result(self, effect: Interval, measured: Measured) -> Self:
        return replace(self, effect=effect, measured=measured)


def _side(low: float, high: float, threshold: float) -> Side | None:
    """The side of the threshold on which a whole interval lies, if there is one."""
    if low > threshold:
        return "above"
    if high < threshold:
        return "below"
    return None


def _corrected(effect: Interval, unit: str, test_count: int) -> np.ndarray:
    """The interval's two ends, widened for so many tests."""
    ends = np.array([effect.low, effect.high])
    if unit == "ratio":  # its interval is nearly even only on a log scale
        return np.exp(corrected_end(np.log(effect.value), np.log(ends), test_count))
    return corrected_end(effect.value, ends, test_count)


def _decide(test: ClaimTest, effect: Interval, measured: Measured, test_count: int) -> tuple[str, str]:
    """The verdict on one test, and its reason.

    Any one of a claim's tests can contradict it, so that verdict allows for their number. Support takes them all.
    """
    if caveats.SYNTHETIC in measured.caveats:
        return INCONCLUSIVE, SYNTHETIC_DATA
    if measured.doubts:
        return INCONCLUSIVE, "; ".join(measured.doubts)
    if np.isnan(effect).any():
        return INCONCLUSIVE, "the effect is undefined"
    side = _side(effect.low, effect.high, test.threshold)
    if side is None:
        return INCONCLUSIVE, f"the interval includes {test.threshold:g}"
    if side == test.side:
        return SUPPORTED, f"the interval lies {side} {test.threshold:g}"
    low, high = _corrected(effect, test.unit, test_count)
    if _side(low, high, test.threshold) is None:
        reason = f"among {test_count} tests of one claim, one can lie this far {side} its threshold by chance"
        return INCONCLUSIVE, reason
    return CONTRADICTED, f"the interval lies {side} {test.threshold:g}"


def _row(test: ClaimTest, test_count: int) -> TidyRow:
    row: TidyRow = {
        "claim": test.claim.number,
        "statement": test.claim.statement,
        "model": test.model,
        "pairs": test.pairs,
        "test": test.description,
        "unit": test.unit,
        "expected": test.side,
        "threshold": test.threshold,
    }
    if test.effect is None or test.measured is None:
        return row | {"verdict": INCONCLUSIVE, "reason": NOT_RUN, "setting": NOT_RUN, "caveats": caveats.join()}
    verdict, reason = _decide(test, test.effect, test.measured, test_count)
    departures = test.measured.departures
    return row | {
        "effect": test.effect.value,
        "low": test.effect.low,
        "high": test.effect.high,
        "verdict": verdict,
        "reason": reason,
        "setting": f"not the paper's: {'; '.join(departures)}" if departures else "the paper's",
        "caveats": caveats.join(test.measured.caveats),
    }


def _claim_verdict(verdicts: pd.Series) -> str:
    if (verdicts == CONTRADICTED).any():
        return CONTRADICTED
    if (verdicts == SUPPORTED).all():
        return SUPPORTED
    return INCONCLUSIVE


def claims_table(tests: Iterable[ClaimTest]) -> pd.DataFrame:
    """A row for each test. A claim is supported, for one model and pair set, only if all of its tests are."""
    tests = list(tests)
    tests_run = Counter(test.setting for test in tests if test.measured)
    table = pd.DataFrame([_row(test, tests_run[test.setting]) for test in tests], columns=_COLUMNS)
    table["claim_verdict"] = table.groupby(SETTING)["verdict"].transform(_claim_verdict)
    return table.sort_values(["claim", "statement"], kind="stable", ignore_index=True)
