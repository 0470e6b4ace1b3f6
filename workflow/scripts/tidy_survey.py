import pandas as pd

from job import Job, entry_point
from nlilab import caveats
from nlilab.artifacts.pmi import strongest_associations
from nlilab.storage import read_record, read_table, write_result


@entry_point
def main(job: Job) -> None:
    parts, records = [], list(map(read_record, job.input.records))
    for record, statistics, words in zip(records, job.input.statistics, job.input.words, strict=True):
        if job.wildcards.name == "text_statistics":
            tables = {record["dataset"]: read_table(statistics)}
        else:
            tables = strongest_associations(record["dataset"], read_table(words))
        for dataset, table in tables.items():
            table.insert(0, "dataset", dataset)
            parts.append(table.assign(caveats=caveats.join(record["data"]["caveats"])))
    write_result(job.output.table, pd.concat(parts), job.params.plan, records)
