"""What the tables of an audit share."""

from collections.abc import Callable

import pandas as pd

from nlilab.data.releases.catalogue import title
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import NOT_AVAILABLE, Cell, Section, headings, result, with_interval

SHOWN = 10
MOST_LISTED = 20_000
"""Of a table that has a line for each row of a data set, on the page of rows and in a workbook. Its .tsv has all."""


def name_in(rows: pd.DataFrame) -> str:
    """Of the data set that these tidy rows are about."""
    return title(rows["dataset"].iloc[0])


def percentage(share: float) -> str:
    """One that is not zero never looks like it."""
    return "under 0.1%" if 0 < share < 0.05 else f"{share:.1f}%"


def estimate(row: TidyRow, digits: int = 1) -> Cell:
    return result(with_interval(row["value"], row["low"], row["high"], digits), row)


def sections(
    tidy: pd.DataFrame, plan: Plan, cells: Callable[[TidyRow], list[Cell]], most: int | None = None, empty: str = ""
) -> list[Section]:
    """One for each data set, with its first rows. `empty` is what one without any says."""
    made = []
    for name in plan["datasets"]:
        own, lacking = (
            tidy[tidy["dataset"] == name],
            any(line.startswith(f"{title(name)}:") for line in plan["not_available"]),
        )
        rows = [cells(row) for row in own.iloc[:most].to_dict("records")]
        heading = title(name) + f": the first {len(rows)} of {len(own):,}" * (len(rows) < len(own))
        made.append(Section(Cell(heading), rows or [[Cell(empty if empty and not lacking else NOT_AVAILABLE)]]))
    return made


def first_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Of several data sets, as many of each."""
    if "dataset" in table and len(table) > MOST_LISTED:
        return table.groupby("dataset").head(MOST_LISTED // table["dataset"].nunique())
    return table.head(MOST_LISTED)


def cut(text: str, longest: int = 200) -> str:
    return text if len(text) <= longest else text[:longest] + "\N{HORIZONTAL ELLIPSIS}"


def text_cell(row: TidyRow) -> Cell:
    return Cell(" / ".join(cut(row[role]) for role in ("premise", "hypothesis") if row[role]))


def text_heading(tidy: pd.DataFrame) -> list[Cell]:
    return headings(" / ".join(filter(None, texts_of(tidy)[:2])).capitalize())
