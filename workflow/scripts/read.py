"""Read release files into examples."""

from pathlib import Path

from job import Job, run
from nlilab.data.releases import intake
from nlilab.data.releases.descriptions import Split
from nlilab.data.releases.intake import ReleasedFile
from nlilab.storage import write_record
from nlilab.tasks.task import load_task


def read_split(job: Job) -> None:
    from nlilab.data.releases import readers

    split = job.params.split
    files = []
    for name, path, (rows, contents) in zip(split.files, job.input, job.params.official, strict=True):
        reader = getattr(readers, split.files[name])
        files.append(ReleasedFile(name, Path(path), reader, rows, contents))
    record = intake.read_split(split, files, Path(job.output.examples), job.params.synthetic)
    write_record(job.output.record, record)


def read_task(job: Job) -> None:
    reader = load_task(job.wildcards.task).read
    assert reader, "only the SuperGLUE tasks have files of their own"
    for index, (name, rows) in enumerate(job.params.official_rows.items()):
        split = Split(job.params.title, {name: job.wildcards.task})
        file = ReleasedFile(name, Path(job.input[index]), reader, rows)
        record = intake.read_split(split, [file], Path(job.output.examples[index]), job.params.synthetic)
        write_record(job.output.records[index], record)


run(globals())
