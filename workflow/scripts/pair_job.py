"""What the entry points that run a model on minimal pairs share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from job import Job
from model_job import running
from nlilab.explanation.checkpoints import checked_on_pairs, subject_of
from nlilab.models.loading import load_for_patching
from nlilab.models.subjects import Subject
from nlilab.pairs.files import read_pairs
from nlilab.records import Example, PairRunRecord
from nlilab.runtime.resume import Resume
from nlilab.storage import read_record


@contextmanager
def on_pairs(job: Job) -> Iterator[tuple[Subject, list[Example], PairRunRecord, Resume]]:
    """For a job whose inputs are one of the neuron study's models and a pair set."""
    pretrained, model = load_for_patching(Path(job.input.model)), read_record(Path(job.input.model, "run.json"))
    with running(job) as (device, resume):
        pretrained.model.to(device)
        subject, pairs = subject_of(pretrained, model), read_pairs(job.input.pairs)
        model = checked_on_pairs(subject, model, pairs)
        record = PairRunRecord(model=model, pairs=read_record(job.input.record), device=device.type, precision="fp32")
        yield subject, pairs, record, resume
