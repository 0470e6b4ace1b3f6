import torch

from job import Job, entry_point
from nlilab.measurements import read_arrays
from nlilab.mediation.choice import group_pools, ranking, to_verify
from nlilab.mediation.neuron_patches import Groups, Singles
from nlilab.mediation.screening import MEAN
from nlilab.mediation.sites import sites_under
from whole_model_job import aligned, measure_and_save


@entry_point
def main(job: Job) -> None:
    screen = read_arrays(job.input.screen[0])
    ranked = ranking(screen)
    with aligned(job) as (found, resume):
        stack, sites = found.stack, sites_under(MEAN, list(screen))
        means = {site: torch.tensor(screen[site.key(MEAN)], device=stack.model.device) for site in sites}
        singles = Singles(stack, to_verify(ranked, job.params.verified, job.params.summed).to_dict("records"), means)
        measure_and_save(singles, found, job.output.singles[0], resume)
        groups = Groups(stack, group_pools(ranked).to_dict("records"), job.params.random_groups)
        measure_and_save(groups, found.held_out(), job.output.groups[0], resume, ("exact", "estimated"))
