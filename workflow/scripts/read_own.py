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


def read_own_test_set(job: Job) -> None:
    from nlilab.data.sets.evaluation_sets import edit_set, own_set
    from nlilab.data.tables.worker_ids import pseudonym_key
    from nlilab.pairs.bundled import bundled_pairs
    from nlilab.storage import write_table

    name, reading = job.params.name, job.params.reading
    opened = _open(job, "", reading, name) if reading else bundled_pairs()
    is_labelled = reading and "label" in reading.required
    test = own_set(name, opened, job.params.classes) if is_labelled else edit_set(name, opened)
    save(Path(job.output.examples), name, test.examples, opened.files, test.record["caveats"])
    save_remarks(Path(job.output.remarks), opened.remarks)
    write_table(job.output.key, pseudonym_key(opened.contents.examples))


run(globals())
