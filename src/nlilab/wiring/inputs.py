"""What a grid's model jobs start from, and those jobs with like ones counted together, for the estimate."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nlilab.data.releases.catalogue import READY, task_file
from nlilab.evaluation.plans import ModelPlan
from nlilab.evaluation.steps import ModelEntry
from nlilab.records import ExplainedOptions
from nlilab.training.settings import Settings
from nlilab.wiring.grid import EVALUATIONS, NEURON_SPLITS, Grid, files_of
from nlilab.wiring.schema import Training


def nli_splits(grid: Grid, stage: str, dataset: str) -> dict[str, str]:
    """What an NLI or hypothesis-only run trains on and is scored on. The paper scores no diagnostic on the latter."""
    shared = {n: EVALUATIONS[n] for n in grid.evaluations if stage == "nli" or n != "diagnostic"}
    return {"train": grid.catalogue[dataset].train, "validation": grid.catalogue[dataset].validation, **shared}


def checkpoint_splits(grid: Grid, dataset: str) -> dict[str, str]:
    """What a ready checkpoint is scored on: for its row of Table 4, or for one data set's easy and hard examples."""
    if dataset == READY:
        return {name: EVALUATIONS[name] for name in grid.evaluations}
    return {"self": grid.catalogue[dataset].validation}


def map_training(grid: Grid, dataset: str) -> Training:
    return grid.training("nli", dataset).model_copy(update={"epochs": grid.config.audit.epochs, "selection": "final"})


def _splits(grid: Grid) -> list[str]:
    splits = [split for dataset in grid.datasets for split in nli_splits(grid, "nli", dataset).values()]
    splits += checkpoint_splits(grid, READY).values() if grid.ready else []
    splits += [grid.pair_plans[name].split for name in grid.pairs]
    splits += NEURON_SPLITS.values() if grid.trained else grid.checkpoint_splits
    return list(dict.fromkeys(splits))


def release_names(grid: Grid) -> list[str]:
    """Every release file that the grid reads."""
    names = files_of(*_splits(grid))
    names += [task_file(task, split) for task in grid.tasks for split in ("train", "validation")]
    names += [name for plan in grid.test_sets for name in grid.test_releases(plan)]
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
    pairs = [grid.results / f"pairs/{name}.tsv" for name in grid.pairs]
    return [*(grid.results / f"data/{split}.jsonl" for split in splits), *pairs, *encoder_records(grid)]


def fetched_for_evaluation(grid: Grid) -> dict[str, ModelPlan]:
    return {plan.key: plan for plan in (*grid.evaluated, grid.judge) if plan and plan.backend.is_fetched}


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
    names += ["embedder"] * bool(grid.config.collection.corpus and grid.config.collection.needs_matches)
    return [grid.results / f"encoders/{name}.json" for name in names]


@dataclass(frozen=True)
class Trainings:
    stage: str
    jobs: int
    encoder: str
    """The path of its record."""
    task: str
    settings: Settings
    files: dict[str, str]
    """Of examples: `train`, `validation`, and then any other evaluation sets."""
    keeps_weights: bool
    neuron_model: str | None = None
    shared_cap: int | None = None


@dataclass(frozen=True)
class Scorings:
    """Of a ready checkpoint, in one of the studies."""

    stage: str
    jobs: int
    name: str
    encoder: str
    labels: list[str] | dict[str, str] | None
    files: list[tuple[str, int | None]]
    """Of examples, each with its cap."""
    entry: ModelEntry | None = None
    """Of an evaluated model."""
    model_files: Sequence[str] = ()
    """What that is read from."""
    explained: ExplainedOptions | None = None
    """Its options in the neuron study."""


