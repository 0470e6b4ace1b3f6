"""A model's plain runs on a pair set, and the sweep of its top layers."""

from pathlib import Path

from job import Job, log, run
from nlilab.files import replacing
from nlilab.measurements import plain_table
from nlilab.mediation.traces import encode_pairs, identical_inputs, plain_runs
from nlilab.storage import MODEL_PACKAGES, read_arrays, write_arrays, write_record, write_table
from pair_job import on_pairs


def _handed_over(job: Job) -> Path:
    """Where a sweep leaves its plain runs for the trace, which then need not make them again."""
    return (
        job.results / "resume/traces" / job.wildcards.model / job.wildcards.pairs / f"{job.recipe('trace_pairs')}.npz"
    )


def trace_pairs(job: Job) -> None:
    with on_pairs(job) as (pretrained, rows, record, resume):
        pairs, made = encode_pairs(rows, pretrained), _handed_over(job)
        if made.exists():
            log.info("The sweep has made the plain runs.")
        plain = read_arrays(made) if made.exists() else plain_runs(pairs, pretrained, resume)
    probabilities, activations = plain_table([row["id"] for row in rows], plain)
    write_table(job.output.probabilities, probabilities)
    write_arrays(job.output.activations, activations)
    write_record(job.output.record, {**record, "identical_inputs": identical_inputs(pairs)}, MODEL_PACKAGES)


def sweep_pairs(job: Job) -> None:
    from nlilab.mediation import sweep

    with on_pairs(job) as (pretrained, rows, record, resume):
        pairs = encode_pairs(rows, pretrained)
        effects, plain = sweep.sweep_pairs(pairs, pretrained, job.params.layers, resume)
    write_arrays(job.output.effects, effects)
    write_record(job.output.record, {**record, "identical_inputs": identical_inputs(pairs)}, MODEL_PACKAGES)
    if not Path(job.output.record).with_name("traces.json").exists():
        with replacing(_handed_over(job)) as file:
            write_arrays(file, plain)


run(globals())
