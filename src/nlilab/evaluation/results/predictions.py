"""Every prediction of every evaluated model, and each model's most confident mistakes."""

from collections.abc import Iterable

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, boards
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, number, result
from nlilab.storage import PROBABILITY

_FIRST = ["model", "dataset", "id", "label", "predicted", "right", "confidence"]
_LAST = ["cut", "title", "caveats", "premise", "hypothesis"]
"""After the probabilities. The sets' own columns follow."""
_FOR_A_MODEL, _FOR_A_SET = 5, 10
"""How many of a set's examples the report quotes. It is sent to others, and a test set may be hidden from them."""


def _apart_from_ours(column: str) -> str:
    if "caveats" in column:  # any such column would be read as nlilab's
        return f"its {column.replace('caveats', 'Caveats')}"
    return f"its {column}" if column in (*_FIRST, *_LAST) or column.startswith(PROBABILITY) else column


def _table(board: Board, one: Scoring) -> pd.DataFrame:
    examples = pd.DataFrame(board.examples, columns=["id", "label", "premise", "hypothesis"])
    notes = [*one.record["caveats"], *Kind.SYNTHETIC.among(board.record["caveats"])]
    table = examples.join(one.predictions.drop(columns="row")).assign(
        **board.about(one),
        right=board.right(one),
        confidence=board.probability(one, one.predictions["predicted"]),
        caveats=caveats.join(notes),
    )
    own = pd.DataFrame(
        {name: "; ".join(value) if isinstance(value, list) else value for name, value in example["columns"].items()}
        for example in board.examples
    )
    return table.join(own.rename(columns=_apart_from_ours))


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    table = pd.concat([_table(board, one) for board in boards(scorings) for one in board.scorings], ignore_index=True)
    probabilities = [column for column in table if column.startswith(PROBABILITY)]
    ours = [*_FIRST, *probabilities, *_LAST]
    return table[ours].join(table.drop(columns=ours).fillna(""))


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        texts = (row["title"], row["premise"], row["hypothesis"], row["label"], row["predicted"])
        return [*headings(*texts), result(number(row["confidence"], 3), row)]

    sections = []
    each = max(1, min(_FOR_A_MODEL, _FOR_A_SET // tidy["model"].nunique()))
    for model, rows in tidy.groupby("model", sort=False):
        wrong = rows[~rows["right"]].sort_values("confidence", ascending=False, kind="stable")
        shown = wrong.drop_duplicates(["dataset", "premise"]).groupby("dataset").head(each)
        lines = [
            cells(row)
            for name in rows["dataset"].unique()
            for row in shown[shown["dataset"] == name].to_dict("records")
        ]
        title = Cell(f"{model}: {len(shown):,} of its {len(wrong):,} mistakes")
        sections.append(Section(title, lines or [[Cell("It made none.")]], folded=True))
    return Table(
        "A few of each model's mistakes on each set, the most confident first, and one for each premise.",
        headings("Set", "Premise", "Hypothesis", "Label", "Predicted", "Confidence"),
        "lppllr",
        sections,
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
    text_columns=lambda tidy: tidy.columns[tidy.columns.get_loc("title") :],
    layout=layout,
)
