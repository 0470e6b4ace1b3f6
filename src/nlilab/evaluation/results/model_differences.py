"""The difference in accuracy between each two models, on the same examples."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, boards
from nlilab.evaluation.model_tables import estimate
from nlilab.evaluation.winners import Lead, clear_leads
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, result

COLUMNS = [
    "model",
    "other",
    "dataset",
    "title",
    "examples",
    "value",
    "low",
    "high",
    "only_model",
    "only_other",
    "classes",
    "caveats",
    "clear",
]


def _rows(board: Board, leads: set[Lead]) -> Iterator[TidyRow]:
    for one, other in combinations(board.scorings, 2):
        right, theirs = board.right(one, other), board.right(other, one)
        yield {
            **board.about(one),
            **{"other": other.model, "examples": len(right), **board.lead(right, theirs)._asdict()},
            **{"only_model": (right & ~theirs).sum(), "only_other": (theirs & ~right).sum()},
            "classes": 2 if board.is_merged(one, other).all() else 3,
            "caveats": board.caveats(one, other, rows=board.all_rows),
            "clear": bool({Lead(board.name, one.model, other.model), Lead(board.name, other.model, one.model)} & leads),
        }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    every_board = boards(scorings)
    leads = clear_leads(every_board)
    return pd.DataFrame([row for board in every_board for row in _rows(board, leads)], columns=COLUMNS)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        counts = (f"{row[column]:,}" for column in ("only_model", "only_other"))
        return [Cell(row["title"]), result(estimate(row), row), *headings(*counts, "yes" if row["clear"] else "no")]

    pairs = tidy.groupby(["model", "other"], sort=False)
    sections = [
        Section(Cell(f"{model} minus {other}"), list(map(cells, rows.to_dict("records"))), folded=len(pairs) > 1)
        for (model, other), rows in pairs
    ]
    return Table(
        "Differences in accuracy (points), with paired 95% intervals.",
        headings("", "Difference", "Only the first\nis right", "Only the second\nis right", "Clear"),
        "lrrrr",
        sections or [Section(None, [[Cell("No set has two models to compare.")]])],
        long=len(tidy) > 40,
    )


ANALYSIS = Analysis(
    title="Paired differences",
    question="Is one model really ahead of another?",
    caption="Both models are scored on the same examples, so this is a sharper test than whether their own intervals "
    "overlap. Among many intervals, one in 20 misses by chance. So a difference is called clear only if it passes a "
    "test that allows for the number of comparisons.",
    group="evaluation",
    place=4,
    needs=("scorings",),
    compute=compute,
    text_columns=lambda _: ("title", "other"),
    layout=layout,
)
