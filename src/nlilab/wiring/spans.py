"""The rows and columns that a result spans: those that the config asks for, and those that it can't do without."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from nlilab.data.releases.catalogue import NO_TRAINING
from nlilab.evaluation.plans import names_for_results
from nlilab.records import Plan
from nlilab.wiring.grid import NEURON_SPLITS, Grid


@dataclass(frozen=True)
class Scope:
    """The part of a grid that one job reads."""

    datasets: list[str]
    transfer_rows: list[str]
    ready: list[str]
    models: list[str]
    pairs: list[str]
    about: str | None = None
    """The one model that the result is about, if there is a result for each."""


def whole(grid: Grid) -> Scope:
    return Scope(grid.datasets, grid.transfer_datasets, list(grid.ready), list(grid.models), grid.pairs)


class Span(NamedTuple):
    asked: Plan
    """The rows and columns that the config asks for, available or not."""
    required: dict[str, list[str]]
    """By kind of data, the lists that must not come out empty."""


def nothing(grid: Grid, scope: Scope) -> Span:
    """For a need that a result can do without."""
    return Span({}, {})


def datasets(grid: Grid, scope: Scope) -> Span:
    asked = [name for name in grid.config.data_study.datasets if name != NO_TRAINING]
    return Span({"datasets": asked}, {"datasets": scope.datasets})


def nli_scores(grid: Grid, scope: Scope) -> Span:
    asked, required = datasets(grid, scope)
    if scope.ready and not scope.datasets:  # ready checkpoints need only something to be scored on
        required = {"evaluations": grid.evaluations}
    return Span(asked | {"evaluations": ["self", "mnli", "diagnostic"]}, required)


def hypothesis_only_scores(grid: Grid, scope: Scope) -> Span:
    asked, required = datasets(grid, scope)
    return Span(asked | {"evaluations": ["self", "mnli"]}, required)


def tasks(grid: Grid, scope: Scope) -> Span:
    asked = {"datasets": grid.transfer_rows, "tasks": grid.config.data_study.tasks}
    return Span(asked, {"datasets": [*scope.transfer_rows, *scope.ready], "tasks": grid.tasks})


def exports(grid: Grid, scope: Scope) -> Span:
    return Span({}, {"exports": list(grid.exports)})


def pairs(grid: Grid, scope: Scope) -> Span:
    study = grid.config.neuron_study
    models = [name for name in study.models if scope.about in (None, grid.key_of(name))]
    asked = {"models": models, "pairs": [pair_set.name for pair_set in study.pairs]}
    return Span(asked, {"models": scope.models, "pairs": scope.pairs})


def pairs_and_accuracy(grid: Grid, scope: Scope) -> Span:
    asked, required = pairs(grid, scope)
    return Span(asked | {"accuracy": [NEURON_SPLITS["validation"]]}, required)


def whole_model(grid: Grid, scope: Scope) -> Span:
    asked, _ = pairs(grid, scope)
    skipped = grid.config.neuron_study.whole_model.skip
    unskipped = {kind: [name for name in names if name not in skipped] for kind, names in asked.items()}
    required = {
        "models": [key for key in scope.models if key in grid.whole_models],
        "pairs": [name for name in scope.pairs if name in grid.whole_pairs],
    }
    return Span(unskipped, required)


def evaluated_models(grid: Grid, scope: Scope) -> Span:
    models = names_for_results(grid.evaluated)
    return Span(models, models)


def evaluation(grid: Grid, scope: Scope) -> Span:
    models = evaluated_models(grid, scope).asked
    asked = [plan.name for plan in grid.test_plans]
    available = [plan.name for plan in grid.test_sets]
    return Span(models | {"test_sets": asked}, models | {"test_sets": available})


def training(grid: Grid, scope: Scope) -> Span:
    seeds = list(map(str, grid.training_plan.seeds)) if grid.training_plan else []
    return Span({}, {"train": seeds, "train.on": [] if grid.obstacle_to_training() else seeds})


def _of_audited(grid: Grid, names: Iterable[str], kind: str = "datasets") -> Span:
    """`kind` says what the config lacks if there are no such `names`."""
    asked = [name for name in names if name != NO_TRAINING]
    available = [name for name in asked if name in (*grid.datasets, *grid.other_sets)]
    return Span({"datasets": asked}, {kind: asked, "datasets": available})


def all_sets(grid: Grid, scope: Scope) -> Span:
    return _of_audited(grid, [*grid.config.data_study.datasets, *grid.other_sets])


def audited_sets(grid: Grid, scope: Scope) -> Span:
    names = all_sets(grid, scope).asked["datasets"]
    return _of_audited(grid, [name for name in names if name not in grid.config.audit.skip])


def own_sets(grid: Grid, scope: Scope) -> Span:
    return _of_audited(grid, [name for name in grid.config.datasets if name in grid.audited], "own")


def compared_sets(grid: Grid, scope: Scope) -> Span:
    own = [name for name, dataset in grid.config.datasets.items() if dataset.nli and name in grid.audited]
    names = grid.config.audit.compare or own
    asked, required = _of_audited(grid, names if len(names) > 1 else [], "audit.compare")
    if len(required["datasets"]) < 2:
        required["datasets"] = []
    return Span(asked, required)


def exported_sets(grid: Grid, scope: Scope) -> Span:
    return _of_audited(grid, grid.exports)


def mapped_sets(grid: Grid, scope: Scope) -> Span:
    return _of_audited(grid, grid.config.audit.data_map, "audit.data_map")


def filtered_sets(grid: Grid, scope: Scope) -> Span:
    return _of_audited(grid, [*grid.config.audit.filter, *grid.origins], "audit.filter")


def evaluation_of_filtered_sets(grid: Grid, scope: Scope) -> Span:
    filtered = filtered_sets(grid, scope)
    evaluated = evaluation(grid, scope)
    return Span(filtered.asked | evaluated.asked, filtered.required | evaluated.required)
