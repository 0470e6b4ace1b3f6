"""What a grid's model jobs start from: release files, splits, pairs and encoders."""

from pathlib import Path

from nlilab.corpora.catalogue import READY, task_file
from nlilab.wiring.grid import EVALUATIONS, NEURON_SPLITS, Grid, files_of


def nli_splits(grid: Grid, stage: str, dataset: str) -> dict[str, str]:
    """What an NLI or hypothesis-only run trains on and is scored on. The paper scores no diagnostic on the latter."""
    shared = {n: EVALUATIONS[n] for n in grid.evaluations if stage == "nli" or n != "diagnostic"}
    return {"train": grid.catalogue[dataset].train, "validation": grid.catalogue[dataset].validation, **shared}


def checkpoint_splits(grid: Grid, dataset: str) -> dict[str, str]:
    """What a ready checkpoint is scored on: for its row of Table 4, or for one data set's easy and hard examples."""
    if dataset == READY:
        return {name: EVALUATIONS[name] for name in grid.evaluations}
    return {"self": grid.catalogue[dataset].validation}


def _splits(grid: Grid) -> list[str]:
    splits = [split for dataset in grid.datasets for split in nli_splits(grid, "nli", dataset).values()]
    splits += checkpoint_splits(grid, READY).values() if grid.ready else []
    splits += [grid.pair_plans[name].split for name in grid.pairs]
    splits += NEURON_SPLITS.values() if grid.trained else grid.checkpoint_splits
    return list(dict.fromkeys(splits))


def release_files(grid: Grid) -> list[Path]:
    """Every release file that the grid reads."""
    names = files_of(*_splits(grid))
    names += [task_file(task, split) for task in grid.tasks for split in ("train", "validation")]
    return [grid.root / name for name in dict.fromkeys(names)]


def own_files(grid: Grid, split: str) -> dict[str, Path]:
    """A user's `table`, and the `origin` of one that comes from the hub."""
    if path := grid.sources[split].path:
        return {"table": path}
    return {"table": grid.results / f"hub/{split}.parquet", "origin": grid.results / f"hub/{split}.json"}


def prepared(grid: Grid) -> list[Path]:
    """All that the model jobs start from: examples, pairs and encoders."""
    splits = [*_splits(grid), *(f"tasks/{task}.{part}" for task in grid.tasks for part in ("train", "validation"))]
    pairs = [grid.results / f"pairs/{name}.tsv" for name in grid.pairs]
    return [*(grid.results / f"data/{split}.jsonl" for split in splits), *pairs, *encoder_records(grid)]


def encoder_records(grid: Grid) -> list[Path]:
    names = [f"data_study/{name}" for name in grid.starts]
    names += [f"neuron_study/{name}" for name in grid.neuron_encoders]
    names += ["embedder"] * bool(grid.config.collection.corpus and grid.config.collection.needs_matches)
    return [grid.results / f"encoders/{name}.json" for name in names]
