"""A set's shortcuts before and after filtering, beside those of a random sample of the same size."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing.baselines import baselines
from nlilab.auditing.result_parts import estimate
from nlilab.auditing.study import RIGHT
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import Audit
from nlilab.records import Plan
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import Cell, Section, Table, headings
from nlilab.wording import listed

ROLES = {"whole": "Before", "filtered": "Filtered", "random": "Random sample"}
HELD_OUT = "held_out_"
_HEADINGS = {"majority": "commonest label", "overlap": "overlap and length"}


def _measured(audit: Audit) -> pd.DataFrame:
    origin = audit.record["data"].get("filtered") or {"source": audit.record["dataset"], "role": "whole"}
    table = baselines(audit.measured)
    other_splits = audit.labelled.drop(audit.measured.index)
    if len(other_splits) and audit.kind != "text":
        held_out = baselines(other_splits[["label", "group", RIGHT + "hypothesis"]])
        table = pd.concat([table, held_out.assign(inputs=HELD_OUT + held_out["inputs"])])
    phrases = audit.phrases.query("significant")["phrase"].nunique()
    return audit.described(table.assign(phrases=phrases, source=origin["source"], role=origin["role"]))


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_measured, audits))


def _by_role(rows: pd.DataFrame, inputs: str) -> pd.DataFrame:
    """One baseline's rows, in the order of ROLES."""
    return pd.concat(rows[(rows["inputs"] == inputs) & (rows["role"] == role)] for role in ROLES)


def _seen(inputs: str, rows: pd.DataFrame) -> str:
    """What a baseline sees, in words."""
    part = inputs.removeprefix(HELD_OUT)
    seen = _HEADINGS.get(part) or f"{getattr(texts_of(rows), part, part)} alone"
    return f"{seen}, on the other splits" if inputs.startswith(HELD_OUT) else seen


def _rows_kept(rows: pd.DataFrame, name: str) -> Finding:
    sets = _by_role(rows, "majority")
    size, kept, _ = sets["examples"]
    words_before, words_after, words_in_sample = sets["phrases"]
    text = (
        f"Filtering keeps {kept:,} of the {size:,} training rows of {name} ({kept / size:.0%}). "
        f"Words and phrases that go with a label: {words_before:,} before, {words_after:,} after, and "
        f"{words_in_sample:,} in a random sample of the same size."
    )
    filtered = sets[sets["role"] == "filtered"]
    return Finding.from_rows(text, filtered, measure="training rows that are kept", column="examples")


def _hypothesis_alone(rows: pd.DataFrame, name: str, prefix: str) -> Finding:
    """`prefix` is HELD_OUT for the other splits, and empty for the training rows."""
    sets = _by_role(rows, prefix + "hypothesis")
    before, after, sampled = sets["value"]
    majority_before, majority_after, _ = (f"{value:.1f}%" for value in _by_role(rows, prefix + "majority")["value"])
    majority = majority_before
    if majority_after != majority_before:
        majority += f" before and {majority_after} after"
    where = "the other splits, which are not filtered," if prefix else "the training rows"
    text = (
        f"On {where} a model that learns from the {texts_of(rows).hypothesis} alone gets {before:.1f}% "
        f"right before {name} is filtered, {after:.1f}% after, and {sampled:.1f}% with the random "
        f"sample. The commonest label gets {majority}."
    )
    filtered = sets[sets["role"] == "filtered"]
    measure = "accuracy from the hypothesis alone, after filtering (%)"
    return Finding.from_rows(text, filtered, measure=measure, column="value", interval=("low", "high"))


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    for source, rows in tidy.groupby("source", sort=False):
        name = title(source)
        yield _rows_kept(rows, name)
        for prefix in (HELD_OUT, ""):
            if prefix + "hypothesis" in set(rows.loc[rows["role"] == "whole", "inputs"]):
                yield _hypothesis_alone(rows, name, prefix)

        on_training_rows = rows[(rows["role"] == "filtered") & ~rows["inputs"].str.startswith(HELD_OUT)]
        remaining = on_training_rows[on_training_rows["significant"]]
        if len(remaining):
            shortcuts = listed(_seen(inputs, rows) for inputs in remaining["inputs"])
            text = f"In the filtered {name}, the label still follows beyond chance from: {shortcuts}."
            advice = "Report those baselines beside any score on the filtered set."
            yield Finding.from_rows(text, remaining, severity=Severity.FAULT, advice=advice)


def _laid_out_rows(rows: pd.DataFrame) -> Iterator[list[Cell]]:
    sets = _by_role(rows, "majority")
    yield headings("Training rows", *(f"{count:,}" for count in sets["examples"]))
    yield headings("Significant words and phrases", *(f"{count:,}" for count in sets["phrases"]))
    for inputs in rows.loc[rows["role"] == "whole", "inputs"]:
        estimates = map(estimate, _by_role(rows, inputs).to_dict("records"))
        yield [Cell(f"{_seen(inputs, rows).capitalize()} (%)"), *estimates]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sources = tidy.groupby("source", sort=False)
    return Table(
        "Shortcuts before and after z-filtering (Wu et al. 2022). Accuracies have 95% intervals.",
        headings("", *ROLES.values()),
        "lrrr",
        [Section(Cell(title(source)), list(_laid_out_rows(rows))) for source, rows in sources],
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
    findings=findings,
    compares=True,
    text_columns=lambda _: ["source"],
    layout=layout,
)
