"""Excel workbooks: find the sheet and its header, and read the cells as they look."""

import datetime
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from nlilab.corpora.own.columns import HEADER_WITHIN, Header, is_blank, likeness, under
from nlilab.corpora.own.description import Line, Reading, check_size
from nlilab.errors import InputError

# Broken XML is a SyntaxError.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    NotImplementedError,
    SyntaxError,
    TypeError,
    ValueError,
)
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


@contextmanager
def opened_sheet(path: Path, reading: Reading) -> Iterator[tuple[str, Header, Iterator[tuple[int, list[Any]]]]]:
    """Its name, its header, and each of its rows with its number."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), "unpacked, it holds")
            with closing(load_workbook(path, read_only=True, data_only=True)) as book:
                sheet, header = _choose({sheet.title: sheet for sheet in book.worksheets}, reading)
                # openpyxl tells which cells are merged only if it holds the whole workbook in memory.
                merged = map(bytes.decode, _MERGED.findall(archive.read(sheet._worksheet_path)))
                yield sheet.title, header, _filled(sheet.iter_rows(values_only=True), merged)
    except _DAMAGE as error:
        raise InputError(f"not a readable workbook ({error})") from error


def read(path: Path, reading: Reading) -> Iterator[Line]:
    with opened_sheet(path, reading) as (sheet, header, rows):
        below = ((f"row {number}", cells) for number, cells in rows if number > header.row + 1)
        for line in under(header, below, reading):
            values = {role: _value(line.place, role, value) for role, value in line.values.items()}
            others = {name: unescape(one) if isinstance(one, str) else one for name, one in line.others.items()}
            yield line._replace(values=values, others=others, sheet=sheet)


def _filled(rows: Iterable[Sequence[Any]], merged: Iterable[str]) -> Iterator[tuple[int, list[Any]]]:
    """Each row with its number. A merged cell counts in all its rows, but only in its first column."""
    starts = defaultdict(list)
    for left, top, _, bottom in map(range_boundaries, merged):
        starts[top].append((left - 1, bottom))
    above: list[tuple[int, int, Any]] = []
    for number, row in enumerate(rows, 1):
        cells, above = dict(enumerate(row)), [span for span in above if span[1] >= number]
        # A row with nothing of its own only makes the merged cells taller.
        cells |= {} if is_blank(row) else {column: value for column, _, value in above}
        above += [(column, bottom, cells.get(column)) for column, bottom in starts.pop(number, ())]
        yield number, [cells.get(column) for column in range(1 + max(cells, default=-1))]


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
