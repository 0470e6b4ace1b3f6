"""Tables with a column for each model that was evaluated."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NOT_AVAILABLE, Cell, Section, Table, headings, result, with_interval

Lead = Callable[[TidyRow], Sequence[str]]


def estimate(row: TidyRow) -> str:
    return with_interval(row["value"], row["low"], row["high"], 1)


def by_model(
    tidy: pd.DataFrame, key: str | list[str], plan: Plan, lead: Lead, text: Callable[[TidyRow], str] = estimate
) -> list[list[Cell]]:
    """A row for each value of `key`. `lead` gives its first cells, and `text` each model's."""
    rows = []
    for _, part in tidy.groupby(key, sort=False):
        records = part.to_dict("records")
        cells = {row["model"]: result(text(row), row) for row in records}
        first = max(records, key=lambda row: row.get("classes", 0))
        rows.append(
            [*headings(*lead(first)), *(cells.get(model) or Cell(NOT_AVAILABLE) for model in plan["evaluated"])]
        )
    return rows


def category_sections(tidy: pd.DataFrame, plan: Plan, lead: Lead, about: str = "") -> Iterator[Section]:
    """One for each set and column that it is grouped by."""
    for (_, by), part in tidy[tidy["by"] != "all"].groupby(["dataset", "by"], sort=False):
        rows = by_model(part, "category", plan, lambda row: [row["category"], *lead(row)])
        yield Section(Cell(f"{part['title'].iloc[0]}, by {by}{about}"), rows, folded=True)


def model_table(caption: str, first: Sequence[str], plan: Plan, sections: Sequence[Section], *notes: str) -> Table:
    header = headings(*first, *(model.replace("/", "/\n") for model in plan["evaluated"]))
    long = sum(len(section.rows) for section in sections) > 40
    return Table(caption, header, "l" + "r" * (len(header) - 1), list(sections), list(notes), long=long)
