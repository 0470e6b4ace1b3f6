"""From the tests of the papers' conclusions to a verdict on each test, and on each conclusion."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.papers.verdicts.measured import Measured
from nlilab.papers.verdicts.paper_setting import SYNTHETIC_DATA
from nlilab.records import TidyRow
from nlilab.stats.intervals import Interval
from nlilab.stats.multiplicity import corrected_end

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"


@dataclass(frozen=True)
class Claim:
    number: int
    statement: str


@dataclass(frozen=True)
class Check:
    """One of a claim's tests. It holds if the effect lies on that `side` of the `threshold`."""

    claim: Claim
    test: str
    unit: str
    side: Literal["above", "below"]
    threshold: float
    model: str
    """Empty where no model is involved, or none was run."""
    pairs: str = ""
    effect: Interval | None = None
    measured: Measured | None = None
    """Both are None if it was not run."""

    @property
    def setting(self) -> tuple[Claim, str, str]:
        return self.claim, self.model, self.pairs


def _side(low: float, high: float, threshold: float) -> str | None:
    if low > threshold:
        return "above"
    return "below" if high < threshold else None


def _corrected(effect: Interval, unit: str, tests: int) -> np.ndarray:
    """The two ends, widened for so many tests."""
    ends = np.array([effect.low, effect.high])
    if unit == "ratio":  # its interval is nearly even only on a log scale
        return np.exp(corrected_end(np.log(effect.value), np.log(ends), tests))
    return corrected_end(effect.value, ends, tests)


def _decide(check: Check, effect: Interval, measured: Measured, tests: int) -> tuple[str, str]:
    """Any one of a claim's `tests` can contradict it, so that verdict allows for their number. Support takes all."""
    if caveats.SYNTHETIC in measured.caveats:
        return INCONCLUSIVE, SYNTHETIC_DATA
    if measured.doubts:
        return INCONCLUSIVE, "; ".join(measured.doubts)
    if np.isnan(effect).any():
        return INCONCLUSIVE, "the effect is undefined"
    side = _side(effect.low, effect.high, check.threshold)
    if side is None:
        return INCONCLUSIVE, f"the interval includes {check.threshold:g}"
    if side == check.side:
        return SUPPORTED, f"the interval lies {side} {check.threshold:g}"
    low, high = _corrected(effect, check.unit, tests)
    if _side(low, high, check.threshold) is None:
        return INCONCLUSIVE, f"among {tests} tests of one claim, one can lie this far {side} its threshold by chance"
    return CONTRADICTED, f"the interval lies {side} {check.threshold:g}"


def _row(check: Check, tests: int) -> TidyRow:
    row: TidyRow = {
        "claim": check.claim.number,
        "statement": check.claim.statement,
        "model": check.model,
        "pairs": check.pairs,
    }
    row |= {"test": check.test, "unit": check.unit, "expected": check.side, "threshold": check.threshold}
    if check.effect is None or check.measured is None:
        return row | {"verdict": INCONCLUSIVE, "reason": "not run", "setting": "not run", "caveats": caveats.join()}
    verdict, reason = _decide(check, check.effect, check.measured, tests)
    departures = check.measured.departures
    return row | {
        **dict(zip(("effect", "low", "high"), check.effect, strict=True)),
        "verdict": verdict,
        "reason": reason,
        "setting": f"not the paper's: {'; '.join(departures)}" if departures else "the paper's",
        "caveats": caveats.join(check.measured.caveats),
    }


def _together(verdicts: pd.Series) -> str:
    if (verdicts == CONTRADICTED).any():
        return CONTRADICTED
    return SUPPORTED if (verdicts == SUPPORTED).all() else INCONCLUSIVE


SETTING = ["claim", "statement", "model", "pairs"]
"""The columns that the tests behind one `claim_verdict` share."""


def claims_table(checks: Iterable[Check]) -> pd.DataFrame:
    """A row for each test. A claim is supported, for one model and pair set, only if all of its tests are."""
    columns = [*SETTING, "test", "effect", "low", "high", "unit", "expected", "threshold", "verdict", "reason"]
    checks = list(checks)
    tests = Counter(check.setting for check in checks if check.measured)
    rows = [_row(check, tests[check.setting]) for check in checks]
    table = pd.DataFrame(rows, columns=[*columns, "setting", "caveats"])
    table.insert(len(columns), "claim_verdict", table.groupby(SETTING)["verdict"].transform(_together))
    return table.sort_values(["claim", "statement"], kind="stable", ignore_index=True)
