"""The files that a grid's model jobs start from."""

from pathlib import Path

from nlilab.data.releases.catalogue import READY, task_file
from nlilab.evaluation.plans import ModelPlan
from nlilab.wiring.grid import EVALUATIONS, NEURON_SPLITS, Grid, files_of
from nlilab.wiring.schema import Training


def nli_splits(grid: Grid, stage: str, dataset: str) -> dict[str, str]:
    """What an NLI or hypothesis-only run trains on and is scored on. The paper scores no diagnostic on the latter."""
    shared = {name: EVALUATIONS[name] for name in grid.evaluations if stage == "nli" or name != "diagnostic"}
    return {"train": grid.catalogue[dataset].train, "validation": grid.catalogue[dataset].validation, **shared}


def checkpoint_splits(grid: Grid, dataset: str) -> dict[str, str]:
    """What a ready checkpoint is scored on: for its row of Table 4, or for one data set's easy and hard examples."""
    if dataset == READY:
        return {name: EVALUATIONS[name] for name in grid.evaluations}
    return {"self": grid.catalogue[dataset].validation}


def map_training(grid: Grid, dataset: str) -> Training:
    """A data map is no part of Bowman et al.'s study, so it doesn't follow their code."""
    changes = {"epochs": grid.config.audit.epochs, "selection": "final", "conventions": "standard"}
    return grid.training("nli", dataset).model_copy(update=changes)


def _splits(grid: Grid) -> list[str]:
    splits = [split for dataset in grid.datasets for split in nli_splits(grid, "nli", dataset).values()]
    if grid.ready:
        splits += checkpoint_splits(grid, READY).values()
    splits += [grid.pair_plans[name].split for name in grid.pairs]
    splits += NEURON_SPLITS.values() if grid.trained else grid.checkpoint_splits
    return list(dict.fromkeys(splits))


def release_names(grid: Grid) -> list[str]:
    """Every release file that the grid reads."""
    names = files_of(*_splits(grid))
    names += [task_file(task, split) for task in grid.tasks for split in ("train", "validation")]
    names += [name for plan in grid.test_sets for name in grid.test_releases(plan)]
    if not grid.obstacle_to_training():
        names += [name for used in grid.used_sets.values() for name in grid.test_releases(used.plan)]
    return list(dict.fromkeys(names))


def release_files(grid: Grid) -> list[Path]:
    return list(map(grid.release, release_names(grid)))


def own_files(grid: Grid, split: str) -> dict[str, Path]:
    """A user's `table`, and the `origin` of one that comes from the hub."""
    if path := grid.sources[split].path:
        return {"table": path}
    return {"table": grid.results / f"hub/{split}.parquet", "origin": grid.results / f"hub/{split}.json"}


def prepared(grid: Grid) -> list[Path]:
    """All that the model jobs start from: examples, pairs and encoders."""
    splits = [*_splits(grid), *(f"tasks/{task}.{part}" for task in grid.tasks for part in ("train", "validation"))]
    splits += [
        f"test/{key}"
        for key, plan in grid.test_files.items()
        if grid.evaluated and not grid.missing(grid.test_releases(plan))
    ]
    if not grid.obstacle_to_training():
        splits += [f"test/{key}" for key in grid.used_sets]
    pairs = [grid.results / f"pairs/{name}.tsv" for name in grid.pairs]
    return [*(grid.results / f"data/{split}.jsonl" for split in splits), *pairs, *encoder_records(grid)]


def fetched_for_evaluation(grid: Grid) -> dict[str, ModelPlan]:
    start = grid.training_plan.start if grid.training_plan else None
    return {plan.key: plan for plan in (*grid.evaluated, grid.judge, start) if plan and plan.backend.is_fetched}


def model_files(grid: Grid, plan: ModelPlan) -> list[Path]:
    """What a job reads a model from, in the order that the artifact `evaluation.steps.MODEL` takes."""
    backend = plan.backend
    files = [grid.results / f"encoders/evaluation/{plan.key}.json"] if backend.is_fetched else backend.files()
    files = [*files, *backend.plugin_files()]
    if plan.examples:
        files.append(grid.results / f"data/test/{plan.examples.key}.jsonl")
    return files


def encoder_records(grid: Grid) -> list[Path]:
    names = [f"data_study/{name}" for name in grid.starts]
    names += [f"neuron_study/{name}" for name in grid.neuron_encoders]
    names += [f"evaluation/{key}" for key in fetched_for_evaluation(grid)]
    if grid.config.collection.corpus and grid.config.collection.needs_matches:
        names.append("embedder")
    return [grid.results / f"encoders/{name}.json" for name in names]
