"""The rows that one data set has in common with another, and which of several sets the others were revised from."""

import sys
import unicodedata
from collections.abc import Collection
from functools import cache

import pandas as pd

from nlilab.auditing.comparing.matching import with_common_labels
from nlilab.data.tables.remarks import same_text

_NAMES_OF_ORIGINALS = ("original", "originals", "orig")


def original_among(names: Collection[str], chosen: str | None) -> str | None:
    """The set that the others revise: the `chosen` one, or else one whose name says so."""
    if chosen:
        return chosen
    return next((name for name in names if name.casefold() in _NAMES_OF_ORIGINALS), None)


@cache
def _punctuation_to_spaces() -> dict[int, str]:
    return {code: " " for code in range(sys.maxunicode + 1) if unicodedata.category(chr(code)).startswith("P")}


def _wording(text: str) -> str:
    """A writer who only adds a full stop has revised nothing. A text that is all punctuation stays as it is."""
    return same_text(text.translate(_punctuation_to_spaces())) or same_text(text)


def worded(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows' texts without letter case, spacing and punctuation, and their labels."""
    return rows[["premise", "hypothesis"]].map(_wording).assign(label=rows["label"])


def _are_among(rows: pd.DataFrame, others: pd.DataFrame, *columns: str) -> pd.Series:
    keys = pd.MultiIndex.from_frame(rows[list(columns)])
    return pd.Series(keys.isin(pd.MultiIndex.from_frame(others[list(columns)])), rows.index)


def found_in(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """For each row, which parts of it some row of the `others` has too. Both are as `worded` gives them."""
    rows, others = with_common_labels(rows, others)
    has_text = _are_among(rows, others, "premise", "hypothesis")
    has_label_too = _are_among(rows, others, "premise", "hypothesis", "label")
    return pd.DataFrame(
        {
            "same_premise": _are_among(rows, others, "premise") & rows["premise"].ne(""),
            "same_hypothesis": _are_among(rows, others, "hypothesis"),
            "same_text": has_text,
            "other_label": has_text & ~has_label_too,
        }
    )
