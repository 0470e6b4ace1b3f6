"""What the tables of trained models share: a section for each encoder, and medians over restarts."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.data.releases.catalogue import DATASETS, READY, TASKS, title
from nlilab.records import Plan
from nlilab.reporting.names import EVALUATIONS
from nlilab.reporting.table import NO_VALUE, NOT_AVAILABLE, Cell, Section, Table, headings, number, with_interval
from nlilab.wording import counted

INTERVALS = "In brackets are 95% intervals, which resample premises and restarts."
_CONVENTIONS = {
    "jiant": "those of the authors' code, which can train past the last epoch until the next validation",
    "standard": "nlilab's standard ones, and not those of the authors' code",
}
_READY_NOTE = "A ready checkpoint had no NLI training here, and may have seen these sets."


def medians(runs: pd.DataFrame) -> Cell:
    """Each metric's median over the restarts."""
    if runs.empty:
        return Cell(NOT_AVAILABLE)
    by_metric = runs.groupby("metric", sort=False)["value"].median()
    return Cell("/".join(f"{value:z.1f}" for value in by_metric), caveats.split(runs["caveats"]))


def _setting_in_words(runs: pd.DataFrame, column: str) -> str:
    """A setting's value, or its values and the tasks that have each."""
    if runs[column].nunique() == 1:
        return str(runs[column].iloc[0])
    values = []
    for value, tasks in runs.groupby(column)["task"].unique().items():
        titles = ", ".join(TASKS[task] for task in tasks)
        values.append(f"{value} ({titles})")
    return "; ".join(values)


def _training_note(trainings: pd.DataFrame) -> str:
    length_rule = trainings["length_rule"].map({"total": "", "segment": " a segment"})
    in_words = trainings.assign(
        epochs=trainings["epochs"].astype(int),
        limit=trainings["max_length"].astype(str) + length_rule,
        selection=trainings["selection"].map({"best": "best on the validation set", "final": "final"}),
    )
    names = {"epochs": "Epochs", "limit": "Word pieces", "selection": "Checkpoint"}
    if "conventions" in trainings:  # an earlier release's table has no such column
        in_words["conventions"] = trainings["conventions"].map(_CONVENTIONS)
        names["conventions"] = "Conventions"
    settings = " ".join(f"{name}: {_setting_in_words(in_words, column)}." for column, name in names.items())
    restarts = trainings["seed"].nunique()
    summary = "One restart" if restarts == 1 else f"Medians of {restarts} restarts"
    return f"{summary}. {settings}"


def method_notes(tidy: pd.DataFrame) -> list[str]:
    """The notes under a table that say how its models were trained."""
    notes = []
    trainings = tidy.dropna(subset="seed")
    if len(trainings):
        notes.append(_training_note(trainings))
    if READY in set(tidy["dataset"]):
        notes.append(_READY_NOTE)
    return notes


def datasets_of(runs: pd.DataFrame, plan: Plan) -> list[str]:
    """The data sets that one encoder has a row for. It can be trained here, or be a ready checkpoint, or both."""
    present = set(runs["dataset"])
    if present == {READY}:
        return [READY]
    if READY in present:
        return [*plan["datasets"], READY]
    return plan["datasets"]


def interval_of(runs: pd.DataFrame, score: str) -> tuple[float, float]:
    """Of the `median` or the `overall` score. An earlier release's table can lack it, and is still redrawn."""
    first = runs.iloc[0]
    return first.get(f"{score}_low", math.nan), first.get(f"{score}_high", math.nan)


def median_with_interval(runs: pd.DataFrame, after: str = "") -> Cell:
    low, high = interval_of(runs, "median")
    return Cell(with_interval(runs["value"].median(), low, high, 1) + after, caveats.split(runs["caveats"]))


def majority(runs: pd.DataFrame) -> Cell:
    """The share of the commonest label. A table that version 0.1 made has none."""
    return Cell(number(runs.iloc[0].get("majority", math.nan), 1))


def _could_be_scored(runs: pd.DataFrame, evaluation: str) -> bool:
    """Whether a row's empty cell lacks a number, or has no meaning."""
    first = runs.iloc[0]
    if evaluation == "diagnostic" and first["classes"] != 3:
        return False
    if first["dataset"] != READY:
        return True
    is_on_a_users_set = "self" in set(runs["evaluation"])
    return evaluation != "self" and not is_on_a_users_set


def _unseen_median(runs: pd.DataFrame) -> str:
    """To follow a cell's score, if the models were trained on some of its rows."""
    if not runs.iloc[0].get("overlap"):
        return ""
    return f"; unseen {number(runs['unseen_value'].median(), 1)}"


