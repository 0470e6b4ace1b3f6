"""Read a user's tables into examples."""

from collections.abc import Iterable
from pathlib import Path

from job import Job, log, run
from nlilab.data.tables.opened_table import Opened, open_file, save
from nlilab.data.tables.pair_edits import unedited
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.remarks import save_remarks
from nlilab.errors import InputError


def _open(job: Job, prefix: str, reading: Reading, subject: str) -> Opened:
    """The job's input called `table`, after this prefix."""
    origin = job.input.get(f"{prefix}origin")
    opened = open_file(Path(job.input[f"{prefix}table"]), reading, subject, Path(origin) if origin else None)
    log.warning(opened.how_read)
    return opened


def _open_both(job: Job, name: str) -> tuple[Opened, Opened]:
    reading = job.params.reading
    try:
        train = _open(job, "train_", reading, f"{name}'s training set")
        validation = _open(job, "validation_", job.params.validation_reading or reading, f"{name}'s validation set")
    except InputError as error:
        # Any kind of fault can end in the advice to set an option, which would then hold for both files.
        if f"datasets.{name}." in str(error):
            advice = "One file can have its own options: train: {file: ..., OPTION: ...}"
            raise InputError(f"{error}. {advice}") from error
        raise
    return train, validation


def _note(caveats: Iterable[str]) -> None:
    for caveat in dict.fromkeys(caveats):
        log.warning("Note: %s", caveat)


def read_own_dataset(job: Job) -> None:
    from nlilab.data.tables.training_set import split_and_save

    name = job.wildcards.name
    params = job.params
    validation = None
    if job.input.get("validation_table"):
        train, validation = _open_both(job, name)
    else:
        train = _open(job, "train_", params.reading, name)
    paths = [Path(path) for path in (*job.output.examples, job.output.remarks)]
    caveats = split_and_save(
        name, train, validation, params.share, params.seed, paths, params.reading, params.validation_reading
    )
    _note(caveats)


def read_own_pairs(job: Job) -> None:
    name = job.wildcards.name
    reading = job.params.reading
    subject = f"the source of the {name} pairs"
    opened = _open(job, "", reading, subject)
    on_edits = unedited(opened.contents, subject) if reading.is_for_pairs else []
    save(Path(job.output.examples), name, opened.contents.examples, opened.files, opened.caveats)
    save_remarks(Path(job.output.remarks), opened.remarks)
    _note([*opened.caveats, *on_edits])


run(globals())
