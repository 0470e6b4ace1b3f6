from pathlib import Path

from job import Job, entry_point
from nlilab.corpora.catalogue import TASKS, Split, task_file
from nlilab.corpora.intake import read_split
from nlilab.storage import write_record
from nlilab.tasks.task import load_task


@entry_point
def main(job: Job) -> None:
    name, root = job.wildcards.task, Path(job.params.source["root"])
    reader = load_task(name).read
    assert reader
    for part, examples, record in zip(("train", "validation"), job.output.examples, job.output.records, strict=True):
        file = task_file(name, part)
        write_record(record, read_split(Split(TASKS[name], {file: name}), {file: reader}, root, Path(examples)))
