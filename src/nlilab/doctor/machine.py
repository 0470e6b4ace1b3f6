"""Whether the disk, the cluster and the device can take a config's run."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel

from nlilab.data.sets.challenges import ALL_RELEASES
from nlilab.doctor.trial_step import longest_input
from nlilab.errors import InputError
from nlilab.estimating.costs import resume_bytes
from nlilab.training.settings import Settings
from nlilab.wiring import inputs, requests, slurm
from nlilab.wiring.grid import Grid
from nlilab.wiring.schema import Config

Configs = Mapping[str, Mapping[str, Any]]
"""Of the models that were found, by name."""
_GB = 1e9
_BYTES_A_ROW = 2000
"""A release's row, as downloaded, as read and as encoded. MNLI's, with their parses, are the longest."""
_QUEUE_SECONDS, _STEP_SECONDS = 60, 120


def _weights(config: Mapping[str, Any]) -> int:
    with torch.device("meta"):
        return 4 * AutoModel.from_config(AutoConfig.for_model(**config)).num_parameters()


def _trainings(grid: Grid, configs: Configs) -> list[tuple[str, inputs.Trainings]]:
    """Each with the name of its encoder."""
    names = grid.starts | grid.neuron_encoders
    named = ((names[Path(runs.encoder).stem], runs) for runs in inputs.trainings(grid))
    return [(name, runs) for name, runs in named if name in configs]


def _free(folder: Path) -> int:
    return shutil.disk_usage(next(one for one in [folder, *folder.absolute().parents] if one.exists())).free


def disk(grid: Grid, configs: Configs, jobs: int | None) -> str:
    """`jobs` is how many a cluster may run at once."""
    sizes, trainings = {name: _weights(config) for name, config in configs.items()}, _trainings(grid, configs)
    kept = sum(runs.jobs * sizes[name] for name, runs in trainings if runs.keeps_weights)
    kept += sum(sizes.get(name, 0) for name in grid.checkpoints.values())
    releases = filter(None, map(ALL_RELEASES.get, [] if grid.generated else inputs.release_names(grid)))
    kept += _BYTES_A_ROW * sum(release.rows for release in releases)
    there = sum(path.stat().st_size for path in grid.results.rglob("*") if path.is_file())
    states = (resume_bytes(sizes[name], keeps_best=runs.settings.selection == "best") for name, runs in trainings)
    a_job = max(states, default=1)
    needed, free = max(0, kept - there), _free(grid.results)
    found = (
        f"{grid.results} has {free / _GB:,.1f} GB free. The run will keep about {needed / _GB:,.1f} GB more, "
        f"and a running training holds up to {a_job / _GB:,.1f} GB"
    )
    if (room := int((free - needed) // a_job)) < 1:
        raise InputError(f"{found}. Free some space, or set results_dir to a folder on a larger disk")
    if _free(grid.cache) < sum(sizes.values()):
        raise InputError(f"{grid.cache} has too little room for the models. Free some space, or set cache_dir")
    if jobs and room < (at_once := min(jobs, sum(runs.jobs for _, runs in trainings))):
        advice = f"Add --jobs {room}, or give results_dir {(needed + at_once * a_job) / _GB:,.0f} GB"
        raise InputError(f"{found}. That is room for {room} at once, and --jobs is {jobs}. {advice}")
    return f"{found}. Check any quota yourself"


def partitions(config: Config) -> str:
    lines = []
    for gpu in dict.fromkeys([False, config.device != "cpu"]):
        key, jobs = ("slurm.gpu_partition", "GPU jobs") if gpu else ("slurm.partition", "Jobs")
        chosen = slurm.named(requests.partition(config, gpu=gpu))
        fit = [one.name for one in slurm.partitions().values() if one.is_up and (one.has_gpus or not gpu)]
        if not any(one.name in fit for one in chosen):
            names = " and ".join(one.name for one in chosen) or "the default partition"
            other = f"Set {key} to {' or '.join(fit)}" if fit else "No other partition will do at present"
            state = "has no GPUs" if any(one.is_up for one in chosen) else "is not up. Its jobs would wait until it is"
            cpu = ". To use no GPU, set device: cpu" * (not any(one.has_gpus for one in slurm.partitions().values()))
            raise InputError(f"{jobs} would go to {names}, which {state}. {other}{cpu * gpu}")
        minutes, memory = requests.limits(config, chosen)
        lines.append(
            f"{jobs} go to {', '.join(one.name for one in chosen)}, and ask for at most {minutes:,} minutes "
            f"and {memory or 0:,} MB."
        )
    return " ".join(lines)


def _on_a_node(config: Config) -> list[str]:
    """The start of a command that asks Slurm for what a training does."""
    gpu = config.device != "cpu"
    name = requests.partition(config, gpu=gpu)
    minutes, memory = requests.limits(config, slurm.named(name))
    asked = {"time": min(minutes, 5), "mem": requests.capped(10_000, memory), "immediate": _QUEUE_SECONDS}
    optional = {"gpus": int(gpu), "partition": name, "account": config.slurm.account}
    return ["srun", "--quiet", *(f"--{key}={value}" for key, value in (asked | optional).items() if value)]


def training_step(grid: Grid, configs: Configs, *, on_slurm: bool) -> str:
    """Of the largest encoder, at its largest batch, in a process of its own."""
    choices = [(name, configs[name], runs.settings) for name, runs in _trainings(grid, configs)]
    stand_in = ("a model like BERT-base", {"model_type": "bert"}, Settings(1e-5, 1, 1, 128))
    sizes = {name: _weights(config) for name, config in configs.items()}
    name, config, settings = max(
        choices, key=lambda one: (sizes[one[0]], one[2].batch_size * longest_input(one[2])), default=stand_in
    )
    line = [*(_on_a_node(grid.config) if on_slurm else ()), sys.executable, "-P", "-m", "nlilab.doctor.trial_step"]
    task = json.dumps({"name": name, "config": config, "settings": asdict(settings), "device": grid.config.device})
    patience = _STEP_SECONDS + _QUEUE_SECONDS * on_slurm
    try:
        done = subprocess.run(
            line, input=task, capture_output=True, encoding="utf-8", errors="replace", timeout=patience
        )
    except subprocess.TimeoutExpired:
        advice = "Another of your runs may hold the GPU. If none does, this device is too slow for that model"
        raise InputError(f"two steps of {name} did not end in {patience} seconds. {advice}") from None
    if not done.returncode:
        return done.stdout.strip()
    lines = done.stderr.strip().splitlines() or [f"it was ended with status {done.returncode}"]
    for told in (line for line in lines if line.startswith("Error: ")):
        raise InputError(told.removeprefix("Error: "))
    busy = "Check slurm.account. If no node is free, wait for one with srun, and run this there without the profile"
    advice = busy if on_slurm else "Is there enough memory?"
    raise InputError("\n".join([f"a step of {name} could not be taken. {advice}", *lines[-3:]]))
