"""The numbers of Tables 4 to 6, from the saved logits of runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import TASKS
from nlilab.papers.verdicts import paper_setting
from nlilab.papers.verdicts.measured import ONE_RESTART, Key, Measured, Measures, average, derived
from nlilab.records import Example, RunRecord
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


def _key(run: RunRecord, item: str, metric: str) -> Key:
    name = {"nli": "nli_accuracy", "hypothesis_only": "hypothesis_only"}.get(run["task"], "transfer")
    return Key(name, paper_setting.model_name(run["encoder"]), run["dataset"], item, metric)


def _measured(
    fractions: np.ndarray,
    clusters: np.ndarray,
    run: RunRecord,
    evaluation: str,
    doubts: list[str],
    collapses: list[str],
) -> Measured:
    of_data = run["data"][evaluation]["caveats"]
    departures = [*paper_setting.of_training(run), *paper_setting.of_data(of_data)]
    notes = [*run["training_caveats"], *of_data, *collapses]
    return Measured(100 * fractions[:, None], departures, doubts, notes, len(set(clusters)))


def _nli_metrics(
    part: pd.DataFrame, evaluation: str, classes: Sequence[int], clusters: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    gold, predicted = part["label"].to_numpy(str), predicted_labels(part)
    if evaluation == "diagnostic":
        if 3 in classes:
            yield "mcc", resampled_metrics.matthews(list(gold), predicted, clusters)
        return
    for count, metric in METRICS.items():
        if count in classes:
            yield metric, resampled_metrics.mean(is_right(list(gold), predicted, count), clusters)
    # CONTRAST's problem, which has another chance level: entailment against contradiction, with nothing neutral.
    if evaluation == "self" and (decided := gold != "neutral").any():
        right = (part["logit_entailment"] > part["logit_contradiction"]).to_numpy() == (gold == "entailment")
        yield "decided_accuracy", resampled_metrics.mean(right[decided], clusters[decided])


def nli_measures(run: RunRecord, predictions: pd.DataFrame, examples: ValidationSets) -> Iterator[tuple[Key, Measured]]:
    """Of one NLI or hypothesis-only run."""
    for evaluation in predictions["evaluation"].unique():
        part, whole = select(predictions, evaluation, "selected"), examples[run["data"][evaluation]["split"]]
        clusters = resampled_metrics.clusters_of([whole[row] for row in part["row"]])
        collapsed = run_has_collapsed(predictions, evaluation)
        doubts = too_few(clusters, "premises") + [_FAILED] * collapsed
        for metric, values in _nli_metrics(part, evaluation, classes_of(run), clusters):
            measured = _measured(values, clusters, run, evaluation, doubts, [COLLAPSED] * collapsed)
            yield _key(run, evaluation, metric), measured


def transfer_measures(
    run: RunRecord, predictions: pd.DataFrame, examples: ValidationSets, *, bad_start: bool
) -> Iterator[tuple[Key, Measured]]:
    """Of one run. A collapse on a target task is flagged but decides nothing: on WSC it is the usual outcome."""
    name, part = run["task"], select(predictions, "self", "selected")
    task, whole = load_task(name), examples[run["data"]["self"]["split"]]
    scored = [whole[row] for row in part["row"].unique()]
    decisions, clusters = task.decisions(scored, *logits_of(part)), resampled_metrics.clusters_of(scored)
    doubts = too_few(clusters, f"texts of {TASKS[name]}") + [_FAILED] * bad_start
    collapses = [COLLAPSED] * has_collapsed(decisions) + [BAD_START] * bad_start
    for metric, values in resampled_metrics.task_metrics(name, task, scored, decisions, clusters).items():
        yield _key(run, name, metric), _measured(values, clusters, run, "self", doubts, collapses)


def over_restarts(runs: Iterable[tuple[Key, Measured]]) -> Measures:
    """Every key's runs must come in the same order of seeds, which is what pairs them."""
    by_key = defaultdict(list)
    for key, measured in runs:
        by_key[key].append(measured)
    measures = {}
    for key, parts in by_key.items():
        scores, count = np.hstack([part.scores for part in parts]), len(parts)
        restarts = Measured(scores, paper_setting.of_restarts(count))
        if count == 1:
            restarts = replace(restarts, doubts=[SEED_ALONE], caveats=[ONE_RESTART])
        measures[key] = derived(scores, [*parts, restarts])
    return measures


def overall_scores(measures: Measures) -> Measures:
    """The mean of each task's metrics, then of the tasks: `overall`, and `without_wsc`."""
    rows: defaultdict[Key, defaultdict[str, list[Measured]]] = defaultdict(lambda: defaultdict(list))
    for key, measured in measures.items():
        if key.name == "transfer":
            rows[key._replace(item="", metric="mean")][key.item].append(measured)
    overall = {}
    for row, by_task in rows.items():
        for item, wanted in {"overall": list(TASKS), "without_wsc": [task for task in TASKS if task != "wsc"]}.items():
            if tasks := [average(by_task[task]) for task in wanted if task in by_task]:
                whole = average(tasks)
                short = [Kind.PARTIAL.says(f"the average is over {len(tasks)} of {len(wanted)} tasks.")] * (
                    len(tasks) < len(wanted)
                )
                lacks = Measured(whole.scores, paper_setting.of_data(short), caveats=short)
                # One cluster of the smallest task moves the average as much as one among so many would.
                clusters = whole.clusters * len(tasks)
                overall[row._replace(item=item)] = replace(derived(whole.scores, [whole, lacks]), clusters=clusters)
    return overall
