"""Run one of the verbs' declared steps as a job: read its inputs from their files, and write its outputs to theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from job import CODE, Job, run_job
from nlilab.pipeline.declarations import Context, Step

if TYPE_CHECKING:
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


def _declared(name: str) -> Step:
    module = CODE.scripts[name].removesuffix(".py").replace("/", ".")
    return getattr(import_module(module), name)


def _read_inputs(step: Step, job: Job) -> dict[str, Any]:
    inputs = {}
    for name, artifact in step.inputs.items():
        files = job.input.get(name)
        if files:
            paths = [files] if isinstance(files, str) else files
            inputs[name] = artifact.read(*map(Path, paths))
    return inputs


def _perform(job: Job) -> None:
    step = _declared(job.params.step)
    wildcards = dict(job.wildcards.items())
    settings = {name: value for name, value in job.params.items() if name in step.setting_names}
    context = _JobContext(wildcards, job.cache, job, opened=job.opened)
    values = step.run(context, _read_inputs(step, job), settings)
    step.write(values, job.destination, wildcards)


run_job(globals()["snakemake"], _perform)