def _evaluation_cells(runs: pd.DataFrame, evaluation: str) -> list[Cell]:
    """A row's score on one evaluation set and, but for the diagnostic's correlation, its baseline."""
    scored = runs[runs["evaluation"] == evaluation]
    if len(scored):
        score = median_with_interval(scored, _unseen_median(scored))
        baseline = majority(scored)
    else:
        score = Cell(NOT_AVAILABLE if _could_be_scored(runs, evaluation) else NO_VALUE)
        baseline = Cell(NO_VALUE)
    return [score] if evaluation == "diagnostic" else [score, baseline]


def _accuracy_row(runs: pd.DataFrame, name: str, classes: int, plan: Plan) -> list[Cell]:
    heading = Cell(f"{name} (two-class)" if classes == 2 else name)
    runs = runs[(runs["row"] == name) & (runs["classes"] == classes)]
    cells = []
    if len(runs):
        for evaluation in plan["evaluations"]:
            cells += _evaluation_cells(runs, evaluation)
    return [heading, *(cells or [Cell(NOT_AVAILABLE)])]


def _accuracy_sections(encoder: str, runs: pd.DataFrame, plan: Plan) -> list[Section]:
    """One encoder's rows with three classes, and then those with two."""
    classes_by_row = {}
    for dataset in datasets_of(runs, plan):
        classes_by_row[title(dataset)] = DATASETS[dataset].classes if dataset in DATASETS else ()
    classes_by_row |= dict(runs.groupby("row", sort=False)["classes"].unique())
    # As printed, CONTRAST comes after the rows that it is compared with.
    names = sorted(classes_by_row, key=lambda name: 3 not in classes_by_row[name])

    sections: list[Section] = []
    for classes in (3, 2):
        rows = [_accuracy_row(runs, name, classes, plan) for name in names if classes in classes_by_row[name]]
        if rows:
            heading = None if sections else Cell(encoder)
            sections.append(Section(heading, rows))
    return sections


def accuracies(tidy: pd.DataFrame, plan: Plan, caption: str) -> Table:
    """The layout of Bowman et al.'s Tables 4 and 5."""
    # A ready checkpoint has a row for each of the user's sets.
    on_users_set = ~tidy["evaluation"].isin(list(EVALUATIONS))
    ready_rows = "A ready checkpoint, on " + tidy["evaluation"].astype(str)
    tidy = tidy.assign(
        row=tidy["dataset"].map(title).mask(on_users_set, ready_rows),
        evaluation=tidy["evaluation"].mask(on_users_set, "self"),
        classes=np.where(tidy["metric"] == "two_class_accuracy", 2, 3),
    )
    sections = []
    for encoder, runs in tidy.groupby("encoder", sort=False):
        sections += _accuracy_sections(encoder, runs, plan)
    titles = []
    for evaluation in plan["evaluations"]:
        titles.append(EVALUATIONS[evaluation])
        if evaluation != "diagnostic":
            titles.append("Majority")
    notes = [*method_notes(tidy), f"{INTERVALS} Majority is the share of the commonest label in the set to its left."]
    return Table(caption, headings("Training data", *titles), "l" + "r" * len(titles), sections, notes)


def by_encoder(tidy: pd.DataFrame, plan: Plan, rows_of: Callable[[pd.DataFrame], list[list[Cell]]]) -> list[Section]:
    """A section for each encoder. `rows_of` lays out its runs on one data set, whose title is put before them."""
    sections = []
    for encoder, encoders_runs in tidy.groupby("encoder", sort=False):
        rows = []
        for dataset in plan["datasets"]:
            runs = encoders_runs[encoders_runs["dataset"] == dataset]
            untitled = rows_of(runs) if len(runs) else [[Cell(NOT_AVAILABLE)]]
            rows += [[Cell(title(dataset)), *cells] for cells in untitled]
        sections.append(Section(Cell(encoder), rows))
    return sections


def with_first_metric(runs: pd.DataFrame) -> pd.DataFrame:
    """Of a model that is scored with three classes and with two, a finding gives only the first."""
    return runs[runs["metric"] == runs["metric"].iloc[0]]


def accuracy_in_words(restarts: pd.DataFrame, where: str) -> str:
    """The median of one cell's restarts, with its interval and its baseline."""
    first = restarts.iloc[0]
    text = f"{restarts['value'].median():.1f}% {where}"
    if "majority" not in first:
        return text
    if pd.isna(first["median_low"]):
        interval = "too few premises for an interval"
    else:
        interval = f"95% interval {first['median_low']:.1f} to {first['median_high']:.1f}"
    text += f" ({interval}; the commonest label gets {first['majority']:.1f}%)"
    if not first.get("overlap"):
        return text
    if first["overlap"] == first["examples"]:
        return f"{text}, all of which it was trained on"
    unseen = restarts["unseen_value"].median()
    return f"{text}, or {unseen:.1f}% without the {counted(first['overlap'], 'row')} that it was trained on"
