"""Run one of the verbs' declared steps as a job: read its inputs from their files, and write its outputs to theirs."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from job import CODE, Job, run_job
from nlilab.files import replacing
from nlilab.pipeline.declarations import REPLIES, Context, Step, Unfinished

if TYPE_CHECKING:
    import numpy as np
    import torch

    from nlilab.runtime.resume import Resume


@dataclass
class _JobContext(Context):
    job: Job

    @contextmanager
    def on_device(self) -> Iterator[tuple["torch.device", "Resume"]]:
        from model_job import running

        with running(self.job) as claimed:
            yield claimed

    def _left_for(self, step: Step) -> Path:
        """It lies among that job's scratch files, and its name fits only these inputs and this code."""
        return self.job.results / "resume" / step.job.format_map(self.wildcards) / f"{self.job.recipe(step.name)}.npz"

    def hand_over(self, arrays: Mapping[str, "np.ndarray"], *, to: Step) -> None:
        from nlilab.storage import write_arrays

        outputs = [self.job.results / path for artifact in to.outputs for path in artifact.paths(self.wildcards)]
        if not all(path.exists() for path in outputs):
            with replacing(self._left_for(to)) as file:
                write_arrays(file, arrays)

    def handed_over(self) -> Mapping[str, "np.ndarray"] | None:
        from nlilab.storage import read_arrays

        path = self._left_for(_declared(self.job.params.step))
        return read_arrays(path) if path.exists() else None


def _declared(name: str) -> Step:
    module = CODE.scripts[name].removesuffix(".py").replace("/", ".")
    return getattr(import_module(module), name)


def _read_inputs(step: Step, job: Job) -> dict[str, Any]:
    inputs = {}
    for name, artifact in step.inputs.items():
        files = job.input.get(name)
        paths = [Path(files)] if isinstance(files, str) else list(map(Path, files or ()))
        if artifact.has_entry and job.params.get(name):
            inputs[name] = artifact.load(job.params[name], *paths)
        elif paths:
            inputs[name] = artifact.load(*paths)
    return inputs


def _perform(job: Job) -> None:
    step = _declared(job.params.step)
    wildcards = dict(job.wildcards.items())
    settings = {name: value for name, value in job.params.items() if name in step.setting_names}
    context = _JobContext(wildcards, job, opened=job.opened, replies_folder=job.results / REPLIES)
    try:
        values = step.run(context, _read_inputs(step, job), settings)
    except Unfinished as failure:
        step.write(failure.stand_ins, job.destination, wildcards)
        sys.exit(0)  # before the receipt is written
    step.write(values, job.destination, wildcards)


run_job(globals()["snakemake"], _perform)
