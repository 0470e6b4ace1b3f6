from job import Job, entry_point
from nlilab.measurements import write_measurements
from nlilab.mediation.choice import ranking
from nlilab.mediation.screening import screen
from whole_model_job import aligned


@entry_point
def main(job: Job) -> None:
    with aligned(job) as (found, resume):
        arrays = screen(found.stack, found.pairs, found.about["held_out"], resume)
    write_measurements(job.output[0], ranking(arrays).assign(method="estimated"), arrays, found.record)
