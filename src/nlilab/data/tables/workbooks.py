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

from nlilab.data.tables import headers, limits
from nlilab.data.tables.columns import Header, is_blank, locate, under
from nlilab.data.tables.reading import Line, Reading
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
_ROW_OR_STRING = re.compile(rb"<(?:\w+:)?(?:(row)|si)[\s/>]")
_MOST_TAGS = 500_000
"""In what openpyxl holds at once, at up to a kilobyte for each."""


def _check_part(name: str, content: bytes) -> None:
    start = rows = 0
    for match in _ROW_OR_STRING.finditer(content) if _STREAMED.search(name) else ():
        if match.start() - start > _MOST_TAGS:
            _check_tags(name, content.count(b"<", start, match.start()))
        start = match.start()
        rows += bool(match[1])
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
def opened_sheet(
    path: Path, reading: Reading, *, only_used: bool = False
) -> Iterator[tuple[str, Header, Iterator[tuple[int, list[Any]]]]]:
    """Its name, its header, and each of its rows with its number. `only_used` leaves out unread last columns."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive)
            with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
                sheet, header = _choose({sheet.title: sheet for sheet in book.worksheets}, reading)
                # openpyxl tells which cells are merged only if it holds the whole workbook in memory.
                merged = map(bytes.decode, _MERGED.findall(_content(archive, sheet._worksheet_path)))
                # One formatted cell in the last column would otherwise make every row that wide.
                last_column = 1 + locate(header.cells, reading).used[-1] if only_used else None
                yield sheet.title, header, _filled(sheet.iter_rows(max_col=last_column, values_only=True), merged)
    except _DAMAGE as error:
        raise InputError(f"not a readable workbook ({error})") from error


def read(path: Path, reading: Reading) -> Iterator[Line]:
    with opened_sheet(path, reading, only_used=True) as (sheet, header, rows):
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
        _check_row_number(number)
        if not above and number not in starts:
            yield number, list(row)
            continue
        cells, above = dict(enumerate(row)), [span for span in above if span[1] >= number]
        # A row with nothing of its own only makes the merged cells taller.
        cells |= {} if is_blank(row) else {column: value for column, _, value in above}
        above += [(column, bottom, cells.get(column)) for column, bottom in starts.pop(number, ())]
        yield number, [cells.get(column) for column in range(1 + max(cells, default=-1))]


def _padded(cells: Sequence[Any], width: int) -> list[Any]:
    empty_cells = [None] * (width - len(cells))
    return list(cells) + empty_cells


def _choose(sheets: dict[str, Any], reading: Reading) -> tuple[Any, Header]:
    if reading.sheet is not None and reading.sheet not in sheets:
        raise InputError(f"no sheet {reading.sheet!r}; its sheets are {', '.join(map(repr, sheets))}")
    tops = {}
    for name in [reading.sheet] if reading.sheet is not None else sheets:
        sheets[name].reset_dimensions()  # some programs write a size that leaves rows out
        rows = sheets[name].iter_rows(max_row=headers.HEADER_WITHIN, values_only=True)
        top = [cells[: headers.width(cells)] for cells in rows]
        if widest := max(map(len, top), default=0):
            tops[name] = [_padded(cells, widest) for cells in top]
    if not tops:
        raise InputError(f"no header in its first {headers.HEADER_WITHIN} rows")
    fitting = [name for name, top in tops.items() if headers.best_row(top, reading)[0] == 1]
    if not fitting and headers.are_numbers(reading):
        fitting = list(tops)
    if len(fitting) > 1:
        raise InputError(f"the sheets {' and '.join(map(repr, fitting))} hold examples. Set {reading.option('sheet')}")
    name, header = headers.choose(tops, reading)
    return sheets[name], header


def _value(place: str, role: str, value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta) and role != "id":
        raise InputError(f"{place}: the {role} has become a date or time ({value}). Format it as text and retype it")
    return unescape(value) if isinstance(value, str) else value
