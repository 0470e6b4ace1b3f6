from pathlib import Path

import pandas as pd
import torch

from job import Job, entry_point
from nlilab.mediation.saved_sweep import PACKAGES, open_sweep
from nlilab.mediation.traces import plain_runs
from nlilab.storage import write_layers, write_record, write_table


@entry_point
def main(job: Job) -> None:
    torch.set_num_threads(job.threads)
    sweep = open_sweep(Path(job.input.model), Path(job.input.pairs))
    probabilities, activations = plain_runs(sweep.pairs, sweep.pretrained)
    table = pd.DataFrame({"id": sweep.ids, "original": probabilities[:, 0], "edited": probabilities[:, 1]})
    write_table(job.output.probabilities, table)
    write_layers(job.output.activations, activations)
    write_record(job.output.record, sweep.record, PACKAGES)
