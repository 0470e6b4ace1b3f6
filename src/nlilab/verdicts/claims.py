"""From the tests of the papers' conclusions to a verdict on each test, and on each conclusion."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.records import TidyRow
from nlilab.scoring.intervals import Interval
from nlilab.verdicts.measured import Measured
from nlilab.verdicts.paper_setting import SYNTHETIC_DATA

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


def _decide(check: Check, effect: Interval, measured: Measured) -> tuple[str, str]:
    if caveats.SYNTHETIC in measured.caveats:
        return INCONCLUSIVE, SYNTHETIC_DATA
    if measured.doubts:
        return INCONCLUSIVE, "; ".join(measured.doubts)
    if np.isnan(effect).any():
        return INCONCLUSIVE, "the effect is undefined"
    for side, holds in {"above": effect.low > check.threshold, "below": effect.high < check.threshold}.items():
        if holds:
            return SUPPORTED if side == check.side else CONTRADICTED, f"the interval lies {side} {check.threshold:g}"
    return INCONCLUSIVE, f"the interval includes {check.threshold:g}"


def _row(check: Check) -> TidyRow:
    row: TidyRow = {
        "claim": check.claim.number,
        "statement": check.claim.statement,
        "model": check.model,
        "pairs": check.pairs,
    }
    row |= {"test": check.test, "unit": check.unit, "expected": check.side, "threshold": check.threshold}
    if check.effect is None or check.measured is None:
        return row | {"verdict": INCONCLUSIVE, "reason": "not run", "setting": "not run", "caveats": caveats.join()}
    verdict, reason = _decide(check, check.effect, check.measured)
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
    table = pd.DataFrame(map(_row, checks), columns=[*columns, "setting", "caveats"])
    table.insert(len(columns), "claim_verdict", table.groupby(SETTING)["verdict"].transform(_together))
    return table.sort_values(["claim", "statement"], kind="stable", ignore_index=True)
