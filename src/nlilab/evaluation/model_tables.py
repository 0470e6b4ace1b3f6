"""Tables with a column for each model that was evaluated."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from nlilab.evaluation.boards import ALL
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NOT_AVAILABLE, Cell, Section, Table, headings, result, with_interval

FirstCells = Callable[[TidyRow], Sequence[str]]
"""From a tidy row to the texts that start its row of a table, before the models' columns."""
LONGEST_ON_A_PAGE = 40
"""In rows."""


def estimate(row: TidyRow) -> str:
    return with_interval(row["value"], row["low"], row["high"], 1)


def by_model(
    tidy: pd.DataFrame, key: str, plan: Plan, first_cells: FirstCells, text: Callable[[TidyRow], str] = estimate
) -> list[list[Cell]]:
    """A row for each value of the column `key`. `text` gives each model's cell."""
    table_rows = []
    for _, part in tidy.groupby(key, sort=False):
        rows = part.to_dict("records")
        cells = {row["model"]: result(text(row), row) for row in rows}
        model_cells = [cells.get(model) or Cell(NOT_AVAILABLE) for model in plan["evaluated"]]
        # A model with two labels doesn't make the set one of two classes.
        with_most_classes = max(rows, key=lambda row: row.get("classes", 0))
        table_rows.append([*headings(*first_cells(with_most_classes)), *model_cells])
    return table_rows


def category_sections(tidy: pd.DataFrame, plan: Plan, more_cells: FirstCells, about: str = "") -> Iterator[Section]:
    """A section for each set and each column that it is grouped by. `more_cells` follow a category's name."""
    for (_, by), part in tidy[tidy["by"] != ALL].groupby(["dataset", "by"], sort=False):
        rows = by_model(part, "category", plan, lambda row: [row["category"], *more_cells(row)])
        yield Section(Cell(f"{part['title'].iloc[0]}, by {by}{about}"), rows, folded=True)


def message_section(text: str) -> Section:
    """What a table shows in place of rows that it doesn't have."""
    return Section(None, [[Cell(text)]])


def model_table(caption: str, first: Sequence[str], plan: Plan, sections: Sequence[Section], *notes: str) -> Table:
    """`first` are the headings before the models' names."""
    header = headings(*first, *(model.replace("/", "/\n") for model in plan["evaluated"]))
    align = "l" + "r" * (len(header) - 1)
    is_long = sum(len(section.rows) for section in sections) > LONGEST_ON_A_PAGE
    return Table(caption, header, align, list(sections), list(notes), long=is_long)
