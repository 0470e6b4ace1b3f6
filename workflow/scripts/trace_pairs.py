from pathlib import Path

import numpy as np
import pandas as pd

from job import Job, entry_point
from model_job import running
from nlilab.mediation.plain_runs import plain_runs
from nlilab.mediation.saved_sweep import PACKAGES, open_sweep
from nlilab.storage import write_layers, write_record, write_table


@entry_point
def main(job: Job) -> None:
    sweep = open_sweep(Path(job.input.model), Path(job.input.pairs))
    with running(job) as (device, resume):
        sweep.pretrained.model.to(device)
        files = plain_runs(sweep.pairs, sweep.pretrained, resume)
    table = pd.DataFrame({"id": sweep.ids})
    table[["original", "edited"]] = np.load(files.pop("entailment"))
    table[["original_entailed", "edited_entailed"]] = np.load(files.pop("entailed")).astype(bool)
    write_table(job.output.probabilities, table)
    write_layers(job.output.activations, files)
    write_record(job.output.record, {**sweep.record, "device": device.type}, PACKAGES)