def checkpoints(grid: Grid) -> Iterator[Scorings]:
    def scorings(stage: str, jobs: int, study: str, name: str, caps: Iterable[tuple[str, int | None]]) -> Scorings:
        record = grid.results / f"encoders/{study}/{grid.key_of(name)}.json"
        files = [(str(grid.results / f"data/{split}.jsonl"), cap) for split, cap in caps]
        options = grid.config.neuron_study.options_of(name) if study == "neuron_study" else None
        return Scorings(stage, jobs, name, str(record), grid.config.output_names(name), files, explained=options)

    scored = {name: checkpoint_splits(grid, name).values() for name in (READY, *grid.datasets)}
    caps = [(split, grid.training("nli", name).max_validation_rows) for name in scored for split in scored[name]]
    for name in grid.ready.values() if caps else ():
        yield scorings("checkpoints", sum(map(bool, scored.values())), "data_study", name, caps)
    cap = grid.config.neuron_study.training.max_validation_rows
    for name in grid.checkpoints.values() if grid.pairs else ():
        yield scorings("models", 1, "neuron_study", name, [(split, cap) for split in grid.checkpoint_splits])


def evaluations(grid: Grid) -> Iterator[Scorings]:
    """Of the models that come ready."""
    section = grid.config.evaluation
    caps = [*((plan, section.max_examples) for plan in grid.test_sets), (grid.edits, None)]
    files = [(str(grid.results / f"data/test/{plan.key}.jsonl"), cap) for plan, cap in caps]
    for plan in grid.evaluated:
        if plan.backend.is_fetched:
            paths = list(map(str, model_files(grid, plan)))
            yield Scorings("evaluation", len(files), plan.name, paths[0], None, files, plan.job_entry(), paths)


def trainings(grid: Grid) -> Iterator[Trainings]:
    study, neurons = grid.config.data_study, grid.config.neuron_study

    def files(splits: Mapping[str, str]) -> dict[str, str]:
        return {name: str(grid.results / f"data/{split}.jsonl") for name, split in splits.items()}

    def of_data_study(stage: str, encoder: str, task: str, splits: Mapping[str, str], starts: int = 1) -> Trainings:
        record, settings = grid.results / f"encoders/data_study/{encoder}.json", study.training_by_task[task].settings
        kept = stage == "nli" or stage in study.keep_weights
        # An encoder that is not in Tables 4 and 5 is trained on NLI only to start its transfer runs.
        seeds = study.seeds if stage != "transfer" and encoder in grid.nli_table_encoders else grid.transfer_seeds
        return Trainings(stage, starts * len(seeds), str(record), task, settings, files(splits), kept)

    def on_nli(stage: str, encoder: str, dataset: str) -> Trainings:
        runs = of_data_study(stage, encoder, stage, nli_splits(grid, stage, dataset))
        own = grid.training(stage, dataset).settings
        return replace(runs, settings=own, shared_cap=runs.settings.max_validation_rows)

    for encoder in grid.starts:
        tabled, rows = encoder in grid.nli_table_encoders, encoder in grid.encoders and len(grid.transfer_datasets)
        for dataset in grid.datasets if encoder in grid.encoders else ():
            if tabled or (grid.tasks and dataset in grid.transfer_datasets):
                yield on_nli("nli", encoder, dataset)
            if tabled:
                yield on_nli("hypothesis_only", encoder, dataset)
        starts = rows + (encoder in grid.ready)
        for task in grid.tasks if starts else ():
            splits = {part: f"tasks/{task}.{part}" for part in ("train", "validation")}
            yield of_data_study("transfer", encoder, task, splits, starts)
    for dataset in set(grid.config.audit.data_map) & set(grid.datasets):
        runs = on_nli("nli", next(iter(grid.encoders)), dataset)
        yield replace(runs, jobs=1, settings=map_training(grid, dataset).settings, keeps_weights=False)
    record = str(grid.results / f"encoders/neuron_study/{grid.key_of(neurons.encoder)}.json")
    for model in grid.trained if grid.pairs else ():
        yield Trainings("models", 1, record, "two_way", neurons.training.settings, files(NEURON_SPLITS), True, model)
