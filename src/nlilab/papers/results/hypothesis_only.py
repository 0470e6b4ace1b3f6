"""The accuracy of models that never see the premise (Bowman et al., Table 5)."""

from collections.abc import Iterator

import pandas as pd

from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import accuracy_table
from nlilab.papers import run_tables
from nlilab.records import Plan
from nlilab.reporting.table import Table


def _severity(restart: pd.Series) -> Severity:
    """It is a fault of the data if the whole interval lies above the share of the commonest label."""
    if pd.isna(restart.get("median_low")):
        return Severity.WARNING
    if restart["median_low"] > restart["majority"]:
        return Severity.FAULT
    return Severity.NOTE


def findings(runs: pd.DataFrame) -> Iterator[Finding]:
    restarts = run_tables.with_first_metric(runs[runs["evaluation"] == "self"])
    first = restarts.iloc[0]
    score = run_tables.accuracy_in_words(restarts, f"on the validation examples of {title(first['dataset'])}")
    yield Finding.from_rows(
        f"Without seeing the premise, {first['encoder']} scores {score}.",
        restarts,
        measure="accuracy (%)",
        column="value",
        statistic="median",
        interval=("median_low", "median_high") if "median_low" in restarts else None,
        severity=_severity(first),
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    caption = (
        "Accuracy (%) of models that see only the hypothesis, on their own validation set and on MNLI's "
        "(Bowman et al., Table 5)."
    )
    return run_tables.accuracies(tidy, plan, caption)


ANALYSIS = Analysis(
    title="Hypothesis-only accuracy",
    question="How often can the label be guessed from the hypothesis alone?",
    caption="A model that never sees the premise can't do the task. So whatever it scores above the commonest label's "
    "share comes from artifacts in the hypotheses.",
    group="data_study",
    place=2,
    needs=("hypothesis_runs", "scored_sets"),
    compute=accuracy_table,
    findings=findings,
    layout=layout,
)
