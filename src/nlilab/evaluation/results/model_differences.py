"""The difference in accuracy between each two models, on the same examples."""

from collections.abc import Iterable
from functools import partial
from itertools import combinations, product

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, Model, boards
from nlilab.evaluation.model_tables import LONGEST_ON_A_PAGE, estimate, message_section, seed_count, seed_notes
from nlilab.evaluation.score_notes import UNSEEN, count_in_words, has_overlap, mean_count, unseen_columns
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
_SEEDS = ["seeds", "other_seeds"]


def _row(board: Board, first: Model, second: Model, leads: set[Lead]) -> TidyRow:
    """With several seeds, a count is the mean over every pairing of one model's seed with one of the other's."""
    first_is_right = board.right_by_seed(first, second)
    second_is_right = board.right_by_seed(second, first)
    pairings = list(product(first_is_right, second_is_right))
    first_leads = Lead(board.name, ahead=first.name, behind=second.name) in leads
    second_leads = Lead(board.name, ahead=second.name, behind=first.name) in leads
    lead_on = partial(board.lead, first, second)
    lead = lead_on(board.all_rows)
    return {
        **board.about(first),
        "other": second.name,
        "other_seeds": len(second.seeds),
        "examples": len(board.examples),
        **lead._asdict(),
        **unseen_columns(lead, board.all_rows, first.trained_on | second.trained_on, lead_on),
        "only_model": mean_count([(right & ~other).sum() for right, other in pairings]),
        "only_other": mean_count([(other & ~right).sum() for right, other in pairings]),
        "classes": 2 if board.is_merged(*first.seeds, *second.seeds).all() else 3,
        "caveats": board.caveats(*first.seeds, *second.seeds, rows=board.all_rows),
        "clear": first_leads or second_leads,
    }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    every_board = boards(scorings)
    leads = clear_leads(every_board)
    rows = [_row(board, *models, leads) for board in every_board for models in combinations(board.models, 2)]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *UNSEEN, *_SEEDS])
    if not table[_SEEDS].gt(1).any(axis=None):
        table = table.drop(columns=_SEEDS)
    return table if has_overlap(table) else table.drop(columns=UNSEEN)


def _clear(row: TidyRow) -> str:
    if not row["clear"]:
        return "no"
    return "yes, unseen" if row.get("overlap") else "yes"


def _cells(row: TidyRow) -> list[Cell]:
    return [
        Cell(row["title"]),
        result(estimate(row), row),
        Cell(count_in_words(row["only_model"])),
        Cell(count_in_words(row["only_other"])),
        Cell(_clear(row)),
    ]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    comparisons = tidy.groupby(["model", "other"], sort=False)
    sections = []
    for (model, other), rows in comparisons:
        cells = [_cells(row) for row in rows.to_dict("records")]
        others_seeds = seed_count(rows.assign(seeds=rows.get("other_seeds", 1)))
        title = Cell(f"{model}{seed_count(rows)} minus {other}{others_seeds}")
        sections.append(Section(title, cells, folded=len(comparisons) > 1))
    return Table(
        "Differences in accuracy (points), with paired 95% intervals.",
        headings("", "Difference", "Only the first\nis right", "Only the second\nis right", "Clear"),
        "lrrrr",
        sections or [message_section("No set has two models to compare.")],
        seed_notes(tidy),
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
