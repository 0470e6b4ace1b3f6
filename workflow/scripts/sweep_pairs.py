from pathlib import Path

import torch

from job import Job, entry_point
from nlilab.mediation.saved_sweep import PACKAGES, open_sweep
from nlilab.mediation.sweep import sweep_pairs
from nlilab.storage import write_layers, write_record


@entry_point
def main(job: Job) -> None:
    torch.set_num_threads(job.threads)
    sweep = open_sweep(Path(job.input.model), Path(job.input.pairs))
    write_layers(job.output.effects, sweep_pairs(sweep.pairs, sweep.pretrained, job.params.layers))
    write_record(job.output.record, sweep.record, PACKAGES)
