from pathlib import Path

from job import Job, entry_point
from model_job import running
from nlilab.mediation.saved_sweep import PACKAGES, open_sweep
from nlilab.mediation.sweep import sweep_pairs
from nlilab.storage import write_layers, write_record


@entry_point
def main(job: Job) -> None:
    sweep = open_sweep(Path(job.input.model), Path(job.input.pairs))
    with running(job) as (device, resume):
        sweep.pretrained.model.to(device)
        write_layers(job.output.effects, sweep_pairs(sweep.pairs, sweep.pretrained, job.params.layers, resume))
    write_record(job.output.record, {**sweep.record, "device": device.type}, PACKAGES)
