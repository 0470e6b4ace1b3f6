"""The difference in accuracy between each two models, in each category of each set."""

from collections.abc import Iterable, Sequence

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import ALL, boards
from nlilab.evaluation.differences import (
    difference_cells,
    difference_row,
    difference_table,
    differences_laid_out,
    minus,
)
from nlilab.evaluation.winners import as_one_family, matches
from nlilab.outputs import Scoring
from nlilab.records import Plan
from nlilab.reporting.table import Cell, Section, Table


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    places = []
    for board in boards(scorings, by):
        categories = [category for category in board.categories(by) if category.by != ALL]
        places += [(match, category) for match in matches(board) for category in categories]
    tests = as_one_family({index: match.test(category.rows) for index, (match, category) in enumerate(places)})
    rows = [
        {**difference_row(match, category.rows, test), "by": category.by, "category": category.name}
        for (match, category), test in zip(places, tests.values(), strict=True)
    ]
    return difference_table(rows, ["by", "category"])


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = []
    for (*_, title, by), rows in tidy.groupby(["model", "other", "dataset", "title", "by"], sort=False):
        cells = [difference_cells(row["category"], row) for row in rows.to_dict("records")]
        heading = f"{minus(rows)} on {title}, by {by}: {rows['clear'].sum()} of {len(rows)} clear"
        sections.append(Section(Cell(heading), cells, folded=True))
    caption = "Differences in accuracy (points) by category, with paired 95% intervals."
    return differences_laid_out(caption, tidy, sections, "No set has both categories and two models to compare.")


ANALYSIS = Analysis(
    title="Paired differences by category",
    question="In which categories is one model really ahead of another?",
    caption="A difference is called clear only if its p-value, with Holm's correction for all the rows of this table, "
    "is 0.025 or less. In a category with one label, a lead can come from giving that answer more often everywhere.",
    group="evaluation",
    place=4,
    needs=("scorings",),
    settings=("by",),
    compute=compute,
    lacks="no set has both categories and two models to compare",
    text_columns=lambda _: ("title", "other", "by", "category"),
    layout=layout,
)
