import pandas as pd

from job import Job, entry_point
from nlilab.scoring.neuron_study import logits_by_model, switch_row
from nlilab.storage import read_record, read_table, write_result


@entry_point
def main(job: Job) -> None:
    logits, sweeps = logits_by_model(job.input.models), list(map(read_record, job.input.records))
    rows = [
        switch_row(sweep, logits[sweep["model"]["model"]], read_table(probabilities))
        for sweep, probabilities in zip(sweeps, job.input.probabilities, strict=True)
    ]
    write_result(job.output.table, pd.DataFrame(rows), job.params.plan, sweeps)
