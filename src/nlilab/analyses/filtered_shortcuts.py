"""A set's shortcuts before and after filtering, beside those of a random sample of the same size."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing.shares import baselines
from nlilab.corpora.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import Audit
from nlilab.records import Plan
from nlilab.reporting.audit_tables import estimate
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import Cell, Section, Table, headings

ROLES = {"whole": "Before", "filtered": "Filtered", "random": "Random sample"}


def _measured(audit: Audit) -> pd.DataFrame:
    made = audit.record["data"].get("filtered") or {"source": audit.record["dataset"], "role": "whole"}
    table = baselines(audit.measured).assign(phrases=audit.phrases["phrase"].nunique())
    return audit.described(table.assign(source=made["source"], role=made["role"]))


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_measured, audits))


def overview(tidy: pd.DataFrame) -> Iterator[str]:
    for source, rows in tidy.groupby("source", sort=False):
        whole, filtered, random = (rows[rows["role"] == role].set_index("inputs") for role in ROLES)
        (size, words), (kept, left) = (one[["examples", "phrases"]].iloc[0] for one in (whole, filtered))
        yield (
            f"Filtering keeps {kept:,} of the {size:,} training rows of {title(source)} ({kept / size:.0%}). "
            f"Words and phrases that go with a label: {words:,} before, {left:,} after, and "
            f"{random['phrases'].iloc[0]:,} in a random sample of the same size."
        )
        if "hypothesis" in whole.index:
            before, after, sampled = (one["value"]["hypothesis"] for one in (whole, filtered, random))
            yield (
                f"From the {texts_of(rows).hypothesis} alone, a linear model gets {before:.1f}% of {title(source)} "
                f"right before filtering, {after:.1f}% after, and {sampled:.1f}% of the random sample. The commonest "
                f"label gets {filtered['value']['majority']:.1f}% after."
            )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def rows_of(own: pd.DataFrame) -> Iterator[list[Cell]]:
        sets, texts = [own[own["role"] == role].set_index("inputs") for role in ROLES], texts_of(own)
        for heading, column in [("Training rows", "examples"), ("Significant words and phrases", "phrases")]:
            yield headings(heading, *(f"{one[column].iloc[0]:,}" for one in sets))
        for inputs in sets[0].index:
            heading = "Commonest label" if inputs == "majority" else f"{getattr(texts, inputs, inputs)} alone"
            yield [Cell(f"{heading.capitalize()} (%)"), *(estimate(one.loc[inputs].to_dict()) for one in sets)]

    return Table(
        "Shortcuts before and after z-filtering (Wu et al. 2022). Accuracies have 95% intervals.",
        headings("", *ROLES.values()),
        "lrrr",
        [Section(Cell(title(source)), list(rows_of(own))) for source, own in tidy.groupby("source", sort=False)],
    )


ANALYSIS = Analysis(
    title="Before and after filtering",
    question="Which shortcuts does filtering remove?",
    caption="A smaller set shows fewer shortcuts just by being smaller, so compare the filtered one with the random "
    "sample. Whether it trains a better model is another question.",
    group="artifacts",
    place=-4,
    needs=("filter_audits",),
    compute=compute,
    overview=overview,
    text_columns=lambda _: ["source"],
    layout=layout,
    rule="tidy_audit",
)
