"""What the entry points that run a model share: a device of their own, state to resume from, and their inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from job import Job
from nlilab.models.loading import Pretrained, load_classifier
from nlilab.pairs.files import read_pairs
from nlilab.records import Example, PairRunRecord
from nlilab.storage import read_record
from nlilab.training.devices import claim_device
from nlilab.training.resume import Resume


@contextmanager
def running(job: Job) -> Iterator[tuple[torch.device, Resume]]:
    """Enter it once the task and the model are loaded, so that their code is part of the recipe."""
    torch.set_num_threads(job.threads)
    with claim_device(job.options["device"]) as device:
        yield device, Resume(job.scratch, job.recipe(), job.options["save_every"]).under(device.type)


@contextmanager
def on_pairs(job: Job) -> Iterator[tuple[Pretrained, list[Example], PairRunRecord, Resume]]:
    """For a job whose inputs are one of the neuron study's models and a pair set."""
    pretrained, model = load_classifier(Path(job.input.model)), read_record(Path(job.input.model, "run.json"))
    with running(job) as (device, resume):
        pretrained.model.to(device)
        record = PairRunRecord(model=model, pairs=read_record(job.input.record), device=device.type)
        yield pretrained, read_pairs(job.input.pairs), record, resume
