"""Excel workbooks: find the sheet and its header."""

import datetime
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from nlilab.corpora.own.columns import HEADER_WITHIN, Header, is_blank, likeness, under
from nlilab.corpora.own.description import Line, Reading, check_size
from nlilab.errors import InputError


def read(path: Path, reading: Reading) -> Iterator[Line]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), "unpacked, it holds")
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheet, header = _choose({sheet.title: sheet for sheet in book.worksheets}, reading)
            rows = enumerate(sheet.iter_rows(min_row=header.row + 2, values_only=True), header.row + 2)
            for line in under(header, ((f"row {number}", cells) for number, cells in rows), reading):
                yield Line(line.place, {role: _value(line.place, role, value) for role, value in line.values.items()})
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:  # broken XML is a SyntaxError
        raise InputError(f"not a readable .xlsx workbook ({error})") from error


def _choose(sheets: dict[str, Any], reading: Reading) -> tuple[Any, Header]:
    if reading.sheet is not None and reading.sheet not in sheets:
        raise InputError(f"no sheet {reading.sheet!r}; its sheets are {', '.join(map(repr, sheets))}")
    headers = {}
    for name in [reading.sheet] if reading.sheet is not None else sheets:
        sheets[name].reset_dimensions()  # some programs write a size that leaves rows out
        top = enumerate(sheets[name].iter_rows(max_row=HEADER_WITHIN, values_only=True))
        if rows := [Header(row, cells) for row, cells in top if not is_blank(cells)]:
            headers[name] = max(rows, key=lambda header: header.rank(reading))
    if not headers:
        raise InputError(f"no header in its first {HEADER_WITHIN} rows")
    if len(fitting := [name for name, header in headers.items() if likeness(header.cells, reading) == 1]) > 1:
        raise InputError(f"the sheets {' and '.join(map(repr, fitting))} hold examples. Set {reading.option('sheet')}")
    best = max(headers, key=lambda name: headers[name].rank(reading))
    return sheets[best], headers[best]


def _value(place: str, role: str, value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta) and role != "id":
        raise InputError(f"{place}: the {role} has become a date or time ({value}). Format it as text and retype it")
    return unescape(value) if isinstance(value, str) else value
