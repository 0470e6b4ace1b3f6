"""Sentence lengths, and how much a hypothesis adds to its premise (Bowman et al., Table 2)."""

from collections.abc import Iterable

import pandas as pd

from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import Survey
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import MEAN_AND_SD, NO_VALUE, Cell, Table, by_dataset, headings, result


def compute(surveys: Iterable[Survey]) -> pd.DataFrame:
    return pd.concat(one.described(one.statistics) for one in surveys)


def finding(rows: pd.DataFrame) -> str:
    by_label = rows[rows["field"] == "hypothesis"]
    lengths = ", ".join(f"{row.length_mean:.1f} for {row.label}" for row in by_label.itertuples())
    return (
        f"Over the {by_label['examples'].sum():,} examples of {title(rows['dataset'].iloc[0])}, "
        f"a hypothesis's mean length in tokens is {lengths}."
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def moments(row: TidyRow, name: str) -> str:
        mean, sd = row[f"{name}_mean"], row[f"{name}_sd"]
        return NO_VALUE if pd.isna(mean) else f"{mean:.1f} ({NO_VALUE if pd.isna(sd) else f'{sd:.1f}'})"

    def cells(row: TidyRow) -> list[Cell]:
        label = "all labels" if row["label"] == "all" else row["label"]
        return [
            Cell(row["field"]),
            Cell(label),
            *(result(moments(row, name), row) for name in ("length", "unique")),
        ]

    return Table(
        "Lengths of the training sentences, in tokens. Unique counts the tokens of a hypothesis that are "
        "not in its premise (Bowman et al., Table 2).",
        headings("Field", "Label", f"Length\n{MEAN_AND_SD}", f"Unique\n{MEAN_AND_SD}"),
        "llrr",
        by_dataset(tidy, plan["datasets"], cells),
    )


ANALYSIS = Analysis(
    title="Text statistics",
    question="How long are the sentences, and does that depend on the label?",
    caption="If hypotheses of one label are longer, or repeat more of the premise, a model can guess the label from "
    "that alone.",
    group="artifacts",
    place=3,
    needs=("surveys",),
    compute=compute,
    finding=finding,
    layout=layout,
    rule="tidy_survey",
)
