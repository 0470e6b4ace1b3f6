"""A set's shortcuts before and after filtering, beside those of a random sample of the same size."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing.shares import baselines
from nlilab.auditing.study import RIGHT
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import Audit
from nlilab.records import Plan
from nlilab.reporting.audit_tables import estimate
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import Cell, Section, Table, headings
from nlilab.wording import listed

ROLES = {"whole": "Before", "filtered": "Filtered", "random": "Random sample"}
HELD_OUT = "held_out_"
_HEADINGS = {"majority": "commonest label", "overlap": "overlap and length"}


def _measured(audit: Audit) -> pd.DataFrame:
    made = audit.record["data"].get("filtered") or {"source": audit.record["dataset"], "role": "whole"}
    table, others = baselines(audit.measured), audit.labelled.drop(audit.measured.index)
    if len(others) and audit.kind != "text":
        held_out = baselines(others[["label", "group", RIGHT + "hypothesis"]])
        table = pd.concat([table, held_out.assign(inputs=HELD_OUT + held_out["inputs"])])
    table = table.assign(
        phrases=audit.phrases.query("significant")["phrase"].nunique(), source=made["source"], role=made["role"]
    )
    return audit.described(table)


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_measured, audits))


def overview(tidy: pd.DataFrame) -> Iterator[str]:
    for source, rows in tidy.groupby("source", sort=False):
        whole, filtered, random = (rows[rows["role"] == role].set_index("inputs") for role in ROLES)
        (size, words), (kept, words_left) = (one[["examples", "phrases"]].iloc[0] for one in (whole, filtered))
        yield (
            f"Filtering keeps {kept:,} of the {size:,} training rows of {title(source)} ({kept / size:.0%}). "
            f"Words and phrases that go with a label: {words:,} before, {words_left:,} after, and "
            f"{random['phrases'].iloc[0]:,} in a random sample of the same size."
        )
        for prefix, where in [(HELD_OUT, "the other splits, which are not filtered,"), ("", "the training rows")]:
            if (inputs := prefix + "hypothesis") in whole.index:
                before, after, sampled = (one["value"][inputs] for one in (whole, filtered, random))
                yield (
                    f"On {where} a model that learns from the {texts_of(rows).hypothesis} alone gets {before:.1f}% "
                    f"right before {title(source)} is filtered, {after:.1f}% after, and {sampled:.1f}% with the random "
                    f"sample. The commonest label gets {_majority(whole, filtered, prefix)}."
                )
        if left := [_seen(one, rows) for one in filtered.index[filtered["significant"]] if HELD_OUT not in one]:
            yield f"In the filtered {title(source)}, the label still follows beyond chance from: {listed(left)}."


def _majority(whole: pd.DataFrame, filtered: pd.DataFrame, prefix: str) -> str:
    before, after = (f"{table['value'][prefix + 'majority']:.1f}%" for table in (whole, filtered))
    return before if before == after else f"{before} before and {after} after"


def _seen(inputs: str, rows: pd.DataFrame) -> str:
    own = inputs.removeprefix(HELD_OUT)
    seen = _HEADINGS.get(own) or f"{getattr(texts_of(rows), own, own)} alone"
    return seen + ", on the other splits" * (own != inputs)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def rows_of(own: pd.DataFrame) -> Iterator[list[Cell]]:
        sets = [own[own["role"] == role].set_index("inputs") for role in ROLES]
        for heading, column in [("Training rows", "examples"), ("Significant words and phrases", "phrases")]:
            yield headings(heading, *(f"{one[column].iloc[0]:,}" for one in sets))
        for inputs in sets[0].index:
            yield [
                Cell(f"{_seen(inputs, own).capitalize()} (%)"),
                *(estimate(one.loc[inputs].to_dict()) for one in sets),
            ]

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
    "sample. The filter chose its rows to defeat these measures, so the other splits are the fairer test of what it "
    "still teaches. Whether it trains a better model is another question.",
    group="artifacts",
    place=-4,
    needs=("filter_audits",),
    compute=compute,
    overview=overview,
    text_columns=lambda _: ["source"],
    layout=layout,
    rule="tidy_audit",
)
