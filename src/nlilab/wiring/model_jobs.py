"""A grid's model jobs, with like ones counted together, for the estimate and the doctor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from nlilab.data.releases.catalogue import READY
from nlilab.evaluation.steps import ModelEntry
from nlilab.records import ExplainedOptions
from nlilab.training.settings import Settings
from nlilab.wiring.grid import NEURON_SPLITS, Grid
from nlilab.wiring.inputs import checkpoint_splits, map_training, model_files, nli_splits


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


def _examples(grid: Grid, split: str) -> str:
    return str(grid.results / f"data/{split}.jsonl")


def _encoder_record(grid: Grid, study: str, key: str) -> str:
    return str(grid.results / f"encoders/{study}/{key}.json")


def checkpoints(grid: Grid) -> Iterator[Scorings]:
    """The ready checkpoints of the data study, and then those of the neuron study."""
    datasets = [name for name in (READY, *grid.datasets) if checkpoint_splits(grid, name)]
    files = [
        (_examples(grid, split), grid.training("nli", dataset).max_validation_rows)
        for dataset in datasets
        for split in checkpoint_splits(grid, dataset).values()
    ]
    if files:
        for key, name in grid.ready.items():
            record = _encoder_record(grid, "data_study", key)
            yield Scorings("checkpoints", len(datasets), name, record, grid.config.output_names(name), files)

    neurons = grid.config.neuron_study
    files = [(_examples(grid, split), neurons.training.max_validation_rows) for split in grid.checkpoint_splits]
    if grid.pairs:
        for key, name in grid.checkpoints.items():
            record = _encoder_record(grid, "neuron_study", key)
            labels = grid.config.output_names(name)
            yield Scorings("models", 1, name, record, labels, files, explained=neurons.options_of(name))


def evaluations(grid: Grid) -> Iterator[Scorings]:
    """Of the models that come ready."""
    cap = grid.config.evaluation.max_examples
    files = [(_examples(grid, f"test/{plan.key}"), cap) for plan in grid.test_sets]
    files.append((_examples(grid, f"test/{grid.edits.key}"), None))
    for plan in grid.evaluated:
        if plan.backend.is_fetched:
            paths = list(map(str, model_files(grid, plan)))
            yield Scorings("evaluation", len(files), plan.name, paths[0], None, files, plan.job_entry(), paths)


def served(grid: Grid) -> Iterator[tuple[str, list[tuple[str, int | None]]]]:
    """The name of each served model that is evaluated, with a file and its cap for each time that it is asked a set."""
    section = grid.config.evaluation
    for plan in grid.evaluated:
        if not plan.backend.is_remote:
            continue
        wordings = 1 + len(plan.backend.other_wordings()) if section.wordings else 1
        files = wordings * [(_examples(grid, f"test/{test.key}"), section.max_examples) for test in grid.test_sets]
        if section.pairs:
            files.append((_examples(grid, f"test/{grid.edits.key}"), None))
        yield plan.name, files


def _of_data_study(grid: Grid, stage: str, encoder: str, task: str, splits: Mapping[str, str], jobs: int) -> Trainings:
    study = grid.config.data_study
    return Trainings(
        stage=stage,
        jobs=jobs,
        encoder=_encoder_record(grid, "data_study", encoder),
        task=task,
        settings=study.training_by_task[task].settings,
        files={name: _examples(grid, split) for name, split in splits.items()},
        keeps_weights=stage == "nli" or stage in study.keep_weights,
    )


def _on_nli(grid: Grid, stage: str, encoder: str, dataset: str) -> Trainings:
    # An encoder that is not in Tables 4 and 5 is trained on NLI only to start its transfer runs.
    seeds = grid.config.data_study.seeds if encoder in grid.nli_table_encoders else grid.transfer_seeds
    runs = _of_data_study(grid, stage, encoder, stage, nli_splits(grid, stage, dataset), len(seeds))
    return replace(runs, settings=grid.training(stage, dataset).settings, shared_cap=runs.settings.max_validation_rows)


def _nli_trainings(grid: Grid, encoder: str) -> Iterator[Trainings]:
    is_in_tables = encoder in grid.nli_table_encoders
    for dataset in grid.datasets:
        if is_in_tables or (grid.tasks and dataset in grid.transfer_datasets):
            yield _on_nli(grid, "nli", encoder, dataset)
        if is_in_tables:
            yield _on_nli(grid, "hypothesis_only", encoder, dataset)


def _transfers(grid: Grid, encoder: str) -> Iterator[Trainings]:
    starts = len(grid.transfer_datasets) if encoder in grid.encoders else 0
    if encoder in grid.ready:
        starts += 1
    if not starts:
        return
    for task in grid.tasks:
        splits = {part: f"tasks/{task}.{part}" for part in ("train", "validation")}
        yield _of_data_study(grid, "transfer", encoder, task, splits, starts * len(grid.transfer_seeds))


def _data_maps(grid: Grid) -> Iterator[Trainings]:
    first_encoder = next(iter(grid.encoders))
    for dataset in grid.config.audit.data_map:
        if dataset in grid.datasets:
            runs = _on_nli(grid, "nli", first_encoder, dataset)
            yield replace(runs, jobs=1, settings=map_training(grid, dataset).settings, keeps_weights=False)


def _neuron_models(grid: Grid) -> Iterator[Trainings]:
    neurons = grid.config.neuron_study
    for model in grid.trained:
        yield Trainings(
            stage="models",
            jobs=1,
            encoder=_encoder_record(grid, "neuron_study", grid.key_of(neurons.encoder)),
            task="two_way",
            settings=neurons.training.settings,
            files={name: _examples(grid, split) for name, split in NEURON_SPLITS.items()},
            keeps_weights=True,
            neuron_model=model,
        )


def trainings(grid: Grid) -> Iterator[Trainings]:
    for encoder in grid.starts:
        if encoder in grid.encoders:
            yield from _nli_trainings(grid, encoder)
        yield from _transfers(grid, encoder)
    yield from _data_maps(grid)
    if grid.pairs:
        yield from _neuron_models(grid)
