"""A table as laid out for a reader, whatever it is then written in, and the placing of its footnotes."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from string import ascii_lowercase

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.records import TidyRow

NOT_AVAILABLE = "not available"
NO_VALUE = "\N{EN DASH}"
MEAN_AND_SD = "\N{GREEK SMALL LETTER MU} (\N{GREEK SMALL LETTER SIGMA})"


@dataclass(eq=False)
class Cell:
    text: str
    caveats: Sequence[str] | None = None
    """None for a cell that holds no result."""
    marks: list[str] = field(default_factory=list)
    summary: bool = False
    """An average of the row's other cells. A note says that it shares their caveats."""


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

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for section in self.sections for row in section.rows]


def number(value: float, digits: int) -> str:
    return NO_VALUE if math.isnan(value) else f"{value:z.{digits}f}"


def with_interval(value: float, low: float, high: float, digits: int) -> str:
    return number(value, digits) + ("" if math.isnan(low) else f" [{number(low, digits)}, {number(high, digits)}]")


def headings(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]


def result(text: str, row: TidyRow) -> Cell:
    """A number, with the caveats of the tidy row that it comes from."""
    return Cell(text, caveats.split([row["caveats"]]))


def by_dataset(tidy: pd.DataFrame, datasets: Iterable[str], cells: Callable[[TidyRow], list[Cell]]) -> list[Section]:
    """A section for each data set that was asked for, available or not, with a row for each of its tidy rows."""
    return [
        Section(
            Cell(title(name)),
            [cells(row) for row in tidy[tidy["dataset"] == name].to_dict("records")] or [[Cell(NOT_AVAILABLE)]],
        )
        for name in datasets
    ]


def _results(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.caveats is not None and not cell.summary]


def annotate(table: Table, not_available: Sequence[str]) -> Table:
    """Show every caveat once, marked on the widest part of the table that it wholly applies to."""
    rows = table.rows
    results = _results([cell for row in rows for cell in row])
    parts = [(head, _results([row[n] for row in rows if n < len(row)])) for n, head in enumerate(table.header)]
    parts += [(s.title, _results([cell for row in s.rows for cell in row])) for s in table.sections if s.title]
    parts += [(row[0], _results(row)) for row in rows]
    letters = ("".join(mark) for size in count(1) for mark in product(ascii_lowercase, repeat=size))

    for caveat in dict.fromkeys(caveat for cell in results for caveat in cell.caveats or ()):
        affected = [cell for cell in results if caveat in (cell.caveats or ())]
        if caveat == caveats.SYNTHETIC and len(affected) == len(results):
            table.banner = caveat
        elif caveats.kind_of(caveat) in (
            Kind.COLLAPSED,
            Kind.MAY_BE_WRONG,
        ):  # on every number, to be seen
            mark = "\N{DAGGER}" * (1 + sum(mark.startswith("\N{DAGGER}") for mark in table.footnotes))
            _mark(table, mark, caveat, [cell for row in rows for cell in row if caveat in (cell.caveats or ())])
        elif len(affected) == len(results):
            table.notes.append(caveats.sentence(caveat))
        else:
            places, left, every = [], set(affected), set(affected)
            for place, cells in parts:
                if len(cells) > 1 and set(cells) <= every and left & set(cells):
                    places.append(place)
                    left -= set(cells)
            _mark(table, mark := next(letters), caveat, [*places, *left])
            if caveat == caveats.SYNTHETIC:  # the rest is from a user's own data
                table.banner = f"The numbers marked {mark} come from synthetic data."
    table.notes += [f"Not available: {line}." for line in not_available]
    return table


def _mark(table: Table, mark: str, caveat: str, places: Sequence[Cell]) -> None:
    table.footnotes[mark] = caveats.sentence(caveat)
    for place in places:
        place.marks.append(mark)
