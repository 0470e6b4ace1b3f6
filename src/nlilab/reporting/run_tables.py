"""What the tables of trained models share: a section for each encoder, and medians over restarts."""

from collections.abc import Callable

import pandas as pd

from nlilab import caveats
from nlilab.corpora.catalogue import DATASETS, READY, TASKS, title
from nlilab.records import Plan
from nlilab.reporting.names import EVALUATIONS
from nlilab.reporting.table import NO_VALUE, NOT_AVAILABLE, Cell, Section, Table, headings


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


def _classes(runs: pd.DataFrame, dataset: str) -> tuple[int, ...]:
    if dataset in DATASETS:
        return DATASETS[dataset].classes
    return (2,) if (runs.loc[runs["dataset"] == dataset, "metric"] == "two_class_accuracy").any() else (3,)


def rows_of(runs: pd.DataFrame, plan: Plan) -> list[str]:
    """One encoder's rows. It can be trained here, or be a ready checkpoint, or both."""
    datasets = set(runs["dataset"])
    return [*(plan["datasets"] if datasets != {READY} else []), *datasets & {READY}]


def accuracies(tidy: pd.DataFrame, plan: Plan, caption: str) -> Table:
    def row(runs: pd.DataFrame, dataset: str, classes: int) -> list[Cell]:
        name = Cell(title(f"{dataset}_two_class" if classes == 2 else dataset))
        runs = runs[(runs["dataset"] == dataset) & ((runs["metric"] == "two_class_accuracy") == (classes == 2))]
        if runs.empty:
            return [name, Cell(NOT_AVAILABLE)]
        cells = {key: medians(runs[runs["evaluation"] == key]) for key in plan["evaluations"]}
        absent = {"diagnostic": classes == 2, "self": dataset == READY}
        return [name, *(Cell(NO_VALUE) if absent.get(key) else cells[key] for key in cells)]

    sections = []
    for encoder, runs in tidy.groupby("encoder", sort=False):
        heading: Cell | None = Cell(encoder)
        for classes in (3, 2):
            names = [name for name in rows_of(runs, plan) if classes in _classes(runs, name)]
            # As printed, CONTRAST comes after the rows that it is compared with.
            names.sort(key=lambda name: _classes(runs, name) == (2,))
            if names:
                sections.append(Section(heading, [row(runs, name, classes) for name in names]))
                heading = None
    header = headings("Training data", *(EVALUATIONS[key] for key in plan["evaluations"]))
    return Table(caption, header, "l" + "r" * len(plan["evaluations"]), sections, method(tidy))


def by_encoder(tidy: pd.DataFrame, plan: Plan, rows: Callable[[pd.DataFrame], list[list[Cell]]]) -> list[Section]:
    def named(runs: pd.DataFrame, name: str) -> list[list[Cell]]:
        return [[Cell(title(name)), *row] for row in (rows(runs) if len(runs) else [[Cell(NOT_AVAILABLE)]])]

    return [
        Section(Cell(encoder), [row for name in plan["datasets"] for row in named(runs[runs["dataset"] == name], name)])
        for encoder, runs in tidy.groupby("encoder", sort=False)
    ]


def median_accuracy(runs: pd.DataFrame, evaluation: str) -> float:
    """With the first of its numbers of classes. NaN if it was not scored on that set."""
    scored = runs[runs["evaluation"] == evaluation]
    return scored.loc[scored["metric"].isin(scored["metric"].head(1)), "value"].median()
