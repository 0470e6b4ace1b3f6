"""How the findings of the whole-model study give a share of an edit's effect."""

from collections.abc import Mapping
from typing import Any


def share_in_words(row: Mapping[Any, Any], column: str = "share", digits: int = 0) -> str:
    """With its interval. The ends of a `column` other than the share are named after it, as in `undone_low`."""
    prefix = "" if column == "share" else f"{column}_"
    value, low, high = (format(row[name], f"z.{digits}%") for name in (column, f"{prefix}low", f"{prefix}high"))
    return f"{value} (95% interval {low} to {high})"
