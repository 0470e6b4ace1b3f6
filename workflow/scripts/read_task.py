from pathlib import Path

from job import Job, entry_point
from nlilab.corpora.descriptions import Split
from nlilab.corpora.intake import Source, read_split
from nlilab.storage import write_record
from nlilab.tasks.task import load_task


@entry_point
def main(job: Job) -> None:
    reader = load_task(job.wildcards.task).read
    assert reader
    for index, (name, rows) in enumerate(job.params.official_rows.items()):
        split, source = (
            Split(job.params.title, {name: job.wildcards.task}),
            Source(name, Path(job.input[index]), reader, rows),
        )
        record = read_split(split, [source], Path(job.output.examples[index]), job.params.synthetic)
        write_record(job.output.records[index], record)
