"""A model's plain runs on a pair set, and the sweep of its top layers."""

from pathlib import Path

from job import Job, log, run
from nlilab.explanation.mediation.sites import NO_TOP_LAYERS
from nlilab.explanation.mediation.traces import encode_pairs, has_top_layers, identical_inputs, plain_runs, predictions
from nlilab.files import replacing
from nlilab.measurements import plain_table
from nlilab.storage import MODEL_PACKAGES, read_arrays, write_arrays, write_record, write_table
from pair_job import on_pairs


def _handed_over(job: Job) -> Path:
    """Where a sweep leaves its plain runs for the trace, which then need not make them again."""
    return (
        job.results / "resume/traces" / job.wildcards.model / job.wildcards.pairs / f"{job.recipe('trace_pairs')}.npz"
    )


def trace_pairs(job: Job) -> None:
    with on_pairs(job) as (subject, rows, record, resume):
        if has_top_layers(subject):
            pairs, made = encode_pairs(rows, subject.pretrained), _handed_over(job)
            if made.exists():
                log.info("The sweep has made the plain runs.")
            plain = read_arrays(made) if made.exists() else plain_runs(pairs, subject.pretrained, resume)
            identical = identical_inputs(pairs)
        else:
            plain, identical = predictions(rows, subject, resume)
    probabilities, activations = plain_table([row["id"] for row in rows], plain)
    write_table(job.output.probabilities, probabilities)
    write_arrays(job.output.activations, activations)
    write_record(job.output.record, {**record, "identical_inputs": identical}, MODEL_PACKAGES)


def sweep_pairs(job: Job) -> None:
    from nlilab.explanation.mediation import sweep

    with on_pairs(job) as (subject, rows, record, resume):
        if not has_top_layers(subject):
            write_arrays(job.output.effects, {})
            lack = [f"the top layers of {subject.name}: {NO_TOP_LAYERS}"]
            write_record(job.output.record, {**record, "identical_inputs": 0, "not_available": lack}, MODEL_PACKAGES)
            return
        pairs = encode_pairs(rows, subject.pretrained)
        effects, plain = sweep.sweep_pairs(pairs, subject.pretrained, job.params.layers, resume)
    write_arrays(job.output.effects, effects)
    write_record(job.output.record, {**record, "identical_inputs": identical_inputs(pairs)}, MODEL_PACKAGES)
    if not Path(job.output.record).with_name("traces.json").exists():
        with replacing(_handed_over(job)) as file:
            write_arrays(file, plain)


run(globals())
