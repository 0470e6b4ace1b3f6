"""The accuracy of models that never see the premise (Bowman et al., Table 5)."""

import pandas as pd

from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import accuracy_table
from nlilab.papers import run_tables
from nlilab.records import Plan
from nlilab.reporting.table import Table


def finding(runs: pd.DataFrame) -> str:
    encoder, dataset = runs[["encoder", "dataset"]].iloc[0]
    score = run_tables.accuracy_in_words(
        run_tables.with_first_metric(runs[runs["evaluation"] == "self"]),
        f"on the validation examples of {title(dataset)}",
    )
    return f"Without seeing the premise, {encoder} scores {score}."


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
    finding=finding,
    layout=layout,
)
