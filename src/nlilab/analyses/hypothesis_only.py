"""The accuracy of models that never see the premise (Bowman et al., Table 5)."""

import pandas as pd

from nlilab.corpora.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import accuracy_table
from nlilab.records import Plan
from nlilab.reporting import run_tables
from nlilab.reporting.table import Table


def finding(runs: pd.DataFrame) -> str:
    encoder, dataset, metric = runs[["encoder", "dataset", "metric"]].iloc[0]
    return (
        f"Without seeing the premise, {encoder} gets {run_tables.median_accuracy(runs, 'self'):.1f}% of the validation "
        f"examples of {title(dataset)} right, choosing among {'three' if metric == 'accuracy' else 'two'} labels."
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
    needs=("hypothesis_runs",),
    compute=accuracy_table,
    finding=finding,
    layout=layout,
)
