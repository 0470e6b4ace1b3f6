"""Every prediction of every evaluated model, and each model's most confident mistakes."""

from collections.abc import Iterable, Sequence
from textwrap import shorten

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.errors import InputError
from nlilab.evaluation.boards import Board
from nlilab.examples import EvaluationExample
from nlilab.models.prompts import WORDINGS
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, number, result
from nlilab.storage import IN_WORDING, NO_ANSWER, PROBABILITY, REPLY, SCORE, TRAINED_ON

_FIRST = ["model", "dataset", "id", "label", "predicted", "right", "confidence"]
_LAST = ["cut", "title", "caveats", "premise", "hypothesis"]
"""After the probabilities. The sets' own columns follow."""
_OPTIONAL = [SCORE, NO_ANSWER, REPLY, *(IN_WORDING + name for name in WORDINGS)]
"""Only some models have these."""
# How many of a set's examples the report quotes. It is sent to others, and a test set may be hidden from them.
_QUOTED_FOR_A_MODEL = 5
_QUOTED_IN_ALL = 10
_QUOTED_CHARACTERS = 40
"""Of a reply that gave no answer."""


def _apart_from_ours(column: str, optional: Sequence[str]) -> str:
    """A name for one of a set's own columns that can't be taken for one of this table's."""
    if "caveats" in column:  # any such column would be read as nlilab's
        return f"its {column.replace('caveats', 'Caveats')}"
    if column in (*_FIRST, *optional, *_LAST) or column.startswith(PROBABILITY):
        return f"its {column}"
    return column


def _own_columns(example: EvaluationExample) -> dict[str, str]:
    return {name: "; ".join(value) if isinstance(value, list) else value for name, value in example["columns"].items()}


def _table(scoring: Scoring, optional: Sequence[str]) -> pd.DataFrame:
    board = Board([scoring])
    notes = [*scoring.record["caveats"], *scoring.no_answer_caveats(), *Kind.SYNTHETIC.among(board.record["caveats"])]
    examples = pd.DataFrame(board.examples, columns=["id", "label", "premise", "hypothesis"])
    table = examples.join(scoring.predictions.drop(columns="row")).assign(
        **board.about(scoring),
        right=None if scoring.has_only_scores else board.right(scoring),
        confidence=board.probability(scoring, scoring.predictions["predicted"]),
        caveats=caveats.join(notes),
    )
    table = table.drop(columns=TRAINED_ON, errors="ignore")
    if TRAINED_ON in optional:
        table[TRAINED_ON] = scoring.trained_on
    own_columns = pd.DataFrame(map(_own_columns, board.examples))
    return table.join(own_columns.rename(columns=lambda column: _apart_from_ours(column, optional)))


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    present = [scoring for scoring in scorings if len(scoring.predictions)]
    if not present:
        raise InputError("every model failed, so there is nothing to compare")
    optional = [column for column in _OPTIONAL if any(column in scoring.predictions for scoring in present)]
    if any(scoring.trained_on.any() for scoring in present):
        optional.append(TRAINED_ON)
    table = pd.concat([_table(scoring, optional) for scoring in present], ignore_index=True)
    probabilities = [column for column in table if column.startswith(PROBABILITY)]
    ours = [*_FIRST, *probabilities, *optional, *_LAST]
    return table[ours].join(table.drop(columns=ours).fillna(""))


def text_columns(tidy: pd.DataFrame) -> pd.Index:
    """The title and all that follow it, which include the sets' own columns."""
    return tidy.columns[tidy.columns.get_loc("title") :]


def _cells(row: TidyRow) -> list[Cell]:
    predicted = row["predicted"] or "no answer"
    if not row["predicted"] and row.get(REPLY):
        predicted += f': "{shorten(row[REPLY], _QUOTED_CHARACTERS)}"'
    texts = headings(row["title"], row["premise"], row["hypothesis"], row["label"], predicted)
    return [*texts, result(number(row["confidence"], 3), row)]


def _mistakes(model: str, predictions: pd.DataFrame, from_each_set: int) -> Section:
    if predictions["right"].isna().all():
        return Section(Cell(model), [[Cell("It gives only scores, which are neither right nor wrong.")]], folded=True)
    wrong = predictions[predictions["right"].eq(False)].sort_values("confidence", ascending=False, kind="stable")
    shown = wrong.drop_duplicates(["dataset", "premise"]).groupby("dataset").head(from_each_set)
    rows = []
    for dataset in predictions["dataset"].unique():
        rows += [_cells(row) for row in shown[shown["dataset"] == dataset].to_dict("records")]
    title = Cell(f"{model}: {len(shown):,} of its {len(wrong):,} mistakes")
    return Section(title, rows or [[Cell("It made none.")]], folded=True)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    models = tidy.groupby("model", sort=False)
    from_each_set = max(1, min(_QUOTED_FOR_A_MODEL, _QUOTED_IN_ALL // len(models)))
    return Table(
        "A few of each model's mistakes on each set, the most confident first, and one for each premise.",
        headings("Set", "Premise", "Hypothesis", "Label", "Predicted", "Confidence"),
        "lppllr",
        [_mistakes(model, predictions, from_each_set) for model, predictions in models],
        long=True,
    )


ANALYSIS = Analysis(
    title="Confident mistakes",
    question="What did each model predict for each example, and where was it confidently wrong?",
    caption="A confident mistake often shows a shortcut that the model relies on, or a wrong label in the set.",
    group="evaluation",
    place=7,
    needs=("scorings",),
    compute=compute,
    text_columns=text_columns,
    layout=layout,
)
