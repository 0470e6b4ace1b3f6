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


def medians(runs: pd.DataFrame) -> Cell:
    """Each metric's median over the restarts."""
    if runs.empty:
        return Cell(NOT_AVAILABLE)
    by_metric = runs.groupby("metric", sort=False)["value"].median()
    return Cell("/".join(f"{value:z.1f}" for value in by_metric), caveats.split(runs["caveats"]))


def _by_value(tidy: pd.DataFrame, column: str) -> str:
    """A setting's value, or its values and the tasks that have each."""
    if tidy[column].nunique() == 1:
        return str(tidy[column].iloc[0])
    groups = tidy.groupby(column)["task"].unique()
    return "; ".join(f"{value} ({', '.join(TASKS[task] for task in tasks)})" for value, tasks in groups.items())


def method(tidy: pd.DataFrame) -> list[str]:
    ready = ["A ready checkpoint had no NLI training here, and may have seen these sets."] * (
        READY in set(tidy["dataset"])
    )
    if (tidy := tidy.dropna(subset="seed").astype({"epochs": int})).empty:
        return ready
    restarts = tidy["seed"].nunique()
    described = tidy.assign(
        limit=tidy["max_length"].astype(str) + tidy["length_rule"].map({"total": "", "segment": " a segment"}),
        selection=tidy["selection"].map({"best": "best on the validation set", "final": "final"}),
    )
    names = {"epochs": "Epochs", "limit": "Word pieces", "selection": "Checkpoint"}
    settings = " ".join(f"{name}: {_by_value(described, column)}." for column, name in names.items())
    return [f"{'One restart' if restarts == 1 else f'Medians of {restarts} restarts'}. {settings}", *ready]


def rows_of(runs: pd.DataFrame, plan: Plan) -> list[str]:
    """One encoder's rows. It can be trained here, or be a ready checkpoint, or both."""
    datasets = set(runs["dataset"])
    return [*(plan["datasets"] if datasets != {READY} else []), *datasets & {READY}]


INTERVALS = "In brackets are 95% intervals, which resample premises and restarts."


def median_with_interval(runs: pd.DataFrame, after: str = "") -> Cell:
    """A table that version 0.1 made has no intervals, and can still be redrawn."""
    low, high = (runs.iloc[0].get(end, math.nan) for end in ("median_low", "median_high"))
    return Cell(with_interval(runs["value"].median(), low, high, 1) + after, caveats.split(runs["caveats"]))


def accuracies(tidy: pd.DataFrame, plan: Plan, caption: str) -> Table:
    # A ready checkpoint has a row for each of the user's sets.
    own = ~tidy["evaluation"].isin(list(EVALUATIONS))
    tidy = tidy.assign(
        row=tidy["dataset"].map(title).mask(own, "A ready checkpoint, on " + tidy["evaluation"].astype(str)),
        evaluation=tidy["evaluation"].mask(own, "self"),
        classes=np.where(tidy["metric"] == "two_class_accuracy", 2, 3),
    )

    def cells(runs: pd.DataFrame, key: str) -> list[Cell]:
        width = 1 if key == "diagnostic" else 2
        if len(scored := runs[runs["evaluation"] == key]):
            return [median_with_interval(scored), Cell(number(scored.iloc[0].get("majority", math.nan), 1))][:width]
        applies = runs["classes"].iloc[0] == 3 if key == "diagnostic" else True
        applies &= runs["dataset"].iloc[0] != READY or (key != "self" and "self" not in set(runs["evaluation"]))
        return headings(NOT_AVAILABLE if applies else NO_VALUE, NO_VALUE)[:width]

    sections = []
    for encoder, runs in tidy.groupby("encoder", sort=False):
        heading: Cell | None = Cell(encoder)
        asked = {title(name): DATASETS[name].classes if name in DATASETS else () for name in rows_of(runs, plan)}
        names = asked | dict(runs.groupby("row", sort=False)["classes"].unique())
        for classes in (3, 2):
            rows = []
            # As printed, CONTRAST comes after the rows that it is compared with.
            for name in sorted(
                (name for name in names if classes in names[name]), key=lambda name: 3 not in names[name]
            ):
                part = runs[(runs["row"] == name) & (runs["classes"] == classes)]
                values = [one for key in plan["evaluations"] for one in cells(part, key)] if len(part) else []
                rows.append([Cell(name + " (two-class)" * (classes == 2)), *(values or [Cell(NOT_AVAILABLE)])])
            if rows:
                sections.append(Section(heading, rows))
                heading = None
    titles = [text for key in plan["evaluations"] for text in [EVALUATIONS[key], *["Majority"] * (key != "diagnostic")]]
    notes = [*method(tidy), f"{INTERVALS} Majority is the share of the commonest label in the set to its left."]
    return Table(caption, headings("Training data", *titles), "l" + "r" * len(titles), sections, notes)


def by_encoder(tidy: pd.DataFrame, plan: Plan, rows: Callable[[pd.DataFrame], list[list[Cell]]]) -> list[Section]:
    def named(runs: pd.DataFrame, name: str) -> list[list[Cell]]:
        return [[Cell(title(name)), *row] for row in (rows(runs) if len(runs) else [[Cell(NOT_AVAILABLE)]])]

    return [
        Section(Cell(encoder), [row for name in plan["datasets"] for row in named(runs[runs["dataset"] == name], name)])
        for encoder, runs in tidy.groupby("encoder", sort=False)
    ]


def accuracy_in_words(runs: pd.DataFrame, where: str) -> str:
    """For a finding on the restarts of one cell, with the first of its numbers of classes."""
    first = runs.iloc[0]
    text = f"{runs.loc[runs['metric'] == first['metric'], 'value'].median():.1f}% {where}"
    if "majority" not in first:
        return text
    interval = f"95% interval {first['median_low']:.1f} to {first['median_high']:.1f}"
    interval = "too few premises for an interval" if pd.isna(first["median_low"]) else interval
    return f"{text} ({interval}; the commonest label gets {first['majority']:.1f}%)"
