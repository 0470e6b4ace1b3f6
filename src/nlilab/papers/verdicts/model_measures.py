"""The numbers of Tables 4 to 6, from the saved logits of runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import TASKS
from nlilab.examples import Example, TaskExample
from nlilab.papers.verdicts import paper_setting
from nlilab.papers.verdicts.measured import ONE_RESTART, Key, Measured, Measures, average, derived
from nlilab.records import RunRecord
from nlilab.stats import resampled_metrics
from nlilab.stats.accuracy import METRICS
from nlilab.stats.intervals import too_few
from nlilab.stats.logits import has_collapsed, is_right, logits_of, predicted_labels, run_has_collapsed, select
from nlilab.stats.run_rows import BAD_START, COLLAPSED, classes_of
from nlilab.tasks.task import load_task

ValidationSets = Mapping[str, Sequence[Example]]
"""The whole validation sets, by their split."""
_FAILED = "an NLI model gives nearly one label only"
SEED_ALONE = "with one restart, a difference between two trainings can come from the seed alone"
_RESULTS = {"nli": "nli_accuracy", "hypothesis_only": "hypothesis_only"}
"""By a run's task. Any other task is one of SuperGLUE's, whose result is transfer."""
_AVERAGED_TASKS = {"overall": list(TASKS), "without_wsc": [task for task in TASKS if task != "wsc"]}


def _key(run: RunRecord, item: str, metric: str) -> Key:
    result = _RESULTS.get(run["task"], "transfer")
    return Key(result, paper_setting.model_name(run["encoder"]), run["dataset"], item, metric)


def _measured(
    fractions: np.ndarray,
    clusters: np.ndarray,
    run: RunRecord,
    evaluation: str,
    doubts: list[str],
    collapses: list[str],
) -> Measured:
    """`fractions` [1 + resamples] are one run's scores on an evaluation set, and `clusters` is [examples]."""
    data_caveats = run["data"][evaluation]["caveats"]
    return Measured(
        100 * fractions[:, None],
        departures=[*paper_setting.of_training(run), *paper_setting.of_data(data_caveats)],
        doubts=doubts,
        caveats=[*run["training_caveats"], *data_caveats, *collapses],
        clusters=len(set(clusters)),
    )


def _nli_metrics(
    scored: pd.DataFrame, evaluation: str, classes: Sequence[int], clusters: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """The name of each metric that applies, with its values [1 + resamples]."""
    gold = scored["label"].to_numpy(str)
    predicted = predicted_labels(scored)
    if evaluation == "diagnostic":
        if 3 in classes:
            yield "mcc", resampled_metrics.matthews(list(gold), predicted, clusters)
        return
    for class_count, metric in METRICS.items():
        if class_count in classes:
            yield metric, resampled_metrics.mean(is_right(list(gold), predicted, class_count), clusters)
    # CONTRAST's problem, which has another chance level: entailment against contradiction, with nothing neutral.
    decided = gold != "neutral"
    if evaluation == "self" and decided.any():
        prefers_entailment = (scored["logit_entailment"] > scored["logit_contradiction"]).to_numpy()
        right = prefers_entailment == (gold == "entailment")
        yield "decided_accuracy", resampled_metrics.mean(right[decided], clusters[decided])


def nli_measures(run: RunRecord, predictions: pd.DataFrame, examples: ValidationSets) -> Iterator[tuple[Key, Measured]]:
    """The numbers of one NLI or hypothesis-only run."""
    for evaluation in predictions["evaluation"].unique():
        scored = select(predictions, evaluation, "selected")
        validation = examples[run["data"][evaluation]["split"]]
        clusters = resampled_metrics.clusters_of([validation[row] for row in scored["row"]])
        doubts = too_few(clusters, "premises")
        collapses = []
        if run_has_collapsed(predictions, evaluation):
            doubts.append(_FAILED)
            collapses.append(COLLAPSED)
        for metric, fractions in _nli_metrics(scored, evaluation, classes_of(run), clusters):
            yield _key(run, evaluation, metric), _measured(fractions, clusters, run, evaluation, doubts, collapses)


def transfer_measures(
    run: RunRecord, predictions: pd.DataFrame, validation: Sequence[TaskExample], *, bad_start: bool
) -> Iterator[tuple[Key, Measured]]:
    """The numbers of one run on a SuperGLUE task. `bad_start` says that its NLI model had collapsed.

    A collapse on the task itself is flagged but decides nothing: on WSC it is the usual outcome.
    """
    name = run["task"]
    task = load_task(name)
    scored = select(predictions, "self", "selected")
    examples = [validation[row] for row in scored["row"].unique()]
    decisions = task.decisions(examples, *logits_of(scored))
    clusters = resampled_metrics.clusters_of(examples)
    doubts = too_few(clusters, f"texts of {TASKS[name]}")
    collapses = []
    if has_collapsed(decisions):
        collapses.append(COLLAPSED)
    if bad_start:
        doubts.append(_FAILED)
        collapses.append(BAD_START)
    for metric, fractions in resampled_metrics.task_metrics(name, task, examples, decisions, clusters).items():
        yield _key(run, name, metric), _measured(fractions, clusters, run, "self", doubts, collapses)


def over_restarts(runs: Iterable[tuple[Key, Measured]]) -> Measures:
    """Put the restarts of each number side by side. They must come in one order of seeds, which is what pairs them."""
    restarts_by_key = defaultdict(list)
    for key, measured in runs:
        restarts_by_key[key].append(measured)
    measures = {}
    for key, restarts in restarts_by_key.items():
        scores = np.hstack([restart.scores for restart in restarts])
        limits = Measured(scores, departures=paper_setting.of_restarts(len(restarts)))
        if len(restarts) == 1:
            limits = replace(limits, doubts=[SEED_ALONE], caveats=[ONE_RESTART])
        measures[key] = derived(scores, [*restarts, limits])
    return measures


def _average_of_tasks(tasks: Sequence[Measured], out_of: int) -> Measured:
    mean = average(tasks)
    if len(tasks) < out_of:
        notes = [Kind.PARTIAL.says(f"the average is over {len(tasks)} of {out_of} tasks.")]
        limits = Measured(mean.scores, departures=paper_setting.of_data(notes), caveats=notes)
        mean = derived(mean.scores, [mean, limits])
    # One cluster of the smallest task moves the average as much as one among so many would.
    return replace(mean, clusters=mean.clusters * len(tasks))


def overall_scores(measures: Measures) -> Measures:
    """The mean of each task's metrics, then of the tasks: `overall`, and `without_wsc`."""
    by_row: defaultdict[tuple[str, str], dict[str, list[Measured]]] = defaultdict(dict)
    for key, measured in measures.items():
        if key.name == "transfer":
            by_row[key.model, key.dataset].setdefault(key.item, []).append(measured)
    overall = {}
    for (model, dataset), metrics_by_task in by_row.items():
        for item, wanted in _AVERAGED_TASKS.items():
            tasks = [average(metrics_by_task[task]) for task in wanted if task in metrics_by_task]
            if tasks:
                overall[Key("transfer", model, dataset, item, "mean")] = _average_of_tasks(tasks, len(wanted))
    return overall
