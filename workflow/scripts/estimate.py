"""What a config will cost, from a few timed steps."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import torch

from job import STARTED, Job, log, run
from model_job import running
from nlilab.errors import InputError
from nlilab.estimating.costs import Cost, Stopwatch, scoring_cost, summarise, training_cost
from nlilab.estimating.pair_costs import sweep_costs, whole_model_costs
from nlilab.evaluation.steps import MODEL
from nlilab.models.folders import ModelFiles
from nlilab.models.heads import StockModel, TaskModel
from nlilab.models.loading import adopt, load_encoder, new_classifier
from nlilab.models.snapshots import folder_of
from nlilab.models.stored_training import load_ready
from nlilab.models.subjects import Subject
from nlilab.reruns.summaries import remade_by_upgrades
from nlilab.runtime.devices import describe
from nlilab.storage import read_record, record_beside
from nlilab.tasks import two_way
from nlilab.tasks.task import load_task
from nlilab.training.run_records import with_labels_of
from nlilab.wiring.requests import capped


def _folder(record: str) -> ModelFiles:
    return folder_of(read_record(record))


def _on_pairs(job: Job, subject: Subject) -> Iterator[Cost]:
    for pairs, whole in job.params.pairs.items():
        yield from sweep_costs(Path(pairs), subject, job.params.layers)
        if not {subject.name, Path(pairs).stem} & set(whole["skip"]):
            yield from whole_model_costs(Path(pairs), subject, whole)


def _of_trainings(job: Job, device: torch.device, loads: list[float]) -> Iterator[Cost]:
    for record, kinds in groupby(job.params.trainings, lambda runs: runs.encoder):
        source = _folder(record)
        stopwatch = Stopwatch()
        for runs in kinds:
            task = with_labels_of(runs.files["train"], load_task(runs.task, runs.settings.conventions))
            start = time.monotonic()
            model: torch.nn.Module
            if runs.neuron_model:
                pretrained = new_classifier(source, task.labels)
                model = StockModel(pretrained)
            else:
                pretrained = load_encoder(source)
                model = TaskModel(pretrained, task.head, task.labels, runs.settings.conventions)
            model.to(device)
            loads.append(time.monotonic() - start)
            prepare = partial(two_way.relabel, model=runs.neuron_model) if runs.neuron_model else list
            yield from training_cost(runs, model, pretrained, task, stopwatch, prepare)
            if runs.neuron_model:
                pretrained.tokenizer.model_max_length = runs.settings.max_length
                yield from _on_pairs(job, Subject(runs.neuron_model, pretrained))


def _of_checkpoints(job: Job, device: torch.device, loads: list[float]) -> Iterator[Cost]:
    for ready in job.params.checkpoints:
        start = time.monotonic()
        if ready.entry:
            scorer = MODEL.load(ready.entry, *map(Path, ready.model_files)).local_scorer(device)
        else:
            options = ready.explained or {}
            loaded = load_ready(_folder(ready.encoder))
            pretrained = adopt(ready.name, loaded, ready.labels, any_task="label" in options)
            subject = Subject(ready.name, pretrained, options)
            scorer = subject.scorer
            scorer.model.to(device)
        loads.append(time.monotonic() - start)
        yield scoring_cost(ready, scorer)
        if ready.stage == "models":
            yield from _on_pairs(job, subject)


@remade_by_upgrades
def estimate(job: Job) -> None:
    for name, files in job.params.served:
        requests = sum(capped(record_beside(path)["rows"], cap) for path, cap in files)
        log.warning("%s is served. Its sets take at most %s requests, and a few to probe it.", name, f"{requests:,}")
    if not job.params.trainings and not job.params.checkpoints:
        if job.params.served:
            return
        raise InputError("this config runs no model, so there is nothing to estimate")
    imports = time.monotonic() - STARTED
    data = sum(Path(file).stat().st_size for file in job.input)
    loads: list[float] = []
    with running(job) as (device, _):
        costs = [*_of_trainings(job, device, loads), *_of_checkpoints(job, device, loads)]
        # The first load also imports the model's code, as every job's does.
        text = summarise(costs, imports + loads[0], data, job.params.side_by_side, describe(device))
    log.warning(text)
    if job.params.has_own_training:
        log.warning("This leaves out the section `train`, whose jobs show their own time as they run.")


run(globals())
