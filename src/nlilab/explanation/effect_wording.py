"""How the findings of the whole-model study give a share of an edit's effect."""

import pandas as pd

from nlilab.findings import Finding, Severity
from nlilab.stats.intervals import FEWEST, Interval

MORE_PREMISES = f"Give pairs with at least {2 * FEWEST} distinct premises, since half of them are held out."


def share_in(row: pd.Series, column: str = "share") -> Interval:
    """The ends of a `column` other than the share are named after it, as in `undone_low`."""
    if column == "share":
        return Interval(row["share"], row["low"], row["high"])
    return Interval(row[column], row[f"{column}_low"], row[f"{column}_high"])


def share_in_words(row: pd.Series, column: str = "share", digits: int = 0) -> str:
    """As in "41% (95% interval 35% to 47%)"."""
    value, low, high = (format(number, f"z.{digits}%") for number in share_in(row, column))
    return f"{value} (95% interval {low} to {high})"


def share_finding(text: str, rows: pd.DataFrame, severity: Severity = Severity.NOTE) -> Finding:
    """A finding whose number is the share in the first of its rows."""
    return Finding.from_rows(
        text,
        rows,
        measure="share of the total effect",
        column="share",
        statistic="first",
        interval=("low", "high"),
        severity=severity,
    )


def total_finding(text: str, rows: pd.DataFrame, severity: Severity = Severity.NOTE, advice: str = "") -> Finding:
    """A finding whose number is the total effect in the first of its rows."""
    return Finding.from_rows(
        text,
        rows,
        measure="mean change in the probability",
        column="total",
        statistic="first",
        interval=("total_low", "total_high"),
        severity=severity,
        advice=advice,
    )
