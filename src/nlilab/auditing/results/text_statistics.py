"""Sentence lengths, and how much a hypothesis adds to its premise (Bowman et al., Table 2)."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing.result_parts import name_in
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Survey
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import MEAN_AND_SD, NO_VALUE, Cell, Table, by_dataset, headings, number, result


def compute(surveys: Iterable[Survey]) -> pd.DataFrame:
    return pd.concat(survey.described(survey.statistics) for survey in surveys)


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    by_label = rows[rows["field"] == "hypothesis"]
    lengths = ", ".join(f"{row.length_mean:.1f} for {row.label}" for row in by_label.itertuples())
    text = (
        f"Over the {by_label['examples'].sum():,} examples of {name_in(rows)}, "
        f"a hypothesis's mean length in tokens is {lengths}."
    )
    measure = f"mean length of the {by_label['label'].iloc[0]} hypotheses (tokens)"
    yield Finding.from_rows(text, by_label, measure=measure, column="length_mean", statistic="first")


def _mean_and_sd(row: TidyRow, name: str) -> str:
    mean = row[f"{name}_mean"]
    return NO_VALUE if pd.isna(mean) else f"{number(mean, 1)} ({number(row[f'{name}_sd'], 1)})"


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        label = "all labels" if row["label"] == "all" else row["label"]
        return [
            Cell(row["field"]),
            Cell(label),
            *(result(_mean_and_sd(row, name), row) for name in ("length", "unique")),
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
    findings=findings,
    layout=layout,
)
