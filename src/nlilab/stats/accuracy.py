"""The accuracies of NLI models, with their intervals and beside the majority baseline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import READY
from nlilab.records import Example, RunRecord, TidyRow
from nlilab.stats import resampled_metrics
from nlilab.stats.intervals import Interval, multi_bootstrap, percent_right, too_few_caveats, within
from nlilab.stats.logits import (
    is_right,
    majority_is_right,
    matthews,
    predicted_labels,
    run_has_collapsed,
    select,
)
from nlilab.stats.run_rows import CHECKPOINTS, classes_of, identity, scored_row

METRICS = {3: "accuracy", 2: "two_class_accuracy"}
"""By the number of classes."""
NO_BETTER = Kind.WEAK.says("in at least one restart, the model is not shown to beat always giving the commonest label.")


class Scored(NamedTuple):
    row: TidyRow
    scores: np.ndarray
    """In percent, [1 + resamples]."""
    premises: int


def beats(right: np.ndarray, other: np.ndarray, clusters: np.ndarray) -> bool:
    """Whether the interval of one model's lead over another, on the same examples, lies above zero."""
    return multi_bootstrap(resampled_metrics.mean(right.astype(int) - other, clusters)[:, None]).low > 0


def _interval(restarts: Sequence[Scored]) -> Interval:
    scores = np.column_stack([one.scores for one in restarts])
    if restarts[0].row["metric"] == "mcc":
        return within(multi_bootstrap(scores, np.median), -100, 100)
    return percent_right(scores, restarts[0].premises)


def with_intervals(scored: Iterable[Scored], cell: Sequence[str]) -> pd.DataFrame:
    """Each restart's row with its own interval, and that of the median over the rows that agree in `cell`."""
    rows, cells = [], defaultdict(list)
    for one in scored:
        rows.append(one.row | dict(zip(("low", "high"), _interval([one])[1:], strict=True)))
        cells[one.row["seed"] is None, *(one.row[column] for column in cell)].append((rows[-1], one))
    for members in cells.values():
        _, low, high = _interval([one for _, one in members])
        for row, _ in members:
            row |= {"median_low": low, "median_high": high}
    return pd.DataFrame(rows).astype({"seed": "Int64"})  # a ready checkpoint has none


def nli_rows(run: RunRecord, predictions: pd.DataFrame, sets: Mapping[str, Sequence[Example]]) -> Iterator[Scored]:
    """One run's accuracies with each of its numbers of classes, and its diagnostic score if it is three-way.

    `sets` are the whole evaluation sets, by their split.
    """
    for evaluation in predictions["evaluation"].unique():
        parts = [select(predictions, evaluation, checkpoint) for checkpoint in CHECKPOINTS]
        gold, predicted, split = (
            list(parts[0]["label"]),
            list(map(predicted_labels, parts)),
            run["data"][evaluation]["split"],
        )
        clusters = resampled_metrics.clusters_of([sets[split][row] for row in parts[0]["row"]])
        about = identity(run) | {"evaluation": evaluation}
        if run["seed"] is None and evaluation == "self":  # the set is a user's, and is not what it was trained on
            about |= {"dataset": READY, "evaluation": split.removesuffix(".validation")}
            about["evaluation"] += ".validation" * (about["evaluation"] in ("self", "diagnostic"))
        for classes in classes_of(run):
            notes = too_few_caveats(clusters, f"{split} has")
            if evaluation != "diagnostic":
                rights, majority = [is_right(gold, one, classes) for one in predicted], majority_is_right(gold, classes)
                values, scores = [right.mean() for right in rights], resampled_metrics.mean(rights[0], clusters)
                metric, baseline = METRICS[classes], 100 * majority.mean()
                # A hypothesis-only model that is no better is the hoped-for result.
                notes += [NO_BETTER] * (
                    run.get("task") != "hypothesis_only" and not beats(rights[0], majority, clusters)
                )
            elif classes == 3:
                values = [matthews(gold, one) for one in predicted]
                metric, baseline, scores = "mcc", 0, resampled_metrics.matthews(gold, predicted[0], clusters)
            else:
                continue
            row = scored_row(run, evaluation, values, run_has_collapsed(predictions, evaluation), *notes)
            yield Scored(about | {"metric": metric} | row | {"majority": baseline}, 100 * scores, len(set(clusters)))
