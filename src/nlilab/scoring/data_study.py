"""What the tables of trained models share: the tidy rows of a run, from its saved logits."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.corpora.catalogue import DATASETS
from nlilab.records import RunRecord, TidyRow
from nlilab.scoring.predictions import (
    COLLAPSE_SHARE,
    matthews,
    predicted_labels,
    run_has_collapsed,
    select,
    two_class_accuracy,
)
from nlilab.tasks.metrics import accuracy

COLLAPSED = Kind.COLLAPSED.says(
    f"in at least one restart, {COLLAPSE_SHARE:.0%} or more of the predictions are the same."
)
BAD_START = Kind.COLLAPSED.says(
    "in at least one restart, the NLI model that transfer starts from gives nearly one label only."
)
CHECKPOINTS = ("selected", "final")


def scored_row(run: RunRecord, evaluation: str, values: Sequence[float], collapsed: bool, *more: str) -> TidyRow:
    """What every row says beside its metric. `values` are fractions, one for each of the checkpoints."""
    data = run["data"][evaluation]
    return {
        "value": 100 * values[0],
        "final_value": 100 * values[1],
        "collapsed": collapsed,
        "examples": data["rows"],
        **{key: run["settings"].get(key) for key in ("epochs", "max_length", "length_rule", "selection")},
        "caveats": caveats.join(run["training_caveats"], data["caveats"], [COLLAPSED] if collapsed else [], more),
    }


def identity(run: RunRecord) -> TidyRow:
    return {"encoder": run["encoder"]["name"], "dataset": run["dataset"], "seed": run["seed"]}


def classes_of(run: RunRecord) -> tuple[int, ...]:
    """Whether an NLI run is scored with three classes, with two, or both ways. A ready checkpoint has no training."""
    if run["dataset"] in DATASETS:
        return DATASETS[run["dataset"]].classes
    return (len(run["data"]["train"]["labels"] if "train" in run["data"] else run["labels"]),)


def nli_rows(run: RunRecord, predictions: pd.DataFrame, classes: Sequence[int]) -> Iterator[TidyRow]:
    """One run's accuracies with each number of `classes`, and its diagnostic score if it is three-way."""
    by_classes = {3: ("accuracy", accuracy), 2: ("two_class_accuracy", two_class_accuracy)}
    for evaluation in predictions["evaluation"].unique():
        wanted: list[tuple[str, Callable[[Sequence[str], Sequence[str]], float]]]
        if evaluation == "diagnostic":
            wanted = [("mcc", matthews)] if 3 in classes else []
        else:
            wanted = [by_classes[count] for count in classes]
        parts = [select(predictions, evaluation, checkpoint) for checkpoint in CHECKPOINTS]
        collapsed = run_has_collapsed(predictions, evaluation)
        for name, metric in wanted:
            values = [metric(list(part["label"]), predicted_labels(part)) for part in parts]
            yield (
                identity(run)
                | {"evaluation": evaluation, "metric": name}
                | scored_row(run, evaluation, values, collapsed)
            )
