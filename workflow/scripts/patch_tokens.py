from job import Job, entry_point
from nlilab.mediation.token_patches import TokensAndHeads
from whole_model_job import aligned, measure_and_save


@entry_point
def main(job: Job) -> None:
    with aligned(job) as (found, resume):
        measure_and_save(TokensAndHeads(found.stack), found, job.output[0], resume)
