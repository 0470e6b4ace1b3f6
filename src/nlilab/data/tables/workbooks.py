"""Excel workbooks: find the sheet and its header, and read the cells as they look."""

import datetime
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from nlilab.data.tables import headers, limits
from nlilab.data.tables.columns import Cells, Header, is_blank, lines_under, locate
from nlilab.data.tables.reading import Line, Reading, RowError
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
_MOST_ROWS = 2**20
"""As in Excel."""
_STREAMED = re.compile(r"worksheets/[^/]+$|sharedStrings[^/]*$", re.IGNORECASE)
"""The parts that openpyxl reads a row or a string at a time."""
_UNREAD = re.compile(r"/(media|embeddings|drawings|pivotCache|externalLinks|model)/|calcChain|comments", re.IGNORECASE)
_ROW_OR_STRING = re.compile(rb"<(?:\w+:)?(?:(?P<row>row)|si)[\s/>]")
_MOST_TAGS = 500_000
"""In what openpyxl holds at once, at up to a kilobyte for each."""


class Sheet(NamedTuple):
    name: str
    header: Header
    rows: Iterator[tuple[int, Cells]]
    """All of them, each after its number."""


class _MergedCell(NamedTuple):
    column: int
    """From 0."""
    last_row: int
    value: object


def _check_part(name: str, content: bytes) -> None:
    start = 0
    if _STREAMED.search(name):
        rows = 0
        for match in _ROW_OR_STRING.finditer(content):
            if match.start() - start > _MOST_TAGS:  # or it is too short to hold so many
                _check_tags(name, content.count(b"<", start, match.start()))
            start = match.start()
            if match["row"]:
                rows += 1
                _check_row_number(rows)
    _check_tags(name, content.count(b"<", start))


def _check_tags(name: str, count: int) -> None:
    if count > _MOST_TAGS:
        raise InputError(f"its part {name} has over {_MOST_TAGS:,} XML tags in one piece. Save the sheet as CSV")


def _check_row_number(number: int) -> None:
    if number > _MOST_ROWS:
        raise InputError(f"a sheet has more than the limit of {_MOST_ROWS:,} rows")


def _check_size(archive: zipfile.ZipFile) -> None:
    """Before openpyxl reads any of it."""
    parts = [part for part in archive.infolist() if not _UNREAD.search(part.filename)]
    limits.BYTES.check(sum(part.file_size for part in archive.infolist()), "unpacked, it holds")
    limits.WORKBOOK_BYTES.check(sum(part.file_size for part in parts), "unpacked, it holds")
    for part in parts:
        _check_part(part.filename, _content(archive, part.filename))


def _content(archive: zipfile.ZipFile, name: str) -> bytes:
    """Asked for all of a part, zipfile would unpack it whole before it looked at the declared size."""
    with archive.open(name) as part:
        return part.read(archive.getinfo(name).file_size + 1)


@contextmanager
def opened_sheet(path: Path, reading: Reading, *, only_used: bool = False) -> Iterator[Sheet]:
    """The sheet that holds the examples. `only_used` leaves out the last columns, as far as they are not read."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive)
            with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
                sheet, header = _choose({sheet.title: sheet for sheet in book.worksheets}, reading)
                # openpyxl tells which cells are merged only if it holds the whole workbook in memory.
                merged = map(bytes.decode, _MERGED.findall(_content(archive, sheet._worksheet_path)))
                # One formatted cell in the last column would otherwise make every row that wide.
                last_column = 1 + locate(header.cells, reading).used[-1] if only_used else None
                rows = sheet.iter_rows(max_col=last_column, values_only=True)
                yield Sheet(sheet.title, header, _with_merged_cells(rows, merged))
    except _DAMAGE as error:
        raise InputError(f"not a readable workbook ({error})") from error


def read(path: Path, reading: Reading) -> Iterator[Line]:
    with opened_sheet(path, reading, only_used=True) as sheet:
        below = ((f"row {number}", cells) for number, cells in sheet.rows if number > sheet.header.row + 1)
        for line in lines_under(sheet.header, below, reading):
            _check_no_dates(line)
            yield line._replace(values=_unescaped(line.values), others=_unescaped(line.others), sheet=sheet.name)


def _check_no_dates(line: Line) -> None:
    for role, cell in line.values.items():
        if isinstance(cell, datetime.date | datetime.time | datetime.timedelta) and role != "id":
            advice = "Format it as text and retype it"
            raise RowError(line.place, f"the {role} has become a date or time ({cell}). {advice}")


def _unescaped(cells: Mapping[str, object]) -> dict[str, object]:
    return {key: unescape(cell) if isinstance(cell, str) else cell for key, cell in cells.items()}


def _with_merged_cells(rows: Iterable[Cells], merged_areas: Iterable[str]) -> Iterator[tuple[int, Cells]]:
    """Each row after its number. A merged cell counts in all its rows, but only in its first column."""
    starting_at = defaultdict(list)
    for left, top, _, bottom in map(range_boundaries, merged_areas):
        starting_at[top].append(_MergedCell(left - 1, bottom, value=None))
    from_above: list[_MergedCell] = []
    for number, row in enumerate(rows, 1):
        _check_row_number(number)
        if not from_above and number not in starting_at:
            yield number, row
            continue
        cells = dict(enumerate(row))
        from_above = [merged for merged in from_above if merged.last_row >= number]
        if not is_blank(row):  # a row with nothing of its own only makes the merged cells taller
            cells |= {merged.column: merged.value for merged in from_above}
        from_above += [merged._replace(value=cells.get(merged.column)) for merged in starting_at.pop(number, ())]
        yield number, [cells.get(column) for column in range(1 + max(cells, default=-1))]


def _top_rows(sheet: ReadOnlyWorksheet) -> headers.Rows:
    """Those among which the header may be, all equally wide. An empty sheet has none."""
    sheet.reset_dimensions()  # some programs write a size that leaves rows out
    rows = sheet.iter_rows(max_row=headers.HEADER_WITHIN, values_only=True)
    trimmed = [list(cells[: headers.width(cells)]) for cells in rows]
    widest = max(map(len, trimmed), default=0)
    for cells in trimmed:
        cells.extend(repeat(None, widest - len(cells)))
    return trimmed if widest else []


def _choose(sheets: Mapping[str, ReadOnlyWorksheet], reading: Reading) -> tuple[ReadOnlyWorksheet, Header]:
    if reading.sheet is not None:
        if reading.sheet not in sheets:
            raise InputError(f"no sheet {reading.sheet!r}; its sheets are {', '.join(map(repr, sheets))}")
        sheets = {reading.sheet: sheets[reading.sheet]}
    tops = {name: _top_rows(sheet) for name, sheet in sheets.items()}
    tops = {name: rows for name, rows in tops.items() if rows}
    if not tops:
        raise InputError(f"no header in its first {headers.HEADER_WITHIN} rows")
    fitting = [name for name, rows in tops.items() if headers.best_row(rows, reading).is_complete]
    if not fitting and headers.gives_numbers(reading):
        fitting = list(tops)
    if len(fitting) > 1:
        raise InputError(f"the sheets {' and '.join(map(repr, fitting))} hold examples. Set {reading.option('sheet')}")
    name, header = headers.choose(tops, reading)
    return sheets[name], header
