"""Read release files into examples."""

from itertools import compress
from pathlib import Path

from job import Job, run
from nlilab.data.releases import intake
from nlilab.data.releases.descriptions import Split
from nlilab.data.releases.intake import ReleasedFile
from nlilab.storage import write_examples, write_record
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


def filter_split(job: Job) -> None:
    from nlilab.auditing import filtering, study
    from nlilab.data.tables.audited_set import plain_rows
    from nlilab.files import sha256
    from nlilab.storage import read_examples, read_record, write_table

    name, examples, whole = job.wildcards.name, list(read_examples(job.input.train)), read_record(job.input.record)
    whole["labels"] = sorted({example["label"] for example in examples})
    reasons, chosen = filtering.choose(rows := plain_rows({"train": examples}), "nli", **job.params.settings)
    for (role, kept), path in zip(chosen.items(), map(Path, job.output.examples), strict=True):
        count = write_examples(path, compress(examples, kept))
        record = filtering.record_of(whole, name, role, f"{name}_{role}", count, job.params.settings)
        write_record(path.with_suffix(".json"), {**record, "sha256": sha256(path)}, study.PACKAGES)
    removed = rows.loc[reasons.index, ["id", "premise", "hypothesis", "label"]].assign(reason=reasons)
    write_table(job.output.removed, removed.reset_index(names="row"))


run(globals())
