"""How well a model learns NLI from each data set (Bowman et al., Table 4)."""

import pandas as pd

from nlilab.data.releases.catalogue import READY, title
from nlilab.declaration import Analysis
from nlilab.outputs import accuracy_table
from nlilab.papers import run_tables
from nlilab.records import Plan
from nlilab.reporting.table import Table


def finding(runs: pd.DataFrame) -> str | None:
    encoder, dataset = runs[["encoder", "dataset"]].iloc[0]
    sets = {"self": "that set's validation examples", "mnli": "MNLI's validation examples"}
    parts = ", and ".join(
        run_tables.accuracy_in_words(
            run_tables.with_first_metric(scored), f"on {sets.get(key, f'the validation examples of {key}')}"
        )
        for key, scored in runs.groupby("evaluation", sort=False)
        if key != "diagnostic"
    )
    if runs["metric"].iloc[0] == "two_class_accuracy" and parts:
        parts += ", with neutral and contradiction as one class"
    subject = f"The ready checkpoint {encoder}" if dataset == READY else f"Trained on {title(dataset)}, {encoder}"
    return f"{subject} scores {parts}." if parts else None


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    caption = (
        "Accuracy (%) of NLI models on their own validation set and on MNLI's, and Matthews correlation "
        "(times 100) on the GLUE diagnostic (Bowman et al., Table 4)."
    )
    return run_tables.accuracies(tidy, plan, caption)


ANALYSIS = Analysis(
    title="NLI accuracy",
    question="How well does a model learn NLI from each data set?",
    caption="Each model is scored on examples like those that it was trained on (Self), and on two sets that all the "
    "models share. A model that doesn't beat the majority baseline has learned nothing that can be shown.",
    group="data_study",
    place=1,
    needs=("nli_runs", "scored_sets"),
    compute=accuracy_table,
    finding=finding,
    layout=layout,
)
