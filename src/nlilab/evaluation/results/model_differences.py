"""The difference in accuracy between each two models, on the same examples."""

from collections.abc import Iterable

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import boards
from nlilab.evaluation.differences import (
    difference_cells,
    difference_row,
    difference_table,
    differences_laid_out,
    minus,
)
from nlilab.evaluation.winners import tests_on_whole_sets
from nlilab.outputs import Scoring
from nlilab.records import Plan
from nlilab.reporting.table import Cell, Section, Table


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    tests = tests_on_whole_sets(boards(scorings))
    return difference_table(difference_row(match, match.board.all_rows, test) for match, test in tests.items())


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    comparisons = tidy.groupby(["model", "other"], sort=False)
    sections = []
    for _, rows in comparisons:
        cells = [difference_cells(row["title"], row) for row in rows.to_dict("records")]
        sections.append(Section(Cell(minus(rows)), cells, folded=len(comparisons) > 1))
    caption = "Differences in accuracy (points), with paired 95% intervals."
    return differences_laid_out(caption, tidy, sections, "No set has two models to compare.")


ANALYSIS = Analysis(
    title="Paired differences",
    question="Is one model really ahead of another?",
    caption="Both models are scored on the same examples, so this is a sharper test than whether their own intervals "
    "overlap. Among many intervals, one in 20 misses by chance. So a difference is called clear only if its p-value, "
    "with Holm's correction for all the rows of this table, is 0.025 or less.",
    group="evaluation",
    place=4,
    needs=("scorings",),
    compute=compute,
    text_columns=lambda _: ("title", "other"),
    layout=layout,
)
