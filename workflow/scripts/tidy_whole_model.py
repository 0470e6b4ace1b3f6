from importlib import import_module
from pathlib import Path

import pandas as pd

from job import Job, entry_point
from nlilab.storage import read_record, read_table, write_result


@entry_point
def main(job: Job) -> None:
    tidy = import_module(f"nlilab.scoring.whole_model.{job.wildcards.name}").tidy
    records = {Path(file).parent: read_record(file) for file in job.input.measurements if file.endswith(".json")}
    texts = {Path(file).stem: [read_table(file)] for file in job.input.texts}
    table = pd.concat(tidy(folder, *texts.get(folder.name, ()), **job.params.options) for folder in records)
    write_result(job.output.table, table, job.params.plan, list(records.values()), ["scipy"])
