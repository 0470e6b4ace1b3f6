"""Put a model that an earlier release patched to the checks that a new run starts with."""

from collections.abc import Callable

from job import Job, run
from nlilab.mediation.aligned_set import align_set
from nlilab.mediation.sweep import sweep_pairs
from nlilab.mediation.traces import encode_pairs, has_top_layers
from nlilab.reruns.rechecks import recheck_patching, write_outcome
from pair_job import on_pairs


def _note(job: Job, study: str, check: Callable[[], None]) -> None:
    folder = f"{study}/{job.wildcards.model}/{job.wildcards.pairs}"
    write_outcome(job.output.outcome, recheck_patching(check, folder, f"this model on the {job.wildcards.pairs} pairs"))


def recheck_sweep(job: Job) -> None:
    def check() -> None:
        with on_pairs(job) as (subject, rows, _, _):
            if has_top_layers(subject):
                pairs = encode_pairs(rows, subject.pretrained)
                sweep_pairs([min(pairs, key=len), max(pairs, key=len)], subject.pretrained, job.params.layers)

    _note(job, "sweeps", check)


def recheck_whole_model(job: Job) -> None:
    def check() -> None:
        with on_pairs(job) as (subject, rows, record, _):
            align_set(subject, rows, record, job.params.max_pairs)

    _note(job, "whole_model", check)


run(globals())
