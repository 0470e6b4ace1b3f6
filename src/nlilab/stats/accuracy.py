"""The accuracies of NLI models, with their intervals and beside the majority baseline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import READY, title
from nlilab.examples import TaskExample
from nlilab.models.lineage import row_keys
from nlilab.records import RunRecord, TidyRow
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
from nlilab.wording import first_few

METRICS = {3: "accuracy", 2: "two_class_accuracy"}
"""By the number of classes."""
NO_BETTER = Kind.WEAK.says("in at least one restart, the model is not shown to beat always giving the commonest label.")


class Scored(NamedTuple):
    """One restart's row of a table, with the resampled scores that its intervals are made from."""

    row: TidyRow
    scores: np.ndarray
    """In percent, [1 + resamples]."""
    premises: int


def beats(right: np.ndarray, other: np.ndarray, clusters: np.ndarray) -> bool:
    """Whether the interval of one model's lead over another, on the same examples, lies above zero."""
    leads = resampled_metrics.mean(right.astype(int) - other, clusters)
    return multi_bootstrap(leads[:, None]).low > 0


def _interval(restarts: Sequence[Scored]) -> Interval:
    scores = np.column_stack([restart.scores for restart in restarts])
    if restarts[0].row["metric"] == "mcc":
        return within(multi_bootstrap(scores, np.median), -100, 100)
    return percent_right(scores, restarts[0].premises)


def with_intervals(scored: Iterable[Scored], cell: Sequence[str]) -> pd.DataFrame:
    """Each restart's row with its own interval, and that of the median over the rows that agree in `cell`."""
    restarts = list(scored)

    def cell_of(restart: Scored) -> tuple:
        is_ready_checkpoint = restart.row["seed"] is None
        return is_ready_checkpoint, *(restart.row[column] for column in cell)

    cells = defaultdict(list)
    for restart in restarts:
        cells[cell_of(restart)].append(restart)
    medians = {key: _interval(members) for key, members in cells.items()}
    rows = []
    for restart in restarts:
        alone = _interval([restart])
        median = medians[cell_of(restart)]
        ends = {"low": alone.low, "high": alone.high, "median_low": median.low, "median_high": median.high}
        rows.append(restart.row | ends)
    return pd.DataFrame(rows).astype({"seed": "Int64"})  # a ready checkpoint has none


class _Answers(NamedTuple):
    """A run's answers on one evaluation set."""

    gold: list[str]
    by_checkpoint: list[list[str]]
    """In the order of `CHECKPOINTS`, so the selected one's come first."""
    clusters: np.ndarray


class _Measure(NamedTuple):
    metric: str
    values: list[float]
    """Fractions, one for each checkpoint."""
    resampled: np.ndarray
    """The selected checkpoint's fractions, [1 + resamples]."""
    majority: float
    """The score, in percent, of always giving the commonest label."""
    caveats: list[str]


def _accuracy(run: RunRecord, answers: _Answers, classes: int) -> _Measure:
    rights = [is_right(answers.gold, predicted, classes) for predicted in answers.by_checkpoint]
    majority = majority_is_right(answers.gold, classes)
    caveats = []
    # A hypothesis-only model that is no better is the hoped-for result.
    if run.get("task") != "hypothesis_only" and not beats(rights[0], majority, answers.clusters):
        caveats.append(NO_BETTER)
    return _Measure(
        metric=METRICS[classes],
        values=[right.mean() for right in rights],
        resampled=resampled_metrics.mean(rights[0], answers.clusters),
        majority=100 * majority.mean(),
        caveats=caveats,
    )


def _correlation(answers: _Answers) -> _Measure:
    return _Measure(
        metric="mcc",
        values=[matthews(answers.gold, predicted) for predicted in answers.by_checkpoint],
        resampled=resampled_metrics.matthews(answers.gold, answers.by_checkpoint[0], answers.clusters),
        majority=0,
        caveats=[],
    )


def _naming_columns(run: RunRecord, evaluation: str) -> TidyRow:
    if run["seed"] is not None or evaluation != "self":
        return identity(run) | {"evaluation": evaluation}
    # A ready checkpoint was not trained on this set, which is a user's. So the set goes by its own name.
    name = run["data"][evaluation]["split"].removesuffix(".validation")
    if name in ("self", "diagnostic"):  # these names have another meaning in the tables
        name += ".validation"
    return identity(run) | {"dataset": READY, "evaluation": name}


def _unseen_score(answers: _Answers, is_unseen: np.ndarray, classes: int, metric: str) -> float:
    """In percent, that of the selected checkpoint on the examples that it was not trained on."""
    gold = list(compress(answers.gold, is_unseen))
    predicted = list(compress(answers.by_checkpoint[0], is_unseen))
    if not gold:
        return np.nan
    return 100 * (matthews(gold, predicted) if metric == "mcc" else is_right(gold, predicted, classes).mean())


def _trained_on_caveats(run: RunRecord, split: str, examples: Sequence[TaskExample], where: np.ndarray) -> list[str]:
    ids = [example["id"] for example in compress(examples, where)]
    if not ids:
        return []
    wording = (
        f"the training rows of {title(run['dataset'])} include {len(ids):,} of the {len(examples):,} scored rows of "
        f"{split} ({'id' if len(ids) == 1 else 'ids'} {first_few(ids)}). The unseen score is without them."
    )
    return [Kind.TRAINED_ON.says(wording)]


def nli_rows(
    run: RunRecord,
    predictions: pd.DataFrame,
    sets: Mapping[str, Sequence[TaskExample]],
    trained_rows: np.ndarray | None = None,
) -> Iterator[Scored]:
    """One run's accuracies with each of its numbers of classes, and its diagnostic score if it is three-way.

    `sets` are the whole evaluation sets, by their split. `trained_rows` are the `row_keys` of its training rows.
    """
    for evaluation in predictions["evaluation"].unique():
        split = run["data"][evaluation]["split"]
        parts = [select(predictions, evaluation, checkpoint) for checkpoint in CHECKPOINTS]
        examples = [sets[split][row] for row in parts[0]["row"]]
        clusters = resampled_metrics.clusters_of(examples)
        trained_on = np.zeros(len(examples), bool)
        if trained_rows is not None:
            trained_on = np.isin(row_keys(examples), trained_rows)
        answers = _Answers(list(parts[0]["label"]), [predicted_labels(part) for part in parts], clusters)
        collapsed = run_has_collapsed(predictions, evaluation)
        notes = too_few_caveats(clusters, f"{split} has") + _trained_on_caveats(run, split, examples, trained_on)
        for classes in classes_of(run):
            if evaluation != "diagnostic":
                measure = _accuracy(run, answers, classes)
            elif classes == 3:
                measure = _correlation(answers)
            else:
                continue
            row = {
                **_naming_columns(run, evaluation),
                "metric": measure.metric,
                **scored_row(run, evaluation, measure.values, collapsed, *notes, *measure.caveats),
                "majority": measure.majority,
            }
            if trained_on.any():
                row["overlap"] = trained_on.sum()
                row["unseen_value"] = _unseen_score(answers, ~trained_on, classes, measure.metric)
            yield Scored(row, 100 * measure.resampled, len(set(clusters)))
