"""The test rows that a model was trained on, and its accuracy without them."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, Model, boards
from nlilab.evaluation.model_tables import message_section
from nlilab.evaluation.score_notes import NOTE_COLUMNS, over_seeds
from nlilab.findings import Finding, Severity
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, result, with_interval
from nlilab.wording import counted, first_few

COLUMNS = [
    "model",
    "dataset",
    "title",
    "examples",
    "value",
    "low",
    "high",
    *NOTE_COLUMNS,
    "in_prompt",
    "ids",
    "caveats",
]
_DESCRIBED = 3
"""The most models and sets that the finding describes."""


def _row(board: Board, model: Model) -> TidyRow:
    ids = [board.examples[row]["id"] for row in np.flatnonzero(model.trained_on)]
    return {
        **board.about(model),
        "examples": len(board.examples),
        **board.accuracy_columns(model, board.right_by_seed(model), board.all_rows),
        "in_prompt": int(np.any([seed.in_prompt for seed in model.seeds], axis=0).sum()),
        "ids": first_few(ids),
        "caveats": board.caveats(*model.seeds, rows=board.all_rows),
    }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    rows = [_row(board, model) for board in boards(scorings) for model in board.models if model.trained_on.any()]
    return pd.DataFrame(rows, columns=COLUMNS)


def _sentences(row: TidyRow) -> str:
    share = f"{row['overlap']:,} of the {counted(row['examples'], 'scored row')} of {row['title']}"
    ids = f"{'id' if row['overlap'] == 1 else 'ids'} {row['ids']}"
    if row["in_prompt"] == row["overlap"]:
        text = f"The model {row['model']} has {share} among its prompt's examples ({ids})."
    else:
        text = f"The model {row['model']} was trained on {share} ({ids})."
    score = f"{row['value']:.1f}%{over_seeds(row)}"
    if row["overlap"] == row["examples"]:
        return f"{text} So its score there, {score}, is no test of it."
    others = counted(row["examples"] - row["overlap"], "other row")
    return f"{text} It scores {score}, and {row['unseen_value']:.1f}% on the {others}."


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    if tidy.empty:
        return
    worst_first = tidy.loc[(tidy["overlap"] / tidy["examples"]).sort_values(ascending=False, kind="stable").index]
    sentences = [_sentences(row) for row in worst_first.head(_DESCRIBED).to_dict("records")]
    if len(tidy) > _DESCRIBED:
        sentences.append(f"The table trained_on_rows has {counted(len(tidy) - _DESCRIBED, 'more such score')}.")
    yield Finding.from_rows(
        " ".join(sentences),
        worst_first,
        measure="test rows that were trained on",
        column="overlap",
        statistic="first",
        severity=Severity.WARNING,
        advice="Report the score without them. The column trained_on of the table predictions marks each of them.",
    )


def _cells(row: TidyRow) -> list[Cell]:
    return [
        *headings(row["title"], f"{row['overlap']:,} of {row['examples']:,}"),
        result(with_interval(row["value"], row["low"], row["high"], 1), row),
        result(with_interval(row["unseen_value"], row["unseen_low"], row["unseen_high"], 1), row),
        Cell(row["ids"]),
    ]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = [
        Section(Cell(model), [_cells(row) for row in rows.to_dict("records")])
        for model, rows in tidy.groupby("model", sort=False)
    ]
    return Table(
        "Accuracy (%) with and without the rows that a model was trained on, with 95% intervals.",
        headings("", "Trained on", "All rows", "Unseen rows", "Ids"),
        "lrrrp",
        sections or [message_section("No model is known to have been trained on a test row.")],
    )


ANALYSIS = Analysis(
    title="Test rows that were trained on",
    question="Was a model trained on rows of a test set, and what does it score without them?",
    caption="A row counts if its premise and its hypothesis are those of a training row or of an example in the "
    "prompt, whatever its label, letter case and spacing. nlilab knows only its own trainings' rows.",
    group="evaluation",
    place=0,
    needs=("scorings",),
    compute=compute,
    findings=findings,
    lacks="no model is known to have been trained on a test row",
    text_columns=lambda _: ("title", "ids"),
    layout=layout,
)
