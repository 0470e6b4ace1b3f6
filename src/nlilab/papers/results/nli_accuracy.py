"""How well a model learns NLI from each data set (Bowman et al., Table 4)."""

from collections.abc import Iterator

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import READY, title
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import accuracy_table
from nlilab.papers import run_tables
from nlilab.records import Plan
from nlilab.reporting.table import Table

_SETS = {"self": "that set's validation examples", "mnli": "MNLI's validation examples"}
_TWO_CLASSES = ", with neutral and contradiction as one class"
_DOUBTS = (Kind.WEAK, Kind.COLLAPSED, Kind.TOO_FEW, Kind.TRAINED_ON)


def _has_two_classes(restarts: pd.DataFrame) -> bool:
    return bool(restarts["metric"].iloc[0] == "two_class_accuracy")


def _scores_in_words(by_set: list[pd.DataFrame]) -> str:
    """A ready checkpoint can be scored with two classes on some sets, and with three on others."""
    all_have_two_classes = all(map(_has_two_classes, by_set))
    scores = []
    for restarts in by_set:
        evaluation = restarts["evaluation"].iloc[0]
        where = "on " + _SETS.get(evaluation, f"the validation examples of {evaluation}")
        if _has_two_classes(restarts) and not all_have_two_classes:
            where += _TWO_CLASSES
        scores.append(run_tables.accuracy_in_words(restarts, where))
    text = ", and ".join(scores)
    return text + _TWO_CLASSES if all_have_two_classes else text


def findings(runs: pd.DataFrame) -> Iterator[Finding]:
    accuracies = runs[runs["evaluation"] != "diagnostic"]
    by_set = [run_tables.with_first_metric(rows) for _, rows in accuracies.groupby("evaluation", sort=False)]
    if not by_set:
        return
    encoder, dataset = runs[["encoder", "dataset"]].iloc[0]
    subject = f"The ready checkpoint {encoder}" if dataset == READY else f"Trained on {title(dataset)}, {encoder}"
    evidence = pd.concat(by_set)
    notes = caveats.split(evidence["caveats"])
    is_in_doubt = any(kind.among(notes) for kind in _DOUBTS)
    yield Finding.from_rows(
        f"{subject} scores {_scores_in_words(by_set)}.",
        evidence,
        measure="accuracy (%)",
        number=by_set[0]["value"].median(),
        severity=Severity.WARNING if is_in_doubt else Severity.NOTE,
    )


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
    findings=findings,
    layout=layout,
)
