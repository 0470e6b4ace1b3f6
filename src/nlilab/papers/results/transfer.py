"""Whether training on NLI first helps on the SuperGLUE tasks (Bowman et al., Table 6)."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import NO_TRAINING, READY, TASKS, title
from nlilab.declaration import Analysis
from nlilab.examples import TaskExample
from nlilab.findings import Finding
from nlilab.outputs import Run, collapsed_runs, has_bad_start
from nlilab.papers import run_tables
from nlilab.records import Plan, RunRecord
from nlilab.reporting.names import METRICS
from nlilab.reporting.table import MEAN_AND_SD, NO_VALUE, NOT_AVAILABLE, Cell, Section, Table, headings
from nlilab.stats import resampled_metrics
from nlilab.stats.accuracy import Scored, with_intervals
from nlilab.stats.intervals import Interval, as_share, multi_bootstrap, too_few_caveats
from nlilab.stats.logits import has_collapsed, logits_of, select
from nlilab.stats.run_rows import BAD_START, CHECKPOINTS, identity, scored_row
from nlilab.tasks.task import Task, load_task

_ROW = ["encoder", "dataset"]
"""The columns that say which row of the printed table a run is in."""


def transfer_rows(
    run: RunRecord, predictions: pd.DataFrame, task: Task, examples: Sequence[TaskExample], *, bad_start: bool
) -> Iterator[Scored]:
    """One run's official metrics. `examples` is the whole validation set; `bad_start`, that its NLI model collapsed."""
    by_checkpoint = [select(predictions, "self", checkpoint) for checkpoint in CHECKPOINTS]
    scored = [examples[row] for row in by_checkpoint[0]["row"].unique()]
    decisions = [task.decisions(scored, *logits_of(logits)) for logits in by_checkpoint]
    scores = [task.metrics(scored, decided) for decided in decisions]
    clusters = resampled_metrics.clusters_of(scored)
    resampled = resampled_metrics.task_metrics(run["task"], task, scored, decisions[0], clusters)
    collapsed = has_collapsed(decisions[0])
    notes = too_few_caveats(clusters, f"{TASKS[run['task']]} has", "texts")
    if bad_start:
        notes.append(BAD_START)
    for metric in scores[0]:
        values = [score[metric] for score in scores]
        row = {
            **identity(run),
            "task": run["task"],
            "metric": metric,
            **scored_row(run, "self", values, collapsed, *notes),
        }
        yield Scored(row, 100 * resampled[metric], len(set(clusters)))


