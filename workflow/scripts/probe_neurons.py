from functools import partial

from threadpoolctl import threadpool_limits

from job import Job, entry_point
from nlilab.measurements import read_arrays, write_measurements
from nlilab.mediation.choice import ranking, to_verify
from nlilab.mediation.features import feature_shapes, features
from nlilab.mediation.passes import measure_pairs
from nlilab.scoring.probe_grid import probe_all
from whole_model_job import aligned


@entry_point
def main(job: Job) -> None:
    neurons = to_verify(ranking(read_arrays(job.input.screen[0])), job.params.verified, job.params.summed)
    with aligned(job) as (found, resume):
        stack = found.stack
        files = measure_pairs(found.pairs, partial(features, stack), feature_shapes(stack), stack.model.device, resume)
    # Each fit is so small that more threads only slow it.
    with threadpool_limits(1):
        rows, arrays = probe_all(files, found.about["held_out"], neurons, job.params.largest_probe)
    write_measurements(job.output[0], rows, {**found.about, **arrays}, found.record, "scikit-learn", "scipy")
