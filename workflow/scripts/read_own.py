"""Read a user's tables into examples."""

from pathlib import Path

from job import Job, log, run
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.splits import Opened, open_file, save, save_remarks, unedited
from nlilab.errors import InputError


def _open(job: Job, prefix: str, reading: Reading, subject: str) -> Opened:
    origin = job.input.get(f"{prefix}origin")
    opened = open_file(Path(job.input[f"{prefix}table"]), reading, subject, origin and Path(origin))
    log.warning(opened.how_read)
    return opened


def read_own_dataset(job: Job) -> None:
    from nlilab.data.tables.training_set import split_and_save

    name, reading, validation = job.wildcards.name, job.params.reading, None
    has_validation = bool(job.input.get("validation_table"))
    try:
        train = _open(job, "train_", reading, f"{name}'s training set" if has_validation else name)
        if has_validation:
            validation = _open(job, "validation_", job.params.validation_reading or reading, f"{name}'s validation set")
    except InputError as error:
        if has_validation and f"datasets.{name}." in str(error):
            raise InputError(
                f"{error}. One file can have its own options: train: {{file: ..., OPTION: ...}}"
            ) from error
        raise
    paths = [Path(path) for path in (*job.output.examples, job.output.remarks)]
    caveats = split_and_save(
        name, train, validation, job.params.share, job.params.seed, paths, reading, job.params.validation_reading
    )
    for caveat in caveats:
        log.warning("Note: %s", caveat)


def read_own_pairs(job: Job) -> None:
    name, reading = job.wildcards.name, job.params.reading
    opened = _open(job, "", reading, subject := f"the source of the {name} pairs")
    warnings = unedited(opened.contents, subject) if "edited_premise" in reading.required else []
    save(Path(job.output.examples), name, opened.contents.examples, opened.files, opened.caveats)
    save_remarks(Path(job.output.remarks), opened.remarks)
    for caveat in dict.fromkeys([*opened.caveats, *warnings]):
        log.warning("Note: %s", caveat)


run(globals())
