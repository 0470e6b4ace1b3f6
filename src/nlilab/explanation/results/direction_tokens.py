"""Which tokens lie furthest along the first learned direction."""

from collections.abc import Iterable

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.explanation.effect_tables import described
from nlilab.measurements import Measurements
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import TOKENS, model_title, pairs_title
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings, result


def compute(lit_tokens: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(described(run.rows, run) for run in lit_tokens)


def _number(row: TidyRow, column: str, form: str) -> Cell:
    text = NO_VALUE if pd.isna(row[column]) else format(row[column], form)
    return result(text, row)


def _cells(row: TidyRow) -> list[Cell]:
    return [
        Cell(TOKENS[row["tokens"]]),
        Cell(row["word"] or "(all)"),
        _number(row, "count", ",.0f"),
        _number(row, "original", "+z.2f"),
        _number(row, "edited", "+z.2f"),
    ]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = []
    for (model, pairs, block), rows in tidy.groupby(["model", "pairs", "block"], sort=False):
        title = f"{model_title(model)}, {pairs_title(pairs, capital=False)}: the input of block {block}"
        sections.append(Section(Cell(title), [_cells(row) for row in rows.to_dict("records")]))
    return Table(
        "How far tokens lie along the first learned direction, in held-out inputs.",
        headings("Kind of token", "Token", "Count", "In original\ninputs", "In edited\ninputs"),
        "llrrr",
        sections,
        ["Zero is the mean over the tokens of original inputs. A direction is shown here even if it failed its tests."],
    )


ANALYSIS = Analysis(
    title="What lights a direction up",
    question="Which tokens lie furthest along the learned direction?",
    caption="For each block that got all the tests: each kind of token, and then the tokens that lie furthest along "
    "its first direction in edited inputs.",
    group="whole_model",
    place=9,
    needs=("lit_tokens",),
    compute=compute,
    layout=layout,
)
