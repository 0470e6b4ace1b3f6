"""How often a cheap model gets the label from a part of the input that should not be enough."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab.auditing.baselines import baselines
from nlilab.auditing.result_parts import estimate, name_in, sections
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import Cell, Table, headings, number
from nlilab.stats.intervals import FEWEST

_ADVICE = {
    "hypothesis": "Report this baseline beside any score on the set, or filter it with nlilab filter.",
    "premise": "Collect every label for each {premise}, or balance them.",
    "overlap": "Add rows in which overlap and length point the wrong way, or filter the set.",
    "length": "Check whether the labels' texts came from different sources.",
}


def _baselines(audit: Audit) -> pd.DataFrame:
    table = baselines(audit.measured)
    sizes = audit.measured["group"].value_counts()
    title = audit.record["data"]["title"]
    tied = "Rows form a group if they share a text, an id or a named group."
    if len(sizes) < FEWEST:
        wording = f"{title} has only {len(sizes)} of the {FEWEST} groups that an interval or a verdict needs. {tied}"
        return audit.described(table, Kind.TOO_FEW.says(wording))
    if sizes.max() > sizes.sum() / 2:
        # The model for that group is fitted on the few other rows, so a lead that it misses may well be there.
        table.loc[~table["significant"], ["low", "high"]] = np.nan
        wording = f"{sizes.max():,} of the {sizes.sum():,} rows of {title} are one group, so a shortcut can be missed."
        return audit.described(table, Kind.TOO_FEW.says(f"{wording} {tied}"))
    return audit.described(table)


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_baselines, audits))


def _seen(inputs: str, rows: pd.DataFrame) -> str:
    texts = texts_of(rows)
    named = {"overlap": "word overlap and length", "length": "the text's length"}
    return named.get(inputs) or f"the {getattr(texts, inputs)}"


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    majority = rows["value"].iloc[0]
    tested = rows.iloc[1:].dropna(subset="low")
    for _, row in tested.iterrows():
        seen = _seen(row["inputs"], rows)
        verdict = "can be told" if row["significant"] else "is not shown to follow"
        text = (
            f"In {name_in(rows)}, the label {verdict} from {seen} alone: a linear model gets "
            f"{row['value']:.1f}% of {row['examples']:,} rows right, against {majority:.1f}% for the commonest label."
        )
        measure = f"accuracy from {seen} alone (%)"
        finding = Finding.from_rows(text, row, measure=measure, column="value", interval=("low", "high"))
        advice = _ADVICE[row["inputs"]].format(premise=texts_of(rows).premise)
        yield finding.as_check(row["inputs"], row["lead"] if row["significant"] else 0, advice)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        if row["inputs"] == "majority":
            return [Cell("Nothing: it gives the commonest label"), estimate(row), *headings("", "")]
        seen = _seen(row["inputs"], pd.DataFrame([row]))
        verdict = "yes" if row["significant"] else "no"
        if pd.isna(row["low"]):
            verdict = "not tested"
        return [Cell(seen.capitalize()), estimate(row), *headings(number(row["lead"], 1), verdict)]

    return Table(
        "Accuracy (%) of logistic regression on a part of the input, with 95% intervals.",
        headings("The model sees", "Accuracy", "Lead", "Beyond chance"),
        "lrrl",
        sections(tidy, plan, cells),
        [
            "Five-fold cross-validation on the training rows. Rows share a fold if they share a premise, an id or a "
            "group, or have nearly the same text."
        ],
        long=len(tidy) > 30,
    )


ANALYSIS = Analysis(
    title="Shortcut baselines",
    question="Can a cheap model tell the label from the hypothesis, the premise, or overlap alone?",
    caption="A model that sees only part of the input should do no better than the commonest label. A fine-tuned "
    "transformer usually finds more than these linear ones, so take each lead as a floor.",
    group="artifacts",
    place=-1,
    needs=("audits",),
    compute=compute,
    findings=findings,
    layout=layout,
)
