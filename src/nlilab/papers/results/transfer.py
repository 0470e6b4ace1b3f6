"""Whether training on NLI first helps on the SuperGLUE tasks (Bowman et al., Table 6)."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import NO_TRAINING, READY, TASKS, title
from nlilab.declaration import Analysis
from nlilab.examples import TaskExample
from nlilab.findings import Finding
from nlilab.outputs import Run, collapsed_runs, has_bad_start
from nlilab.papers import run_tables
from nlilab.records import Plan, RunRecord, TidyRow
from nlilab.reporting.names import METRICS
from nlilab.reporting.table import MEAN_AND_SD, NO_VALUE, NOT_AVAILABLE, Cell, Section, Table, headings
from nlilab.stats.logits import has_collapsed, logits_of, select
from nlilab.stats.run_rows import BAD_START, CHECKPOINTS, identity, scored_row
from nlilab.tasks.task import Task, load_task


def transfer_rows(
    run: RunRecord, predictions: pd.DataFrame, task: Task, examples: Sequence[TaskExample], *, bad_start: bool
) -> Iterator[TidyRow]:
    """One run's official metrics. `examples` is the whole validation set; `bad_start`, that its NLI model collapsed."""
    by_checkpoint = [select(predictions, "self", checkpoint) for checkpoint in CHECKPOINTS]
    scored = [examples[row] for row in by_checkpoint[0]["row"].unique()]
    decisions = [task.decisions(scored, *logits_of(logits)) for logits in by_checkpoint]
    scores = [task.metrics(scored, decided) for decided in decisions]
    collapsed = has_collapsed(decisions[0])
    inherited = [BAD_START] if bad_start else []
    for metric in scores[0]:
        values = [score[metric] for score in scores]
        yield {
            **identity(run),
            "task": run["task"],
            "metric": metric,
            **scored_row(run, "self", values, collapsed, *inherited),
        }


def overall_scores(transfer: pd.DataFrame) -> pd.DataFrame:
    """Each restart's SuperGLUE score: the mean of each task's metrics, then of the tasks."""
    rows = []
    for (encoder, dataset, seed), restart in transfer.groupby(["encoder", "dataset", "seed"], sort=False):
        by_task = restart.groupby("task")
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
            }
        )
    return pd.DataFrame(rows)


def compute(runs: Iterable[Run], starts: Iterable[Run]) -> tuple[pd.DataFrame, pd.DataFrame]:
    collapsed_starts = collapsed_runs(starts)
    rows: list[TidyRow] = []
    for run in runs:
        task = load_task(run.record["task"])
        bad_start = has_bad_start(run.record, collapsed_starts)
        rows += transfer_rows(run.record, run.logits, task, run.validation, bad_start=bad_start)
    table = pd.DataFrame(rows)
    return table, overall_scores(table)


def findings(runs: pd.DataFrame) -> Iterator[Finding]:
    encoder, dataset = runs[["encoder", "dataset"]].iloc[0]
    if dataset == NO_TRAINING:
        start = "With no NLI training first"
    elif dataset == READY:
        start = "As a ready checkpoint"
    else:
        start = f"After training on {title(dataset)}"
    average = overall_scores(runs)["value"].mean()
    text = f"{start}, {encoder} averages {average:.1f} on {runs['task'].nunique()} of SuperGLUE's {len(TASKS)} tasks."
    yield Finding.from_rows(text, runs, measure="mean SuperGLUE score", number=average)


def _average(runs: pd.DataFrame) -> Cell:
    scores = overall_scores(runs)["value"]
    deviation = f"{scores.std(ddof=1):.1f}" if len(scores) > 1 else NO_VALUE
    collapses = Kind.COLLAPSED.among(caveats.split(runs["caveats"]))
    return Cell(f"{scores.mean():.1f} ({deviation})", collapses, summary=True)


def _row(dataset: str, runs: pd.DataFrame, plan: Plan) -> list[Cell]:
    heading = Cell(title(dataset))
    runs = runs[runs["dataset"] == dataset]
    if runs.empty:
        return [heading, Cell(NOT_AVAILABLE)]
    by_task = [run_tables.medians(runs[runs["task"] == task]) for task in plan["tasks"]]
    return [heading, _average(runs), *by_task]


def _task_heading(task: str, tidy: pd.DataFrame) -> str:
    metrics = tidy.loc[tidy["task"] == task, "metric"].unique()
    names = "/".join(METRICS[metric] for metric in metrics)
    return f"{TASKS[task]}\n{names}".strip()


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = []
    for encoder, runs in tidy.groupby("encoder", sort=False):
        rows = [_row(dataset, runs, plan) for dataset in run_tables.datasets_of(runs, plan)]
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
