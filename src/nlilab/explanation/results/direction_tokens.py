"""Which tokens lie furthest along the first learned direction."""

from collections.abc import Iterable

import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.explanation.effect_tables import described
from nlilab.measurements import Measurements
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import TOKENS, model_title, pairs_title
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings


def compute(lit: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(described(one.rows, one) for one in lit)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        forms = {"count": ",.0f", "original": "+z.2f", "edited": "+z.2f"}
        numbers = [NO_VALUE if pd.isna(row[name]) else format(row[name], form) for name, form in forms.items()]
        notes = caveats.split([row["caveats"]])
        return [*headings(TOKENS[row["tokens"]], row["word"] or "(all)"), *(Cell(text, notes) for text in numbers)]

    sections = [
        Section(
            Cell(f"{model_title(model)}, {pairs_title(pairs, capital=False)}: the input of block {block}"),
            list(map(cells, rows.to_dict("records"))),
        )
        for (model, pairs, block), rows in tidy.groupby(["model", "pairs", "block"], sort=False)
    ]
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
    rule="tidy_whole_model",
)
