"""How much work each job is, and so what it asks of a cluster: time, memory, a GPU and a partition."""

import math
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nlilab.data.releases.catalogue import SPLITS, task_file
from nlilab.data.releases.registry import RELEASES
from nlilab.training.settings import Settings
from nlilab.wiring import slurm
from nlilab.wiring.schema import Config


@dataclass(frozen=True)
class Workload:
    steps: int
    trained: float
    """Items, counted once an epoch."""
    checked: float
    """Items predicted to select a checkpoint."""
    scorings: int
    """How often the evaluation sets are predicted at the end, at most."""


def capped(rows: int, cap: int | None) -> int:
    return min(rows, cap or rows)


def workload(settings: Settings, train_rows: int, validation_rows: int, items_a_row: Sequence[float]) -> Workload:
    """The rows are before any cap. `items_a_row` is for the training set and for the validation set."""
    items = capped(train_rows, settings.max_train_rows) * items_a_row[0]
    an_epoch = math.ceil(items / settings.batch_size)
    steps = capped(settings.planned_steps(items), settings.max_steps)
    checks = math.ceil(steps / settings.validate_every) if settings.selection == "best" else 0
    validation_items = capped(validation_rows, settings.max_validation_rows) * items_a_row[1]
    most_checked = settings.selection_rows * (1 if settings.conventions == "jiant" else items_a_row[1])
    a_check = min(validation_items, most_checked)
    return Workload(steps, items * steps / an_epoch, checks * a_check, 2 if checks > 1 else 1)


class Demand(NamedTuple):
    minutes: float
    mem_mb: float


# Cautious guesses for a large encoder on an older GPU. A job that runs out of time resumes, so too little is cheap.
_TRAINED_A_MINUTE = 700
_PREDICTED_A_MINUTE = 5000
ITEMS_A_ROW = {"multirc": 5.3, "record": 12.0}


def rows_of(split: str) -> int:
    """As released. A SuperGLUE task's split is named as tasks/rte.train."""
    if split.startswith("tasks/"):
        task, part = split.removeprefix("tasks/").split(".")
        return RELEASES[task_file(task, part)].rows
    if split not in SPLITS:  # a user's, whose size is not known until it is read
        return 50_000 if split.endswith(".train") else 5000
    described = SPLITS[split]
    return capped(sum(RELEASES[name].rows for name in described.files), described.first or described.sample)


def _training(settings: Settings, train: int, evaluations: list[int], items_a_row: float = 1) -> Demand:
    load = workload(settings, train, evaluations[0], (items_a_row, items_a_row))
    scored = items_a_row * sum(capped(rows, settings.max_validation_rows) for rows in evaluations)
    predicted = load.checked + load.scorings * scored
    minutes = 15 + load.trained / _TRAINED_A_MINUTE + predicted / _PREDICTED_A_MINUTE
    # Resuming holds a large encoder five times over: as loaded, as saved, its two moments, and the best so far.
    return Demand(minutes, mem_mb=10_000 + 0.003 * items_a_row * train)


def nli_training(settings: Settings, splits: Mapping[str, str]) -> Demand:
    train, *evaluations = map(rows_of, splits.values())
    return _training(settings, train, evaluations)


def task_training(settings: Settings, task: str) -> Demand:
    train, validation = (rows_of(f"tasks/{task}.{part}") for part in ("train", "validation"))
    return _training(settings, train, [validation], ITEMS_A_ROW.get(task, 1))


def partition(config: Config, *, gpu: bool) -> str | None:
    return (gpu and config.slurm.gpu_partition) or config.slurm.partition


def limits(config: Config, partitions: Sequence[slurm.Partition]) -> tuple[int, int | None]:
    """The most minutes and megabytes that a job in these asks for. One that asked for more could wait for ever."""
    minutes = [config.slurm.max_minutes or slurm.A_DAY, *(partition.minutes for partition in partitions)]
    # A node that Slurm was told nothing of counts as having 1 MB.
    memory = [config.slurm.max_mem_mb, *(partition.mem_mb for partition in partitions if partition.mem_mb > 1)]
    return min(filter(None, minutes)), min(filter(None, memory), default=None)


def resources(
    config: Config,
    demand: tuple[float, float] | Callable[[object], Demand],
    *,
    model: bool = False,
    partitions_called: Callable[[str | None], Sequence[slurm.Partition]] = lambda name: (),
) -> dict[str, object]:
    """A rule's resources. `demand` can be a function of its wildcards; `model` says that it runs one."""
    gpu = model and config.device != "cpu"
    name = partition(config, gpu=gpu)

    def first_demand(wildcards: object) -> Demand:
        return demand(wildcards) if callable(demand) else Demand(*demand)

    def ceilings() -> tuple[int, int | None]:
        return limits(config, partitions_called(name))

    def runtime(wildcards: object, attempt: int) -> int:
        most_minutes, _ = ceilings()
        return capped(math.ceil(first_demand(wildcards).minutes * attempt), most_minutes)

    def mem_mb(wildcards: object, attempt: int) -> int:
        _, most_memory = ceilings()
        # No further than double: most retries follow a time limit, and a large request waits longer.
        growth = min((1 + attempt) / 2, 2)
        return capped(math.ceil(first_demand(wildcards).mem_mb * growth), most_memory)

    optional = {"gpu": int(gpu), "slurm_partition": name, "slurm_account": config.slurm.account}
    return {"runtime": runtime, "mem_mb": mem_mb} | {key: value for key, value in optional.items() if value}


def jobs_side_by_side(config: Config, gpus: int) -> int:
    """How many model jobs share this machine's cores. `gpus` is the number given to `--resources`."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    present = shutil.which("nvidia-smi") is not None if visible is None else visible not in ("", "-1")
    return max(gpus, 1) if present and config.device in ("auto", "cuda") else 1
