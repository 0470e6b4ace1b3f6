"""What stands beside a score in tables and sentences: its number of seeds, and the score without trained-on rows.

A table has these columns only if one of its models has several seeds, or was trained on some test row.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from nlilab.records import TidyRow
from nlilab.stats.intervals import Interval
from nlilab.wording import counted

UNSEEN = ["overlap", "unseen_value", "unseen_low", "unseen_high"]
NOTE_COLUMNS = ["seeds", *UNSEEN]


def unseen_columns(
    whole: Interval, rows: np.ndarray, trained_on: np.ndarray, score: Callable[[np.ndarray], Interval]
) -> TidyRow:
    """`whole` is the `score` of these `rows`, and `trained_on` is [examples]."""
    unseen = rows[~trained_on[rows]]
    if len(unseen) == len(rows):
        interval = whole
    elif len(unseen):
        interval = score(unseen)
    else:
        interval = Interval(np.nan)
    return dict(zip(UNSEEN, [len(rows) - len(unseen), *interval], strict=True))


def without_unused_notes(table: pd.DataFrame, also_on_overlap: Sequence[str] = ()) -> pd.DataFrame:
    if not table["seeds"].gt(1).any():
        table = table.drop(columns="seeds")
    if not table["overlap"].any():
        table = table.drop(columns=[*UNSEEN, *also_on_overlap])
    return table


def mean_count(counts: Sequence[float] | np.ndarray) -> float:
    """Over seeds. The count of a single seed stays a whole number."""
    return counts[0] if len(counts) == 1 else float(np.mean(counts))


def count_in_words(count: float) -> str:
    """A mean over seeds needn't be whole."""
    return f"{count:,.1f}".removesuffix(".0")


def has_overlap(rows: pd.DataFrame) -> bool:
    return "overlap" in rows and bool(rows["overlap"].any())


def fair_values(rows: pd.DataFrame) -> pd.Series:
    """What models may be ranked by: each one's score on the rows that it was not trained on. It is NaN with none."""
    return rows["unseen_value"] if "overlap" in rows else rows["value"]


def over_seeds(row: TidyRow | pd.Series) -> str:
    """To follow a number."""
    return f" on average over {row['seeds']} seeds" if row.get("seeds", 1) > 1 else ""


def without_trained_rows(row: TidyRow | pd.Series) -> str:
    """To follow a model's score, in percent."""
    if not row.get("overlap"):
        return ""
    trained_rows = f"the {counted(row['overlap'], 'row')} that it was trained on"
    if np.isnan(row["unseen_value"]):
        return f", with no score apart from {trained_rows}"
    return f", or {row['unseen_value']:.1f}% without {trained_rows}"
