import pandas as pd

from job import Job, entry_point
from nlilab import caveats
from nlilab.corpora.samples import sample
from nlilab.storage import read_examples, read_record, write_result


@entry_point
def main(job: Job) -> None:
    rows, records = [], list(map(read_record, job.input.records))
    for dataset, path, record in zip(job.params.datasets, job.input.examples, records, strict=True):
        (example,) = sample(read_examples(path), 1, salt=dataset)
        shown = {key: example[key] for key in ("id", "premise", "hypothesis", "label")}
        rows.append({"dataset": dataset, **shown, "caveats": caveats.join(record["caveats"])})
    write_result(job.output.table, pd.DataFrame(rows), job.params.plan, records)
