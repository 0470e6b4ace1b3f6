"""Whether the disk, the cluster and the device can take a config's run."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch
from huggingface_hub import constants
from transformers import AutoConfig, AutoModel

from nlilab.doctor.trial_step import longest_input
from nlilab.errors import InputError
from nlilab.estimating.costs import resume_bytes
from nlilab.training.settings import Settings
from nlilab.wiring import inputs, model_jobs, requests, slurm
from nlilab.wiring.grid import Grid
from nlilab.wiring.schema import Config

Configs = Mapping[str, Mapping[str, Any]]
"""The config.json of each model that was found, by name."""
_GB = 1e9
_BYTES_A_ROW = 2000
"""A release's row, as downloaded, as read and as encoded. MNLI's, with their parses, are the longest."""
_QUEUE_SECONDS = 60
_STEP_SECONDS = 120


class _Planned(NamedTuple):
    encoder: str
    runs: model_jobs.Trainings


def _weight_bytes(configs: Configs) -> dict[str, int]:
    with torch.device("meta"):
        models = {name: AutoModel.from_config(AutoConfig.for_model(**config)) for name, config in configs.items()}
    return {name: torch.float32.itemsize * model.num_parameters() for name, model in models.items()}


def _trainings(grid: Grid, configs: Configs) -> list[_Planned]:
    """Those whose encoder was found."""
    names = grid.starts | grid.neuron_encoders
    planned = [_Planned(names[Path(runs.encoder).stem], runs) for runs in model_jobs.trainings(grid)]
    return [training for training in planned if training.encoder in configs]


def _free_bytes(folder: Path) -> int:
    nearest = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    return shutil.disk_usage(nearest).free


def _bytes_to_come(grid: Grid, trainings: list[_Planned], sizes: Mapping[str, int]) -> int:
    """What the run will keep, beyond what its folder already holds."""
    kept = sum(runs.jobs * sizes[encoder] for encoder, runs in trainings if runs.keeps_weights)
    kept += sum(sizes.get(name, 0) for name in grid.checkpoints.values())
    if not grid.generated:
        releases = [grid.releases[name] for name in inputs.release_names(grid) if name in grid.releases]
        kept += _BYTES_A_ROW * sum(release.rows for release in releases)
    already_there = sum(path.stat().st_size for path in grid.results.rglob("*") if path.is_file())
    return max(0, kept - already_there)


def disk(grid: Grid, configs: Configs, jobs: int | None) -> str:
    """`jobs` is how many a cluster may run at once."""
    sizes = _weight_bytes(configs)
    trainings = _trainings(grid, configs)
    states = [resume_bytes(sizes[encoder], keeps_best=runs.settings.selection == "best") for encoder, runs in trainings]
    largest_state = max(states, default=1)
    needed = _bytes_to_come(grid, trainings, sizes)
    free = _free_bytes(grid.results)
    found = (
        f"{grid.results} has {free / _GB:,.1f} GB free. The run will keep about {needed / _GB:,.1f} GB more, "
        f"and a running training holds up to {largest_state / _GB:,.1f} GB"
    )
    room = int((free - needed) // largest_state)
    if room < 1:
        raise InputError(f"{found}. Free some space, or set results_dir to a folder on a larger disk")
    if _free_bytes(Path(constants.HF_HUB_CACHE)) < sum(sizes.values()):
        advice = "Free some space, or set HF_HOME"
        raise InputError(f"{constants.HF_HUB_CACHE} has too little room for the models. {advice}")
    at_once = min(jobs or 0, sum(training.runs.jobs for training in trainings))
    if room < at_once:
        advice = f"Add --jobs {room}, or give results_dir {(needed + at_once * largest_state) / _GB:,.0f} GB"
        raise InputError(f"{found}. That is room for {room} at once, and --jobs is {jobs}. {advice}")
    return f"{found}. Check any quota yourself"


def _where_jobs_go(config: Config, *, gpu: bool) -> str:
    jobs = "GPU jobs" if gpu else "Jobs"
    everywhere = slurm.partitions().values()
    usable = [partition.name for partition in everywhere if partition.is_up and (partition.has_gpus or not gpu)]
    chosen = slurm.named(requests.partition(config, gpu=gpu))
    names = [partition.name for partition in chosen]
    if set(names) & set(usable):
        minutes, memory = requests.limits(config, chosen)
        return f"{jobs} go to {', '.join(names)}, and ask for at most {minutes:,} minutes and {memory or 0:,} MB."

    is_up = any(partition.is_up for partition in chosen)
    state = "has no GPUs" if is_up else "is not up. Its jobs would wait until it is"
    key = "slurm.gpu_partition" if gpu else "slurm.partition"
    advice = f"Set {key} to {' or '.join(usable)}" if usable else "No other partition will do at present"
    if gpu and not any(partition.has_gpus for partition in everywhere):
        advice += ". To use no GPU, set device: cpu"
    raise InputError(f"{jobs} would go to {' and '.join(names) or 'the default partition'}, which {state}. {advice}")


def partitions(config: Config) -> str:
    sentences = [_where_jobs_go(config, gpu=False)]
    if config.device != "cpu":
        sentences.append(_where_jobs_go(config, gpu=True))
    return " ".join(sentences)


def _on_a_node(config: Config) -> list[str]:
    """The start of a command that asks Slurm for what a training does."""
    gpu = config.device != "cpu"
    name = requests.partition(config, gpu=gpu)
    minutes, memory = requests.limits(config, slurm.named(name))
    options = {
        "time": min(minutes, 5),
        "mem": requests.capped(10_000, memory),
        "immediate": _QUEUE_SECONDS,
        "gpus": int(gpu),
        "partition": name,
        "account": config.slurm.account,
    }
    return ["srun", "--quiet", *(f"--{key}={value}" for key, value in options.items() if value)]


def _hardest_training(grid: Grid, configs: Configs) -> tuple[str, Mapping[str, Any], Settings]:
    """The name and the config of the largest encoder, and the settings of its largest batch."""
    trainings = _trainings(grid, configs)
    if not trainings:
        settings = Settings(learning_rate=1e-5, batch_size=1, epochs=1, max_length=128)
        return "a model like BERT-base", {"model_type": "bert"}, settings
    sizes = _weight_bytes(configs)

    def load(training: _Planned) -> tuple[int, int]:
        settings = training.runs.settings
        return sizes[training.encoder], settings.batch_size * longest_input(settings)

    encoder, runs = max(trainings, key=load)
    return encoder, configs[encoder], runs.settings


def _failure(name: str, process: subprocess.CompletedProcess[str], *, on_slurm: bool) -> InputError:
    lines = process.stderr.strip().splitlines() or [f"it was ended with status {process.returncode}"]
    explained = [line.removeprefix("Error: ") for line in lines if line.startswith("Error: ")]
    if explained:
        return InputError(explained[0])
    if on_slurm:
        advice = "Check slurm.account. If no node is free, wait for one with srun, "
        advice += "and run this there without the profile"
    else:
        advice = "Is there enough memory?"
    return InputError("\n".join([f"a step of {name} could not be taken. {advice}", *lines[-3:]]))


def training_step(grid: Grid, configs: Configs, *, on_slurm: bool) -> str:
    """Try the hardest training's step, in a process of its own."""
    name, config, settings = _hardest_training(grid, configs)
    task = json.dumps({"name": name, "config": config, "settings": asdict(settings), "device": grid.config.device})
    command = [sys.executable, "-P", "-m", "nlilab.doctor.trial_step"]
    patience = _STEP_SECONDS
    if on_slurm:
        command = _on_a_node(grid.config) + command
        patience += _QUEUE_SECONDS
    try:
        process = subprocess.run(
            command, input=task, capture_output=True, encoding="utf-8", errors="replace", timeout=patience
        )
    except subprocess.TimeoutExpired:
        advice = "Another of your runs may hold the GPU. If none does, this device is too slow for that model"
        raise InputError(f"two steps of {name} did not end in {patience} seconds. {advice}") from None
    if process.returncode:
        raise _failure(name, process, on_slurm=on_slurm)
    return process.stdout.strip()
