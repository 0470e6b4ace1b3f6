from pathlib import Path

import pandas as pd

from job import Job, entry_point
from nlilab.scoring.neuron_study import separating_neurons
from nlilab.storage import read_layers, read_record, read_table, write_result, write_table


@entry_point
def main(job: Job) -> None:
    logits, sweeps = (
        read_table(Path(job.input.model, "logits.tsv")),
        list(map(read_record, job.input.records)),
    )
    parts = [
        separating_neurons(sweep, logits, read_table(probabilities), read_layers(activations), job.params.grouping)
        for sweep, probabilities, activations in zip(
            sweeps, job.input.probabilities, job.input.activations, strict=True
        )
    ]
    write_result(job.output.table, pd.concat(scores for scores, _ in parts), job.params.plan, sweeps, ["scipy"])
    write_table(job.output.histograms, pd.concat(histograms for _, histograms in parts))
