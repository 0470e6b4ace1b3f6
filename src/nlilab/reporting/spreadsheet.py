"""Write tidy tables as a workbook. A spreadsheet that opens a .tsv reads "=A1" as a formula and "1-2" as a date."""

import datetime
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from xlsxwriter import Workbook

from nlilab.errors import InputError

_MOST_ROWS, _MOST_CHARACTERS = 2**20 - 1, 32_767
_CUT = " [cut: the .tsv has the rest]"


def write_workbook(path: str | Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    with Workbook(path, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # so that the same table gives the same file
        as_text = book.add_format({"num_format": "@", "quote_prefix": True})
        for name, table in sheets.items():
            if len(table) > _MOST_ROWS:
                raise InputError(f"{path} would have {len(table):,} rows, and a sheet holds {_MOST_ROWS:,}")
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for row, values in enumerate([table.columns, *table.itertuples(index=False)]):
                for column, value in enumerate(values):
                    if isinstance(value, str):
                        fits = len(value) <= _MOST_CHARACTERS
                        text = value if fits else value[: _MOST_CHARACTERS - len(_CUT)] + _CUT
                        sheet.write_string(row, column, text, as_text)
                    elif pd.notna(value):
                        sheet.write(row, column, value)
