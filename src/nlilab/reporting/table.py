"""A table as laid out for a reader, whatever it is then written in, and the placing of its footnotes."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, count, product, repeat
from string import ascii_lowercase

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.records import TidyRow

NOT_AVAILABLE = "not available"
NO_VALUE = "\N{EN DASH}"
MEAN_AND_SD = "\N{GREEK SMALL LETTER MU} (\N{GREEK SMALL LETTER SIGMA})"
_ON_EVERY_NUMBER = (Kind.COLLAPSED, Kind.MAY_BE_WRONG)
"""These caveats must not be missed."""


@dataclass(eq=False)
class Cell:
    text: str
    caveats: Sequence[str] | None = None
    """None for a cell that holds no result."""
    marks: list[str] = field(default_factory=list)
    summary: bool = False
    """An average of the row's other cells. A note says that it shares their caveats."""
    bold: bool = False


@dataclass
class Section:
    title: Cell | None
    rows: list[list[Cell]]
    """A short row's last cell runs to the end of the table."""
    folded: bool = False
    """The report shows only its title, until that is clicked."""


@dataclass
class Table:
    caption: str
    header: list[Cell]
    """A line break in a heading is kept where the format allows."""
    align: str
    """For each column: l, r, or p for running text."""
    sections: list[Section]
    notes: list[str] = field(default_factory=list)
    footnotes: dict[str, str] = field(default_factory=dict)
    banner: str | None = None
    long: bool = False
    """Too long for one page."""
    is_compact: bool = False
    """For one column of a paper."""

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for section in self.sections for row in section.rows]


def number(value: float, digits: int) -> str:
    return NO_VALUE if math.isnan(value) else f"{value:z.{digits}f}"


def with_interval(value: float, low: float, high: float, digits: int) -> str:
    if math.isnan(low):
        return number(value, digits)
    return f"{number(value, digits)} [{number(low, digits)}, {number(high, digits)}]"


def headings(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]


def result(text: str, row: TidyRow) -> Cell:
    """A number, with the caveats of the tidy row that it comes from."""
    return Cell(text, caveats.split([row["caveats"]]))


def by_dataset(tidy: pd.DataFrame, datasets: Iterable[str], cells: Callable[[TidyRow], list[Cell]]) -> list[Section]:
    """A section for each data set that was asked for, available or not, with a row for each of its tidy rows."""
    sections = []
    for name in datasets:
        rows = [cells(row) for row in tidy[tidy["dataset"] == name].to_dict("records")]
        sections.append(Section(Cell(title(name)), rows or [[Cell(NOT_AVAILABLE)]]))
    return sections


def _results(cells: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.caveats is not None and not cell.summary]


def _with_caveat(cells: Iterable[Cell], caveat: str) -> list[Cell]:
    return [cell for cell in cells if caveat in (cell.caveats or ())]


@dataclass(frozen=True)
class _Part:
    """A column, a section or a row."""

    heading: Cell
    results: set[Cell]


def _parts(table: Table) -> Iterator[_Part]:
    """The widest first."""
    rows = table.rows
    for column, heading in enumerate(table.header):
        yield _Part(heading, set(_results(row[column] for row in rows if column < len(row))))
    for section in table.sections:
        if section.title:
            yield _Part(section.title, set(_results(chain.from_iterable(section.rows))))
    for row in rows:
        yield _Part(row[0], set(_results(row)))


def _fewest_places(affected: set[Cell], parts: Iterable[_Part]) -> list[Cell]:
    """The headings of the parts that are wholly affected, and then the cells that none of those covers."""
    places = []
    uncovered = set(affected)
    for part in parts:
        if len(part.results) > 1 and part.results <= affected and part.results & uncovered:
            places.append(part.heading)
            uncovered -= part.results
    return [*places, *uncovered]


def _letters() -> Iterator[str]:
    """From a to z, and then aa, ab and so on."""
    for size in count(1):
        yield from map("".join, product(ascii_lowercase, repeat=size))


def _mark(table: Table, mark: str, caveat: str, places: Iterable[Cell]) -> None:
    table.footnotes[mark] = caveats.sentence(caveat)
    for place in places:
        place.marks.append(mark)


def annotate(table: Table, not_available: Sequence[str]) -> Table:
    """Show every caveat once, marked on the widest part of the table that it wholly applies to."""
    cells = list(chain.from_iterable(table.rows))
    results = _results(cells)
    parts = list(_parts(table))
    letters = _letters()
    daggers = accumulate(repeat("\N{DAGGER}"))

    for caveat in dict.fromkeys(caveat for cell in results for caveat in cell.caveats or ()):
        affected = _with_caveat(results, caveat)
        affects_all = len(affected) == len(results)
        if caveat == caveats.SYNTHETIC and affects_all:
            table.banner = caveat
        elif caveats.kind_of(caveat) in _ON_EVERY_NUMBER:
            _mark(table, next(daggers), caveat, _with_caveat(cells, caveat))
        elif affects_all:
            table.notes.append(caveats.sentence(caveat))
        else:
            mark = next(letters)
            _mark(table, mark, caveat, _fewest_places(set(affected), parts))
            if caveat == caveats.SYNTHETIC:  # the rest is from a user's own data
                table.banner = f"The numbers marked {mark} come from synthetic data."
    table.notes += [f"Not available: {line}." for line in not_available]
    return table
