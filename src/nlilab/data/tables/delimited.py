"""CSV and TSV: find the header and the separator, and tell whether quotation marks are quoting or text."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, tee
from pathlib import Path
from typing import Literal

from nlilab.data.tables import headers, limits
from nlilab.data.tables.columns import Header, is_blank, locate, under
from nlilab.data.tables.limits import LONGEST_LINE, MOST_CHARACTERS
from nlilab.data.tables.reading import Line, Reading
from nlilab.errors import InputError

_SEPARATORS = "\t,;|"
_LONGEST_HEADER = 10**6
_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')
Rows = Iterator[tuple[str, list[str]]]


@dataclass(frozen=True)
class Parsed:
    path: Path
    encoding: str
    header: Header
    separator: str
    fewest_fields: int
    quoted: bool

    @property
    def rows(self) -> Rows:
        """Those below the header, read from the file each time, since its unused columns may be most of it."""
        start = self.header.row + 1
        lines = islice(_lines(self.path, self.encoding), start, None)
        for place, cells in _split(lines, start, self.separator, self.quoted):
            # A row that is too wide has gained a separator. An empty last field is no sign of padding.
            if not (self.fewest_fields <= len(cells) <= len(self.header.cells) or is_blank(cells)):
                model = "the header" if self.header.is_written else "the table"
                raise InputError(
                    f"{place}: {len(cells)} field{'s' * (len(cells) > 1)}, but {model} has {len(self.header.cells)}. "
                    "A field that holds a separator or a line break needs quotes around it"
                )
            yield place, cells


def read(path: Path, reading: Reading) -> Iterator[Line]:
    table = parse(path, reading)
    return under(table.header, table.rows, reading)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"line {number}: it is longer than the limit of {LONGEST_LINE:,} characters")
            yield line


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):  # a field that is too long, which is no column's name
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return []


def parse(path: Path, reading: Reading) -> Parsed:
    top = [line[:_LONGEST_HEADER] for line in islice(_lines(path, reading.encoding), headers.HEADER_WITHIN)]
    splittings = {separator: [_cells(line, separator) for line in top] for separator in _SEPARATORS}
    if all(is_blank(cells) for rows in splittings.values() for cells in rows):
        raise InputError(f"no header in its first {headers.HEADER_WITHIN} lines")
    separator, header = headers.choose(splittings, reading)
    needed = 1 + max(locate(header.cells, reading).positions.values())
    table = Parsed(path, reading.encoding, header, separator, needed, reading.quoted is not False)

    # Only tab-separated files are written without quoting, as MNLI's and GLUE's are.
    may_be_plain = reading.quoted is None and separator == "\t" and not (header.is_written and '"' in top[header.row])
    has_quotes, many_lines, too_many_lines = False, limits.ROWS.allowed + 1, limits.LINES.allowed + 1
    for number, line in enumerate(_lines(path, reading.encoding), 1):
        has_quotes = has_quotes or '"' in line
        if number == many_lines:
            _count_rows(replace(table, quoted=table.quoted and not may_be_plain))
        if number == too_many_lines:
            limits.LINES.check(number)
    if not may_be_plain:
        return table
    return replace(table, quoted=has_quotes and _has_quoting(table, reading.option("quoted")))


def _count_rows(table: Parsed) -> None:
    """Many times sooner than reading examples up to the limit would. Reading them says what else is wrong."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if table.quoted else csv.QUOTE_NONE
    lines = islice(_lines(table.path, table.encoding), table.header.row + 1, limits.LINES.allowed)
    with suppress(csv.Error):
        rows = csv.reader(lines, delimiter=table.separator, quoting=quoting, skipinitialspace=True)
        limits.ROWS.count(cells for cells in rows if len(cells) >= table.fewest_fields and any(cells))


def _is_readable(table: Parsed) -> bool:
    try:
        for _ in table.rows:
            pass
    except InputError:
        return False
    return True


def _has_quoting(table: Parsed, option: str) -> bool:
    """Of a tab-separated file: whichever its contents allow."""
    plain, quoted = replace(table, quoted=False), replace(table, quoted=True)
    if not _is_readable(plain) or _is_quoted(plain.rows, option):
        return True
    if not _is_readable(quoted):
        return False
    for (place, text), (_, unquoted) in zip(plain.rows, quoted.rows, strict=False):
        if len(text) != len(unquoted) or "\n" in "".join(unquoted):
            raise _undecided(place, option)
    return False


def _undecided(place: str, option: str) -> InputError:
    return InputError(f"{place}: its quotation marks could be quoting or text. Set {option} to true or false")


def _split(lines: Iterable[str], start: int, separator: str, quoted: bool) -> Rows:
    """`start` lines come before these."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines, copies = tee(lines)
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True)
    # A strict reader refuses a space after a closing quote, and a lax one drops stray quotes unasked. So one checks.
    padding = re.compile(f'" +(?=[{separator}\n]|$)')
    squeezed = (padding.sub('"', line) for line in copies)
    strict = csv.reader(squeezed, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for _, cells in zip(strict if quoted else copies, reader, strict=True):
            yield f"line {line}", cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a field is longer than the limit of {MOST_CHARACTERS:,} characters, or its quote is never closed"
        else:
            cause = 'broken quoting, or a cut-off file. A field with a quote in it is written "like ""this"" one"'
        raise InputError(f"line {line}: {cause}") from error


def _is_quoted(plain: Rows, option: str) -> bool:
    """`plain` is a tab-separated file, read with its quotation marks as text. A writer quotes only with reason."""
    wrapped_places: list[str] = []
    has_bare_quote = has_bare_comma = has_needless_quotes = False
    for place, cells in plain:
        for cell in map(str.strip, cells):
            if not (cell.startswith('"') and _WRAPPED.fullmatch(cell)):
                has_bare_quote = has_bare_quote or '"' in cell
                has_bare_comma = has_bare_comma or "," in cell
            elif '"' in cell[1:-1]:
                return True
            else:
                wrapped_places = [*wrapped_places[:1], place]
                has_needless_quotes = has_needless_quotes or "," not in cell
    if not wrapped_places or has_bare_quote:
        return False
    # Excel quotes every field that has a comma.
    if len(wrapped_places) > 1 and not (has_needless_quotes or has_bare_comma):
        return True
    raise _undecided(wrapped_places[0], option)
