"""CSV and TSV: find the header and the separator, and tell whether quotation marks are quoting or text."""

import csv
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nlilab.data.tables import headers, limits
from nlilab.data.tables.columns import Header, is_blank, lines_under, locate
from nlilab.data.tables.limits import LONGEST_LINE, MOST_CHARACTERS
from nlilab.data.tables.reading import Line, Reading, RowError
from nlilab.errors import InputError

if TYPE_CHECKING:
    import _csv

ENDINGS = (".csv", ".tsv", ".txt")
_SEPARATORS = "\t,;|"
_LONGEST_HEADER = 10**6
_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')
Rows = Iterator[tuple[str, list[str]]]
"""The cells of each, after its place."""


@dataclass(frozen=True)
class DelimitedFile:
    """A file, and how to split it into rows and cells."""

    path: Path
    encoding: str
    header: Header
    separator: str
    fewest_fields: int
    """That a row needs, to reach the last column that has a role."""
    quoted: bool
    """Whether quotation marks are CSV's quoting. If not, they are text."""

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> "_csv.Reader":
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.separator, quoting=quoting, skipinitialspace=True, strict=strict)

    def body(self) -> Iterator[str]:
        """The lines below the header."""
        return islice(_text_lines(self.path, self.encoding), self.header.row + 1, None)

    def rows(self) -> Rows:
        """Those below the header, read from the file each time, since its unused columns may be most of it."""
        most_fields = len(self.header.cells)
        for place, cells in _split(self):
            # A row that is too wide has gained a separator. An empty last field is no sign of padding.
            if not (self.fewest_fields <= len(cells) <= most_fields or is_blank(cells)):
                fields = "1 field" if len(cells) == 1 else f"{len(cells)} fields"
                standard = "the header" if self.header.is_written else "the table"
                raise RowError(
                    place,
                    f"{fields}, but {standard} has {most_fields}. "
                    "A field that holds a separator or a line break needs quotes around it",
                )
            yield place, cells


def read(path: Path, reading: Reading) -> Iterator[Line]:
    file = examine(path, reading)
    return lines_under(file.header, file.rows(), reading)


def read_some(path: Path, reading: Reading, places: Container[str]) -> Iterator[Line]:
    file = examine(path, reading)
    return lines_under(file.header, ((place, cells) for place, cells in file.rows() if place in places), reading)


def _text_lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding) as file:
        for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise RowError(f"line {number}", f"it is longer than the limit of {LONGEST_LINE:,} characters")
            yield line


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a field that is too long, which is no column's name
        return []


def examine(path: Path, reading: Reading) -> DelimitedFile:
    top = [line[:_LONGEST_HEADER] for line in islice(_text_lines(path, reading.encoding), headers.HEADER_WITHIN)]
    splittings = {}
    for separator in _SEPARATORS:
        splittings[separator] = [_cells(line, separator) for line in top]
    if all(is_blank(cells) for rows in splittings.values() for cells in rows):
        raise InputError(f"no header in its first {headers.HEADER_WITHIN} lines")
    separator, header = headers.choose(splittings, reading)
    fewest_fields = 1 + max(locate(header.cells, reading).positions.values())

    # Only tab-separated files are written without quoting, as MNLI's and GLUE's are.
    header_has_quotes = header.is_written and '"' in top[header.row]
    may_be_plain = reading.quoted is None and separator == "\t" and not header_has_quotes
    is_known_as_quoted = reading.quoted is not False and not may_be_plain
    file = DelimitedFile(path, reading.encoding, header, separator, fewest_fields, is_known_as_quoted)
    has_quotes = _scan(file)
    if may_be_plain and has_quotes:
        return replace(file, quoted=_has_quoting(file, reading.option("quoted")))
    return file


def _scan(file: DelimitedFile) -> bool:
    """Stop if the file is too long. Returns whether it has any quotation mark."""
    most_rows = limits.ROWS.allowed
    most_lines = limits.LINES.allowed
    has_quotes = False
    for number, line in enumerate(_text_lines(file.path, file.encoding), 1):
        has_quotes = has_quotes or '"' in line
        if number == most_rows + 1:
            _count_rows(file)
        if number > most_lines:
            limits.LINES.check(number)
    return has_quotes


def _count_rows(file: DelimitedFile) -> None:
    """Many times sooner than reading examples up to the limit would. Reading them says what else is wrong."""
    lines = islice(_text_lines(file.path, file.encoding), file.header.row + 1, limits.LINES.allowed)
    with suppress(csv.Error):
        limits.ROWS.count(cells for cells in file.reader(lines) if len(cells) >= file.fewest_fields and any(cells))


def _split(file: DelimitedFile) -> Rows:
    lines = file.body()
    checker = None
    if file.quoted:
        # A strict reader refuses a space after a closing quote, and a lax one drops stray quotes unasked.
        # So a strict one checks a copy that has no such spaces.
        lines, copies = tee(lines)
        padding = re.compile(f'" +(?=[{file.separator}\n]|$)')
        checker = file.reader((padding.sub('"', line) for line in copies), strict=True)
    reader = file.reader(lines)
    rows: Iterable[list[str]] = reader
    if checker:
        rows = (cells for _, cells in zip(checker, reader, strict=True))
    first_line = number = file.header.row + 2
    try:
        for cells in rows:
            yield f"line {number}", cells
            number = first_line + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):  # the csv module has only one class of error
            cause = f"a field is longer than the limit of {MOST_CHARACTERS:,} characters, or its quote is never closed"
        else:
            cause = 'broken quoting, or a cut-off file. A field with a quote in it is written "like ""this"" one"'
        raise RowError(f"line {number}", cause) from error


def _is_readable(file: DelimitedFile) -> bool:
    try:
        for _ in file.rows():
            pass
    except InputError:
        return False
    return True


def _undecided(place: str, option: str) -> RowError:
    return RowError(place, f"its quotation marks could be quoting or text. Set {option} to true or false")


def _has_quoting(file: DelimitedFile, option: str) -> bool:
    """Of a tab-separated file: whichever its contents allow."""
    as_plain = replace(file, quoted=False)
    as_quoted = replace(file, quoted=True)
    if not _is_readable(as_plain) or _looks_quoted(as_plain.rows(), option):
        return True
    if not _is_readable(as_quoted):
        return False
    for (place, plain_cells), (_, unquoted_cells) in zip(as_plain.rows(), as_quoted.rows(), strict=False):
        if len(plain_cells) != len(unquoted_cells) or "\n" in "".join(unquoted_cells):
            raise _undecided(place, option)
    return False


def _looks_quoted(plain: Rows, option: str) -> bool:
    """`plain` is a tab-separated file, read with its quotation marks as text. A writer quotes only with reason."""
    wrapped_count = 0
    first_wrapped = ""
    has_bare_quote = has_bare_comma = has_needless_quotes = False
    for place, cells in plain:
        for cell in map(str.strip, cells):
            is_wrapped = cell.startswith('"') and _WRAPPED.fullmatch(cell)
            if not is_wrapped:
                has_bare_quote = has_bare_quote or '"' in cell
                has_bare_comma = has_bare_comma or "," in cell
            elif '"' in cell[1:-1]:  # doubled, as only quoting has them
                return True
            else:
                wrapped_count += 1
                first_wrapped = first_wrapped or place
                has_needless_quotes = has_needless_quotes or "," not in cell
    if not wrapped_count or has_bare_quote:
        return False
    # Excel quotes every field that has a comma.
    if wrapped_count > 1 and not has_needless_quotes and not has_bare_comma:
        return True
    raise _undecided(first_wrapped, option)