def _interval_of_the_average(scored: Sequence[Scored]) -> Interval:
    """From all the runs of one row of the table. The tasks' resamples are averaged as their scores are."""
    by_seed: defaultdict[int, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for metric in scored:
        by_seed[metric.row["seed"]][metric.row["task"]].append(metric.scores)
    restarts = [
        np.mean([np.mean(metrics, axis=0) for metrics in by_task.values()], axis=0) for by_task in by_seed.values()
    ]
    # One text of the smallest task moves the average as much as one among so many would.
    texts = min(metric.premises for metric in scored) * len({metric.row["task"] for metric in scored})
    return as_share(multi_bootstrap(np.column_stack(restarts)), texts, 100)


def overall_scores(transfer: pd.DataFrame) -> pd.DataFrame:
    """Each restart's SuperGLUE score: the mean of each task's metrics, then of the tasks."""
    rows = []
    for (encoder, dataset, seed), restart in transfer.groupby([*_ROW, "seed"], sort=False):
        by_task = restart.groupby("task")
        low, high = run_tables.interval_of(restart, "overall")
        rows.append(
            {
                "encoder": encoder,
                "dataset": dataset,
                "seed": seed,
                "value": fmean(by_task["value"].mean()),
                "final_value": fmean(by_task["final_value"].mean()),
                "tasks": len(by_task),
                "collapsed_tasks": int(by_task["collapsed"].any().sum()),
                "caveats": caveats.join(caveats.split(restart["caveats"])),
                "mean_low": low,
                "mean_high": high,
            }
        )
    return pd.DataFrame(rows)


def compute(runs: Iterable[Run], starts: Iterable[Run]) -> tuple[pd.DataFrame, pd.DataFrame]:
    collapsed_starts = collapsed_runs(starts)
    by_row: defaultdict[tuple[str, ...], list[Scored]] = defaultdict(list)
    for run in runs:
        task = load_task(run.record["task"])
        bad_start = has_bad_start(run.record, collapsed_starts)
        row = tuple(identity(run.record)[column] for column in _ROW)
        by_row[row] += transfer_rows(run.record, run.logits, task, run.validation, bad_start=bad_start)
    parts = []
    for scored in by_row.values():
        average = _interval_of_the_average(scored)
        with_ends = with_intervals(scored, ["task", "metric"])
        parts.append(with_ends.assign(overall_low=average.low, overall_high=average.high))
    table = pd.concat(parts, ignore_index=True)
    return table, overall_scores(table)


def findings(runs: pd.DataFrame) -> Iterator[Finding]:
    encoder, dataset = runs[_ROW].iloc[0]
    if dataset == NO_TRAINING:
        start = "With no NLI training first"
    elif dataset == READY:
        start = "As a ready checkpoint"
    else:
        start = f"After training on {title(dataset)}"
    average = overall_scores(runs)["value"].mean()
    text = f"{start}, {encoder} averages {average:.1f} on {runs['task'].nunique()} of SuperGLUE's {len(TASKS)} tasks"
    low, high = run_tables.interval_of(runs, "overall")
    columns = None
    if not math.isnan(low):
        columns = ("overall_low", "overall_high")
        limit = ", for this one restart" if runs["seed"].nunique() == 1 else ""
        text += f" (95% interval {low:.1f} to {high:.1f}{limit})"
    yield Finding.from_rows(f"{text}.", runs, measure="mean SuperGLUE score", number=average, interval=columns)


def _average(runs: pd.DataFrame) -> Cell:
    scores = overall_scores(runs)["value"]
    deviation = f"{scores.std(ddof=1):.1f}" if len(scores) > 1 else NO_VALUE
    collapses = Kind.COLLAPSED.among(caveats.split(runs["caveats"]))
    return Cell(f"{scores.mean():.1f} ({deviation})", collapses, summary=True)


def _has_intervals(runs: pd.DataFrame) -> bool:
    return "median_low" in runs and bool(runs["median_low"].notna().any())


def _in_whole_points(low: float, high: float) -> str:
    """Rounded outward. Eight tasks' intervals with decimals would not fit a page."""
    return NO_VALUE if math.isnan(low) else f"{math.floor(low)}\N{EN DASH}{math.ceil(high)}"


def _task_intervals(runs: pd.DataFrame) -> Cell:
    intervals = [run_tables.interval_of(restarts, "median") for _, restarts in runs.groupby("metric", sort=False)]
    return Cell("/".join(_in_whole_points(low, high) for low, high in intervals))


def _rows(dataset: str, runs: pd.DataFrame, plan: Plan) -> list[list[Cell]]:
    """A data set's scores, and under them their intervals."""
    heading = Cell(title(dataset))
    runs = runs[runs["dataset"] == dataset]
    if runs.empty:
        return [[heading, Cell(NOT_AVAILABLE)]]
    by_task = [runs[runs["task"] == task] for task in plan["tasks"]]
    scores = [heading, _average(runs), *map(run_tables.medians, by_task)]
    if not _has_intervals(runs):
        return [scores]
    low, high = run_tables.interval_of(runs, "overall")
    of_the_average = NO_VALUE if math.isnan(low) else f"{low:.1f}\N{EN DASH}{high:.1f}"
    return [scores, [Cell("95% interval"), Cell(of_the_average), *map(_task_intervals, by_task)]]


def _note_on_intervals(tidy: pd.DataFrame) -> list[str]:
    if not _has_intervals(tidy):
        return []
    resampled = "examples and restarts"
    if tidy["seed"].nunique() == 1:
        resampled = "examples, and so leaves out the variance between restarts"
    return [f"Under each score is its 95% interval, which resamples {resampled}. A task's is widened to whole points."]


def _task_heading(task: str, tidy: pd.DataFrame) -> str:
    metrics = tidy.loc[tidy["task"] == task, "metric"].unique()
    names = "/".join(METRICS[metric] for metric in metrics)
    return f"{TASKS[task]}\n{names}".strip()


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = []
    for encoder, runs in tidy.groupby("encoder", sort=False):
        rows = [row for dataset in run_tables.datasets_of(runs, plan) for row in _rows(dataset, runs, plan)]
        sections.append(Section(Cell(encoder), rows))
    task_headings = [_task_heading(task, tidy) for task in plan["tasks"]]
    count = tidy["task"].nunique()
    covered = f"the {count} tasks" if count == len(TASKS) else f"only {count} of SuperGLUE's {len(TASKS)} tasks"
    return Table(
        "SuperGLUE validation scores (%) after intermediate training on each data set (Bowman et al., Table 6).",
        headings("Intermediate\ntraining data", f"Avg.\n{MEAN_AND_SD}", *task_headings),
        "lr" + "r" * len(task_headings),
        sections,
        [
            *run_tables.method_notes(tidy),
            *_note_on_intervals(tidy),
            f"Avg. is over {covered} and shares their notes; \u03bc and \u03c3 are over restarts.",
        ],
    )


ANALYSIS = Analysis(
    title="Transfer to SuperGLUE",
    question="Does training on NLI first help on other tasks?",
    caption="Each model is trained on an NLI set, and then on one of SuperGLUE's language-understanding tasks. The "
    "row None has no NLI training.",
    group="data_study",
    place=5,
    needs=("transfer_runs", "transfer_starts"),
    compute=compute,
    extra=("overall",),
    findings=findings,
    layout=layout,
)
