"""The difference in accuracy between each two models, on the same examples."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, boards
from nlilab.evaluation.model_tables import LONGEST_ON_A_PAGE, estimate, message_section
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
    for first, second in combinations(board.scorings, 2):
        first_is_right = board.right(first, second)
        second_is_right = board.right(second, first)
        first_leads = Lead(board.name, ahead=first.model, behind=second.model) in leads
        second_leads = Lead(board.name, ahead=second.model, behind=first.model) in leads
        yield {
            **board.about(first),
            "other": second.model,
            "examples": len(board.examples),
            **board.lead(first_is_right, second_is_right)._asdict(),
            "only_model": (first_is_right & ~second_is_right).sum(),
            "only_other": (second_is_right & ~first_is_right).sum(),
            "classes": 2 if board.is_merged(first, second).all() else 3,
            "caveats": board.caveats(first, second, rows=board.all_rows),
            "clear": first_leads or second_leads,
        }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    every_board = boards(scorings)
    leads = clear_leads(every_board)
    return pd.DataFrame([row for board in every_board for row in _rows(board, leads)], columns=COLUMNS)


def _cells(row: TidyRow) -> list[Cell]:
    return [
        Cell(row["title"]),
        result(estimate(row), row),
        Cell(f"{row['only_model']:,}"),
        Cell(f"{row['only_other']:,}"),
        Cell("yes" if row["clear"] else "no"),
    ]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    comparisons = tidy.groupby(["model", "other"], sort=False)
    sections = []
    for (model, other), rows in comparisons:
        cells = [_cells(row) for row in rows.to_dict("records")]
        sections.append(Section(Cell(f"{model} minus {other}"), cells, folded=len(comparisons) > 1))
    return Table(
        "Differences in accuracy (points), with paired 95% intervals.",
        headings("", "Difference", "Only the first\nis right", "Only the second\nis right", "Clear"),
        "lrrrr",
        sections or [message_section("No set has two models to compare.")],
        long=len(tidy) > LONGEST_ON_A_PAGE,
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
