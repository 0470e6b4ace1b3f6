import pandas as pd

from job import Job, entry_point
from nlilab.scoring.data_study import overall_scores, transfer_rows
from nlilab.scoring.predictions import run_has_collapsed
from nlilab.storage import Record, read_examples, read_record, read_table, write_result, write_table
from nlilab.tasks.task import load_task


@entry_point
def main(job: Job) -> None:
    examples = {
        task: list(read_examples(path)) for task, path in zip(job.params.tasks, job.input.examples, strict=True)
    }
    collapsed = [
        read_record(record)
        for record, logits in zip(job.input.intermediate_records, job.input.intermediate_logits, strict=True)
        if run_has_collapsed(read_table(logits))
    ]
    rows: list[Record] = []
    runs = list(map(read_record, job.input.records))
    for run, logits in zip(runs, job.input.logits, strict=True):
        name, bad_start = run["task"], run.get("intermediate") in collapsed
        rows.extend(transfer_rows(run, read_table(logits), load_task(name), examples[name], bad_start=bad_start))
    table = pd.DataFrame(rows)
    write_result(job.output.table, table, job.params.plan, runs, ["scikit-learn"])
    write_table(job.output.overall, overall_scores(table))
