"""What the tables and the findings of an audit share."""

from collections.abc import Callable, Iterable

import pandas as pd

from nlilab.data.releases.catalogue import title
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NOT_AVAILABLE, Cell, Section, result, with_interval


def name_in(rows: pd.DataFrame) -> str:
    """Of the data set that these tidy rows are about."""
    return title(rows["dataset"].iloc[0])


def percentage(share: float) -> str:
    """One that is not zero never looks like it."""
    return "under 0.1%" if 0 < share < 0.05 else f"{share:.1f}%"


def estimate(row: TidyRow, digits: int = 1) -> Cell:
    return result(with_interval(row["value"], row["low"], row["high"], digits), row)


def stacked(pairs: Iterable[tuple[pd.DataFrame, pd.DataFrame]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """From each data set's tidy table and extra table to those of all of them."""
    tidy_tables, extra_tables = zip(*pairs, strict=True)
    return pd.concat(tidy_tables), pd.concat(extra_tables)


def sections(
    tidy: pd.DataFrame, plan: Plan, cells: Callable[[TidyRow], list[Cell]], most: int | None = None, empty: str = ""
) -> list[Section]:
    """One for each data set, with its first rows. `empty` is what one without any says."""
    made = []
    for name in plan["datasets"]:
        all_rows = tidy[tidy["dataset"] == name]
        shown = [cells(row) for row in all_rows.iloc[:most].to_dict("records")]
        heading = title(name)
        if len(shown) < len(all_rows):
            heading += f": the first {len(shown)} of {len(all_rows):,}"
        if not shown:
            is_absent = any(line.startswith(f"{title(name)}:") for line in plan["not_available"])
            shown = [[Cell(empty if empty and not is_absent else NOT_AVAILABLE)]]
        made.append(Section(Cell(heading), shown))
    return made
