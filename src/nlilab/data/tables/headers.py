"""Find the header among a table's first rows. A table that has none is read by the numbers of its columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nlilab.data.tables.column_names import is_usual_name
from nlilab.data.tables.columns import Cells, Header, MissingColumn, is_blank, likeness, locate, stripped
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.limits import MOST_COLUMNS
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError

HEADER_WITHIN = 50
"""Rows, from the top of the file."""
_NAME = re.compile(r"\S{1,30}( \S{1,30}){0,2}(?<![.!?\u3002\uff01\uff1f])")
"""What a column could be called, and a sentence hardly is."""
Rows = Sequence[Cells]


class BestRow(NamedTuple):
    """The first row that names the most of the needed columns."""

    row: int
    share: float
    """Of those columns."""

    @property
    def is_complete(self) -> bool:
        return self.share == 1


class _Evenness(NamedTuple):
    """The right separator gives the greatest."""

    rows: int
    """How many have the commonest number of cells."""
    cells: int
    """That number."""


def width(cells: Cells) -> int:
    """Without the empty cells at the end."""
    end = len(cells)
    while end and not stripped(cells[end - 1]):
        end -= 1
    return end


def _evenness(rows: Rows) -> _Evenness:
    lengths = Counter(len(cells) for cells in rows if len(cells) > 1 and not is_blank(cells))
    return max((_Evenness(count, length) for length, count in lengths.items()), default=_Evenness(0, 0))


def _first_full_row(rows: Rows) -> int:
    """A title above the header is narrower than the table."""
    widths = [width(cells) for cells in rows]
    counts = Counter(filter(None, widths))
    usual = max(counts, key=lambda cells: (counts[cells], cells))
    return next(row for row, cells in enumerate(widths) if cells >= usual)


def gives_numbers(reading: Reading) -> bool:
    """Whether the user gave the columns by their numbers."""
    return bool(reading.columns) and all(name.isdecimal() for name in reading.columns.values())


def _could_name_columns(cells: Cells) -> bool:
    return all(_NAME.fullmatch(text) for text in map(stripped, cells) if text)


def _could_be_header(cells: Cells, reading: Reading) -> bool:
    """Columns can be called 0, 1 and 2, as pandas calls them. But a row with a sentence may hold those numbers too."""
    if len(cells) > MOST_COLUMNS:
        return False
    return not gives_numbers(reading) or _could_name_columns(cells)


def best_row(rows: Rows, reading: Reading) -> BestRow:
    best = BestRow(row=0, share=0)
    for row, cells in enumerate(rows):
        share = likeness(cells, reading) if _could_be_header(cells, reading) else 0
        if share > best.share:
            best = BestRow(row, share)
        if best.is_complete:
            break
    return best


def _may_be_names(rows: Sequence[Mapping[str, str]], reading: Reading) -> bool:
    """Whether the first of these rows, each by role, looks like a header and unlike the others."""
    first, *rest = rows
    if not rest or not all(map(_NAME.fullmatch, first.values())):
        return False
    role = "label" if "label" in first else "predicted"
    if role not in first:
        return not all(map(_NAME.fullmatch, rest[0].values()))
    cell = first[role]
    is_known = Labels(replace(reading, own_labels=None)).meaning(cell) is not None
    is_repeated = any(row[role] == cell for row in rest)
    return not (is_known or cell.isdecimal() or is_repeated)


def _by_role(cells: Cells, reading: Reading) -> dict[str, str]:
    """For a reading that gives the columns by their numbers."""
    by_number = dict(enumerate(cells, 1))
    return {role: stripped(by_number.get(int(number))) for role, number in reading.columns.items()}


def _numbered_header(rows: Rows, reading: Reading) -> Header:
    filled = [row for row, cells in enumerate(rows) if not is_blank(cells)]
    first = filled[0]
    count = max(len(rows[first]), _evenness(rows).cells)
    for role, number in reading.columns.items():
        if not 1 <= int(number) <= count:
            raise InputError(f"there is no column {number} for the {role}. Its columns are numbered from 1 to {count}")
    chosen = [_by_role(rows[row], reading) for row in filled]
    numbers = [str(number) for number in range(1, count + 1)]
    if all(map(is_usual_name, chosen[0].values())):
        return Header(first, numbers)
    if _may_be_names(chosen, reading):
        raise InputError(
            f"its first row, with {', '.join(map(repr, chosen[0].values()))}, may be a header. If it is, give "
            f"those names in {reading.option('columns')}. If it is an example, add a header above it"
        )
    return Header(first - 1, numbers, is_written=False)


def _likeliest_header(rows: Rows, best: BestRow, reading: Reading) -> Header:
    """Where no row names all the needed columns. The error then lists the names in the likeliest."""
    row = _first_full_row(rows)
    # Below the top, a cell such as "context" or "gold" beside a sentence is only a row's text.
    if best.share and (best.row <= row or _could_name_columns(rows[best.row])):
        row = best.row
    try:
        locate(rows[row], reading)
    except MissingColumn as error:
        if _could_name_columns(rows[row]):
            raise
        raise InputError(f"{error}. If the table has no header, give the columns' numbers, from 1") from None
    return Header(row, rows[row])


def choose(candidates: Mapping[str, Rows], reading: Reading) -> tuple[str, Header]:
    """Each candidate has a table's first rows: as one separator splits them, or as one sheet has them."""
    tables = {key: rows for key, rows in candidates.items() if not all(map(is_blank, rows))}
    best = {key: best_row(rows, reading) for key, rows in tables.items()}
    complete = {key: Header(found.row, tables[key][found.row]) for key, found in best.items() if found.is_complete}
    if complete:
        # Unsplit, ",predicted" names its column too, so the header with the most cells is taken.
        key = min(complete, key=lambda key: (complete[key].row, -len(complete[key].cells)))
        return key, complete[key]
    if gives_numbers(reading):
        key = max(tables, key=lambda key: _evenness(tables[key]))
        return key, _numbered_header(tables[key], reading)
    key = max(tables, key=lambda key: (best[key].share, _evenness(tables[key])))
    return key, _likeliest_header(tables[key], best[key], reading)
