"""Accuracy on the negated examples of each negation set, and on all of them together."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, Model, boards
from nlilab.evaluation.model_tables import by_model, message_section, model_table
from nlilab.evaluation.negation_pool import POOLED, negated_boards, negated_parts, pooled_board
from nlilab.evaluation.score_notes import NOTE_COLUMNS, over_seeds, without_trained_rows, without_unused_notes
from nlilab.findings import Finding
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Section, Table, number
from nlilab.wording import listed

_CLASSES = ["two_labels", "two_class_value"]
COLUMNS = ["model", "dataset", "title", "examples", "value", "low", "high", "majority", *_CLASSES, "caveats"]
_NAMED = 4
"""The most models that the finding gives a score for."""


def _row(board: Board, model: Model, title: str) -> TidyRow:
    rows = board.all_rows
    return {
        **board.about(model),
        "title": title,
        "examples": len(rows),
        **board.accuracy_columns(model, board.right_by_seed(model), rows),
        "majority": 100 * board.baseline(model.seeds[0], rows).mean(),
        "two_labels": board.has_two_labels(model.seeds[0]),
        "two_class_value": board.two_class_accuracy(model),
        "caveats": board.caveats(*model.seeds, rows=rows),
    }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    parts = negated_parts(boards(scorings))
    rows = []
    if pool := pooled_board(parts):
        rows += [_row(pool, model, "Negated examples, pooled") for model in pool.models]
    for part, board in zip(parts, negated_boards(parts), strict=True):
        rows += [_row(board, model, part.board.title) for model in board.models]
    return without_unused_notes(pd.DataFrame(rows, columns=[*COLUMNS, *NOTE_COLUMNS]))


def _score(row: TidyRow) -> str:
    classes = ""
    if row["two_labels"]:
        classes = " with two classes"
    elif not np.isnan(row["two_class_value"]):
        classes = f" ({row['two_class_value']:.1f}% with two classes)"
    return f"{row['model']} gets {row['value']:.1f}%{over_seeds(row)}{classes}{without_trained_rows(row)}"


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    pooled = tidy[tidy["dataset"] == POOLED]
    if pooled.empty:
        return
    like_with_like = "two_class_value" if pooled["two_class_value"].notna().any() else "value"
    pooled = pooled.sort_values(like_with_like, ascending=False, kind="stable")
    titles = listed(tidy.loc[tidy["dataset"] != POOLED, "title"].unique())
    named = pooled if len(pooled) <= _NAMED else pooled.iloc[[0, -1]]
    extremes = "" if len(pooled) <= _NAMED else "at the extremes, "
    scores = listed(map(_score, named.to_dict("records")))
    text = f"On the {pooled['examples'].iloc[0]:,} distinct negated examples of {titles} together, {extremes}{scores}."
    yield Finding.from_rows(
        text, pooled, measure="accuracy (%)", column="value", statistic="first", interval=("low", "high")
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    majority = tidy.groupby("dataset")["majority"].min()  # a model with two labels has a higher one
    rows = by_model(
        tidy, "dataset", plan, lambda row: [row["title"], f"{row['examples']:,}", number(majority[row["dataset"]], 1)]
    )
    section = Section(None, rows) if rows else message_section("None of the sets is a negation set.")
    caption = "Accuracy (%) on negated examples, with 95% intervals."
    return model_table(caption, ["", "Examples", "Commonest\nlabel"], tidy, plan, [section])


ANALYSIS = Analysis(
    title="Accuracy on negated examples",
    question="How accurate is each model on the examples that have a negation, over all the negation sets?",
    caption="A negation set can hold many examples without negation, which flatter a model. These scores leave them "
    "out. The pooled score counts each distinct example once, so a large set weighs more than a small one.",
    group="evaluation",
    place=3,
    needs=("scorings",),
    compute=compute,
    findings=findings,
    lacks="none of the sets is a negation set",
    text_columns=lambda _: ("title",),
    layout=layout,
)
