"""CSV and TSV: find the header and the separator, and tell whether quotation marks are quoting or text."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from nlilab.corpora.own.columns import HEADER_WITHIN, Header, is_blank, locate, under
from nlilab.corpora.own.description import MOST_CHARACTERS, Line, Reading
from nlilab.errors import InputError

_SEPARATORS = "\t,;|"
_LONGEST_HEADER = 20_000
_WRAPPED = re.compile(r'"(?:[^"]|"")*"')
Rows = list[tuple[str, list[str]]]


class Parsed(NamedTuple):
    header: Header
    separator: str
    quoted: bool
    rows: Rows


def read(path: Path, reading: Reading) -> Iterator[Line]:
    table = parse(path, reading)
    return under(table.header, table.rows, reading)


def parse(path: Path, reading: Reading) -> Parsed:
    with path.open(encoding=reading.encoding) as file:
        lines = list(file)
    candidates = [
        (Header(row, next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True))), separator)
        for row, line in enumerate(lines[:HEADER_WITHIN])
        for separator in _SEPARATORS
    ]
    if all(is_blank(header.cells) for header, _ in candidates):
        raise InputError(f"no header in its first {HEADER_WITHIN} lines")
    header, separator = max(candidates, key=lambda candidate: candidate[0].rank(reading))
    needed = 1 + max(locate(header.cells, reading).positions.values())

    def rows(quoted: bool) -> Rows:
        return [_checked(*row, header, needed) for row in _parse(lines, header.row + 1, separator, quoted)]

    # Only tab-separated files are written without quoting, as MNLI's and GLUE's are.
    if reading.quoted is not None or separator != "\t" or '"' in lines[header.row]:
        return Parsed(header, separator, reading.quoted is not False, rows(reading.quoted is not False))
    return Parsed(header, separator, *_either(rows, reading.option("quoted")))


def _either(rows: Callable[[bool], Rows], option: str) -> tuple[bool, Rows]:
    """A tab-separated file, read with quoting or without, whichever its contents allow."""
    try:
        plain = rows(False)
    except InputError:
        return True, rows(True)
    if _is_quoted(plain, option):
        return True, rows(True)
    try:
        quoted = rows(True)
    except InputError:
        return False, plain
    for (place, text), (_, unquoted) in zip(plain, quoted, strict=False):
        if len(text) != len(unquoted) or "\n" in "".join(unquoted):
            raise _undecided(place, option)
    return False, plain


def _undecided(place: str, option: str) -> InputError:
    return InputError(f"{place}: its quotation marks could be quoting or text. Set {option} to true or false")


def _parse(lines: Sequence[str], start: int, separator: str, quoted: bool) -> Iterator[tuple[str, list[str]]]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines[start:], delimiter=separator, quoting=quoting, skipinitialspace=True)
    # A strict reader refuses a space after a closing quote, and a lax one drops stray quotes unasked. So one checks.
    padding = re.compile(f'" +(?=[{separator}\n]|$)')
    squeezed = (padding.sub('"', line) for line in lines[start:])
    strict = csv.reader(squeezed, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for _, cells in zip(strict, reader, strict=True):
            yield f"line {line}", cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a field is longer than the limit of {MOST_CHARACTERS:,} characters, or its quote is never closed"
        else:
            cause = 'broken quoting, or a cut-off file. A field with a quote in it is written "like ""this"" one"'
        raise InputError(f"line {line}: {cause}") from error


def _checked(place: str, cells: list[str], header: Header, needed: int) -> tuple[str, list[str]]:
    """A row that is too wide has gained a separator. An empty last field is no sign of padding: all may have moved."""
    if not (needed <= len(cells) <= len(header.cells) or is_blank(cells)):
        raise InputError(
            f"{place}: {len(cells)} field{'s' * (len(cells) > 1)}, but the header has {len(header.cells)}. "
            "A field that holds a separator or a line break needs quotes around it"
        )
    return place, cells


def _is_quoted(plain: Rows, option: str) -> bool:
    """`plain` is a tab-separated file, read with its quotation marks as text. A writer quotes only with reason."""
    cells = [(place, cell.strip()) for place, row in plain for cell in row]
    wrapped = [(place, cell) for place, cell in cells if _WRAPPED.fullmatch(cell)]
    bare = [cell for _, cell in cells if not _WRAPPED.fullmatch(cell)]
    if not wrapped:
        return False
    if any('"' in cell[1:-1] for _, cell in wrapped):
        return True
    if any('"' in cell for cell in bare):
        return False
    # Excel quotes every field that has a comma.
    if all("," in cell for _, cell in wrapped) and len(wrapped) > 1 and not any("," in cell for cell in bare):
        return True
    raise _undecided(wrapped[0][0], option)
