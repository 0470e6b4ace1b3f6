"""Read a user's tables into examples."""

from pathlib import Path

from job import Job, log, run
from nlilab.corpora.own.splits import Opened, open_file, save, save_remarks, split_and_save


def read_own_dataset(job: Job) -> None:
    name, files = job.wildcards.name, {key: Path(path) for key, path in job.input.items()}

    def opened(part: str, subject: str) -> Opened:
        return open_file(files[f"{part}_table"], job.params.reading, subject, files.get(f"{part}_origin"))

    validation = opened("validation", f"{name}'s validation set") if "validation_table" in files else None
    train = opened("train", f"{name}'s training set" if validation else name)
    paths = [Path(path) for path in (*job.output.examples, job.output.remarks)]
    for caveat in split_and_save(name, train, validation, job.params.share, job.params.seed, paths):
        log.warning("Note: %s", caveat)


def read_own_pairs(job: Job) -> None:
    name, files = job.wildcards.name, {key: Path(path) for key, path in job.input.items()}
    opened = open_file(files["table"], job.params.reading, f"the source of the {name} pairs", files.get("origin"))
    save(Path(job.output.examples), name, opened.contents.examples, opened.files, opened.caveats)
    save_remarks(Path(job.output.remarks), opened.remarks)
    for caveat in opened.caveats:
        log.warning("Note: %s", caveat)


run(globals())
