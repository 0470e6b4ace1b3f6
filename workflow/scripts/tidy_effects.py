import pandas as pd

from job import Job, entry_point
from nlilab.scoring.neuron_study import logits_by_model, mean_effects
from nlilab.storage import read_layers, read_record, write_result


@entry_point
def main(job: Job) -> None:
    logits, sweeps = logits_by_model(job.input.models), list(map(read_record, job.input.records))
    parts = [
        mean_effects(sweep, logits[sweep["model"]["model"]], read_layers(effects))
        for sweep, effects in zip(sweeps, job.input.effects, strict=True)
    ]
    write_result(job.output.table, pd.concat(parts), job.params.plan, sweeps)
