import logging
import time
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import torch

from job import STARTED, Job, entry_point
from model_job import running
from nlilab.encoders.checkpoints import load_checkpoint
from nlilab.encoders.loading import Pretrained, load_encoder, new_classifier
from nlilab.encoders.snapshots import folder_of
from nlilab.errors import InputError
from nlilab.estimating.costs import Cost, adoption_cost, training_cost
from nlilab.estimating.pair_costs import sweep_costs, whole_model_costs
from nlilab.estimating.stopwatch import Stopwatch
from nlilab.estimating.summary import summarise
from nlilab.storage import read_record
from nlilab.tasks import two_way
from nlilab.tasks.task import load_task
from nlilab.training.devices import describe
from nlilab.training.heads import StockModel, TaskModel


def folder(job: Job, record: str) -> Path:
    return folder_of(read_record(record), Path(job.config["running"]["cache"]))


def on_pairs(job: Job, name: str, pretrained: Pretrained) -> Iterator[Cost]:
    whole = job.params.neurons["whole_model"]
    for pairs in map(Path, job.params.pairs):
        yield from sweep_costs(pairs, pretrained, job.params.neurons["layers"])
        if not {name, pairs.stem} & set(whole["skip"]):
            yield from whole_model_costs(pairs, pretrained, whole)


def of_trainings(job: Job, device: torch.device, loads: list[float]) -> Iterator[Cost]:
    for record, kinds in groupby(job.params.trainings, lambda runs: runs.encoder):
        source, stopwatch = folder(job, record), Stopwatch()
        for runs in kinds:
            task, start = load_task(runs.task), time.monotonic()
            pretrained = new_classifier(source, task.labels) if runs.neuron_model else load_encoder(source)
            model = StockModel(pretrained) if runs.neuron_model else TaskModel(pretrained, task.head, task.labels)
            model.to(device)
            loads.append(time.monotonic() - start)
            prepare = partial(two_way.relabel, model=runs.neuron_model) if runs.neuron_model else list
            yield training_cost(runs, model, pretrained, task, stopwatch, prepare)
            if runs.neuron_model:
                pretrained.tokenizer.model_max_length = runs.settings.max_length
                yield from on_pairs(job, runs.neuron_model, pretrained)


def of_checkpoints(job: Job, device: torch.device, loads: list[float]) -> Iterator[Cost]:
    neurons = job.params.neurons
    for name, record in job.params.checkpoints.items():
        start = time.monotonic()
        pretrained = load_checkpoint(name, folder(job, record), neurons["labels"].get(name))
        model, cap = StockModel(pretrained).to(device), neurons["training"]["max_validation_rows"]
        loads.append(time.monotonic() - start)
        yield adoption_cost(model, pretrained, two_way.TASK, job.params.validation, cap)
        yield from on_pairs(job, name, pretrained)


@entry_point
def main(job: Job) -> None:
    if not job.params.trainings and not job.params.checkpoints:
        raise InputError("this config runs no model, so there is nothing to estimate")
    imports, data = time.monotonic() - STARTED, sum(Path(file).stat().st_size for file in job.input)
    loads: list[float] = []
    with running(job) as (device, _):
        costs = [*of_trainings(job, device, loads), *of_checkpoints(job, device, loads)]
        # The first load also imports the model's code, as every job's does.
        text = summarise(costs, imports + loads[0], data, job.params.side_by_side, describe(device))
    logging.getLogger("nlilab").info(text)
