"""The private page on which all the rows of an audit can be searched. The report quotes only a few of them."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nlilab.errors import InputError
from nlilab.privacy import PRIVATE
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.page import TEMPLATES
from nlilab.reporting.shortening import cut, first_rows

PATH = f"{PRIVATE}/rows.html"
_SCRIPT = Path(__file__).with_name("templates") / "rows.js"
_LONGEST_CELL = 600


class RowList(NamedTuple):
    computed: ComputedResult
    total: int
    """Of all its rows, which may be more than the page holds."""
    rows: dict[str, list[object]]
    """Their `columns` and `data`."""


def _searchable(computed: ComputedResult) -> pd.DataFrame:
    """The declared columns, from the last of its tables that has them all. An empty column is left out."""
    searched = list(computed.analysis.searched)
    holders = [table for table in computed.tables if set(searched) <= set(table)]
    if not holders:
        raise InputError(f"no table of {computed.name} has all its searched columns: {', '.join(searched)}")
    table = holders[-1]
    has_several_sets = "dataset" in table and table["dataset"].nunique() > 1
    table = table[["dataset", *searched] if has_several_sets else searched]
    filled = table.notna() & table.ne("")
    return table.loc[filled[searched].any(axis=1), filled.any()]


def _row_list(computed: ComputedResult) -> RowList:
    table = _searchable(computed)
    shown = first_rows(table).map(lambda cell: cut(cell, _LONGEST_CELL) if isinstance(cell, str) else cell)
    return RowList(computed, len(table), json.loads(shown.to_json(orient="split", index=False, double_precision=3)))


def render(computed_results: Sequence[ComputedResult], heading: str) -> str:
    lists = [_row_list(computed) for computed in computed_results if computed.analysis.searched]
    script = _SCRIPT.read_text(encoding="utf-8")
    return TEMPLATES.get_template("rows.html").render(
        heading=heading,
        lists=[row_list for row_list in lists if row_list.total],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
