"""What the entry points of the whole-model study share: its pairs, and a pass over them that ends in files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from job import Job
from model_job import running
from nlilab.measurements import write_measurements
from nlilab.mediation.aligned_set import AlignedSet, open_aligned
from nlilab.mediation.passes import measure_pairs
from nlilab.mediation.patching import Experiment
from nlilab.training.resume import Resume


@contextmanager
def aligned(job: Job) -> Iterator[tuple[AlignedSet, Resume]]:
    found = open_aligned(Path(job.input.model), Path(job.input.pairs), job.params.max_pairs)
    with running(job) as (device, resume):
        found.stack.model.to(device)
        yield replace(found, record={**found.record, "device": device.type}), resume


def measure_and_save(
    experiment: Experiment, found: AlignedSet, path: str, resume: Resume, arrays: Sequence[str] = ("exact",)
) -> None:
    shapes = {"total": (), **dict.fromkeys(arrays, (len(experiment.rows),))}
    own = replace(resume, folder=resume.folder / Path(path).stem)
    files = measure_pairs(found.pairs, experiment, shapes, found.stack.model.device, own)
    values = {name: np.load(file, mmap_mode="r") for name, file in files.items()}
    write_measurements(path, experiment.rows, {**found.about, **values}, found.record)
