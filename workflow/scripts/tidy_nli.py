import pandas as pd

from job import Job, entry_point
from nlilab.corpora.catalogue import DATASETS
from nlilab.scoring.data_study import nli_rows
from nlilab.storage import read_record, read_table, write_result


@entry_point
def main(job: Job) -> None:
    runs = list(map(read_record, job.input.records))
    rows = [
        row
        for run, logits in zip(runs, job.input.logits, strict=True)
        for row in nli_rows(run, read_table(logits), DATASETS[run["dataset"]].classes)
    ]
    write_result(job.output.table, pd.DataFrame(rows), job.params.plan, runs, ["scikit-learn"])
