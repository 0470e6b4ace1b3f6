"""Tables with a column for each model that was evaluated."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from nlilab.evaluation.boards import ALL
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NOT_AVAILABLE, Cell, Section, Table, headings, result, with_interval
from nlilab.wording import listed

FirstCells = Callable[[TidyRow], Sequence[str]]
"""From a tidy row to the texts that start its row of a table, before the models' columns."""
LONGEST_ON_A_PAGE = 40
"""In rows."""


def estimate(row: TidyRow) -> str:
    """A score with its interval, and beside it any score without the rows that were trained on."""
    return with_interval(row["value"], row["low"], row["high"], 1) + unseen_estimate(row)


def unseen_estimate(row: TidyRow) -> str:
    if not row.get("overlap"):
        return ""
    if pd.isna(row["unseen_value"]):
        return "; none unseen"
    return f"; unseen {with_interval(row['unseen_value'], row['unseen_low'], row['unseen_high'], 1)}"


def seed_count(rows: pd.DataFrame) -> str:
    """To follow the name of the model that these tidy rows are of. A seed may have failed on some set."""
    counts = sorted(set(rows["seeds"])) if "seeds" in rows else []
    return f" ({listed(map(str, counts), 'or')} seeds)" if max(counts, default=1) > 1 else ""


def seed_notes(tidy: pd.DataFrame) -> list[str]:
    """For under a table."""
    if "seeds" not in tidy:
        return []
    return ["A model with several seeds has their mean, and its intervals cover the choice of seeds too."]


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


def model_table(
    caption: str, first: Sequence[str], tidy: pd.DataFrame, plan: Plan, sections: Sequence[Section], *notes: str
) -> Table:
    """`first` are the headings before the models' names."""
    names = (model.replace("/", "/\n") + seed_count(tidy[tidy["model"] == model]) for model in plan["evaluated"])
    header = headings(*first, *names)
    align = "l" + "r" * (len(header) - 1)
    is_long = sum(len(section.rows) for section in sections) > LONGEST_ON_A_PAGE
    return Table(caption, header, align, list(sections), [*notes, *seed_notes(tidy)], long=is_long)
