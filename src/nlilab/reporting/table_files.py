"""Save a result that is a table in each format."""

import datetime
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from nlilab.reporting import latex, markdown
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.shortening import MOST_LISTED, first_rows

_MOST_ROWS = 2**20 - 1
_MOST_CHARACTERS = 32_767
_LONGEST_SHEET_NAME = 31
_CUT = " [cut: the .tsv has the rest]"


def _fitting(sheets: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, pd.DataFrame]]:
    """A table that is too long for one sheet goes on in further ones."""
    for name, table in sheets.items():
        yield name, table.iloc[:_MOST_ROWS]
        for number, start in enumerate(range(_MOST_ROWS, len(table), _MOST_ROWS), 2):
            yield f"{name[: _LONGEST_SHEET_NAME - 4]} {number}", table.iloc[start : start + _MOST_ROWS]


def _fitting_a_cell(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - len(_CUT)] + _CUT


def write_rows(sheet: Worksheet, table: pd.DataFrame, as_text: Format) -> None:
    """Under a header that stays in view. `as_text` is the format of the cells that hold text."""
    sheet.freeze_panes(1, 0)
    for row, values in enumerate(chain([table.columns], table.itertuples(index=False))):
        for column, value in enumerate(values):
            if isinstance(value, str):
                sheet.write_string(row, column, _fitting_a_cell(value), as_text)
            elif pd.notna(value):
                sheet.write(row, column, value)


@contextmanager
def workbook(path: str | Path, **options: bool) -> Iterator[Workbook]:
    """One that is the same file whenever it has the same cells."""
    content = io.BytesIO()  # xlsxwriter would hide a full disk behind an error of its own
    with Workbook(content, options) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        yield book
    Path(path).write_bytes(content.getvalue())


def write_workbook(path: str | Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    """A spreadsheet that opens a .tsv reads "=A1" as a formula and "1-2" as a date. In a workbook, text stays text."""
    with workbook(path, constant_memory=True, nan_inf_to_errors=True) as book:
        as_text = book.add_format({"num_format": "@", "quote_prefix": True})
        for name, table in _fitting(sheets):
            write_rows(book.add_worksheet(name), table, as_text)


def save_table(computed: ComputedResult, results: Path) -> None:
    stem = results / "tables" / computed.name
    if computed.analysis.searched and len(computed.tidy) > MOST_LISTED:
        sheets = {f"The first {MOST_LISTED:,} rows": first_rows(computed.tidy)}
    else:
        sheets = {computed.name[:_LONGEST_SHEET_NAME]: computed.tidy}
    write_workbook(f"{stem}.xlsx", sheets)
    Path(f"{stem}.md").write_text(markdown.render(computed.laid_out), encoding="utf-8")
    Path(f"{stem}.tex").write_text(latex.render(computed.laid_out, computed.name), encoding="utf-8")
