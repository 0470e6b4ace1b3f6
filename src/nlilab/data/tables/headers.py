"""Find the header among a table's first rows. A table that has none is read by the numbers of its columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nlilab.data.tables.columns import Header, MissingColumn, is_blank, is_usual_name, likeness, locate
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.limits import MOST_COLUMNS
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError

HEADER_WITHIN = 50
"""Rows, from the top of the file."""
_NAME = re.compile(r"\S{1,30}( \S{1,30}){0,2}(?<![.!?\u3002\uff01\uff1f])")
"""What a column could be called, and a sentence hardly is."""
Rows = Sequence[Sequence[Any]]


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def width(cells: Sequence[Any]) -> int:
    """Without the empty cells at the end."""
    return next((end for end in range(len(cells), 0, -1) if _text(cells[end - 1])), 0)


def _evenness(rows: Rows) -> tuple[int, int]:
    """How many rows have the commonest number of cells, and that number. The right separator gives the most."""
    lengths = Counter(len(cells) for cells in rows if len(cells) > 1 and not is_blank(cells))
    return max(((count, length) for length, count in lengths.items()), default=(0, 0))


def _first_full_row(rows: Rows) -> int:
    """A title above the header is narrower than the table."""
    widths = list(map(width, rows))
    _, usual = max((count, cells) for cells, count in Counter(widths).items() if cells)
    return next(row for row, cells in enumerate(widths) if cells >= usual)


def are_numbers(reading: Reading) -> bool:
    return bool(reading.columns) and all(name.isdecimal() for name in reading.columns.values())


def _could_name_columns(cells: Sequence[Any]) -> bool:
    return all(_NAME.fullmatch(_text(cell)) for cell in cells if _text(cell))


def _could_be_header(cells: Sequence[Any], reading: Reading) -> bool:
    """Columns can be called 0, 1 and 2, as pandas calls them. But a row with a sentence may hold those numbers too."""
    if len(cells) > MOST_COLUMNS:
        return False
    return not are_numbers(reading) or _could_name_columns(cells)


def best_row(rows: Rows, reading: Reading) -> tuple[float, int]:
    """The first row that names the most of the needed columns, after the share that it names."""
    best = 0.0, 0
    for row, cells in enumerate(rows):
        if _could_be_header(cells, reading) and (share := likeness(cells, reading)) > best[0]:
            best = share, row
        if best[0] == 1:
            break
    return best


def _may_be_names(chosen: Sequence[Mapping[str, str]], reading: Reading) -> bool:
    """Whether the first of these rows, each by role, looks like a header and unlike the others."""
    first, *rest = chosen
    if not rest or not all(map(_NAME.fullmatch, first.values())):
        return False
    if role := next((role for role in ("label", "predicted") if role in first), None):
        is_known = Labels(replace(reading, own_labels=None)).known(first[role])
        return not (is_known or first[role].isdecimal() or any(row[role] == first[role] for row in rest))
    return not all(map(_NAME.fullmatch, rest[0].values()))


def _numbered(rows: Rows, reading: Reading) -> Header:
    filled = {row: cells for row, cells in enumerate(rows) if not is_blank(cells)}
    first = min(filled)
    count = max(len(rows[first]), _evenness(rows)[1])
    for role, number in reading.columns.items():
        if not 1 <= int(number) <= count:
            raise InputError(f"there is no column {number} for the {role}. Its columns are numbered from 1 to {count}")
    chosen = [
        {role: _text(dict(enumerate(cells, 1)).get(int(number))) for role, number in reading.columns.items()}
        for cells in filled.values()
    ]
    numbers = [str(number) for number in range(1, count + 1)]
    if all(map(is_usual_name, chosen[0].values())):
        return Header(first, numbers)
    if _may_be_names(chosen, reading):
        raise InputError(
            f"its first row, with {', '.join(map(repr, chosen[0].values()))}, may be a header. If it is, give "
            f"those names in {reading.option('columns')}. If it is an example, add a header above it"
        )
    return Header(first - 1, numbers, is_written=False)


def choose(candidates: Mapping[str, Rows], reading: Reading) -> tuple[str, Header]:
    """Each candidate has a table's first rows: as one separator splits them, or as one sheet has them.

    Where no row names all the needed columns, the error lists the likeliest header.
    """
    tables = {key: rows for key, rows in candidates.items() if not all(map(is_blank, rows))}
    found = {key: best_row(rows, reading) for key, rows in tables.items()}
    if complete := [key for key in tables if found[key][0] == 1]:
        # Unsplit, ",predicted" names its column too, so the header with the most cells is taken.
        key = min(complete, key=lambda key: (found[key][1], -len(tables[key][found[key][1]])))
        return key, Header(found[key][1], tables[key][found[key][1]])
    by_number = are_numbers(reading)
    key = max(tables, key=lambda key: (0 if by_number else found[key][0], _evenness(tables[key])))
    rows = tables[key]
    if by_number:
        return key, _numbered(rows, reading)
    row, (share, named_row) = _first_full_row(rows), found[key]
    # Below the top, a cell such as "context" or "gold" beside a sentence is only a row's text.
    if share and (named_row <= row or _could_name_columns(rows[named_row])):
        row = named_row
    try:
        locate(rows[row], reading)
    except MissingColumn as error:
        if _could_name_columns(rows[row]):
            raise
        raise InputError(f"{error}. If the table has no header, give the columns' numbers, from 1") from None
    return key, Header(row, rows[row])
