"""The model jobs of a grid, with like jobs counted together: what the estimate is made from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nlilab.training.settings import Settings
from nlilab.wiring.grid import NEURON_SPLITS, Grid, slug
from nlilab.wiring.targets import nli_splits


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


def checkpoints(grid: Grid) -> dict[str, str]:
    """The path of each ready model's record."""
    return {name: str(grid.results / f"encoders/neuron_study/{key}.json") for key, name in grid.checkpoints.items()}


def trainings(grid: Grid) -> Iterator[Trainings]:
    study, neurons = grid.config.data_study, grid.config.neuron_study

    def files(splits: Mapping[str, str]) -> dict[str, str]:
        return {name: str(grid.results / f"data/{split}.jsonl") for name, split in splits.items()}

    def of_data_study(stage: str, encoder: str, task: str, splits: Mapping[str, str], starts: int = 1) -> Trainings:
        record, settings = grid.results / f"encoders/data_study/{encoder}.json", study.training_by_task[task].settings
        kept = stage == "nli" or stage in study.keep_weights
        return Trainings(stage, starts * len(study.seeds), str(record), task, settings, files(splits), kept)

    for encoder in grid.encoders:
        tabled = encoder in grid.nli_table_encoders
        for dataset in grid.datasets:
            if tabled or (grid.tasks and dataset in grid.transfer_datasets):
                yield of_data_study("nli", encoder, "nli", nli_splits(grid, "nli", dataset))
            if tabled:
                stage = "hypothesis_only"
                yield of_data_study(stage, encoder, stage, nli_splits(grid, stage, dataset))
        for task in grid.tasks if grid.transfer_datasets else ():
            splits = {part: f"tasks/{task}.{part}" for part in ("train", "validation")}
            yield of_data_study("transfer", encoder, task, splits, len(grid.transfer_datasets))
    record = str(grid.results / f"encoders/neuron_study/{slug(neurons.encoder)}.json")
    for model in grid.trained if grid.pairs else ():
        yield Trainings("models", 1, record, "two_way", neurons.training.settings, files(NEURON_SPLITS), True, model)
