"""Read a user's data set for its audit, and hand a filtered one back in its own format."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from job import Job, run
from nlilab.auditing.set_rows import SetRows, joint_record, of_examples, read_set
from nlilab.caveats import Kind
from nlilab.data.audited_rows import are_tested_for_shortcuts
from nlilab.data.split_names import TRAIN, VALIDATION, in_order
from nlilab.data.tables.audited_set import AuditedFile, AuditedSet, open_set
from nlilab.data.tables.audited_splits import Clues, Purpose
from nlilab.data.tables.marked_splits import are_for_validation, named_as
from nlilab.data.tables.opened_table import open_file
from nlilab.data.tables.training_set import divide
from nlilab.examples import Example
from nlilab.output_folder import OutputFolder
from nlilab.records import DataRecord
from nlilab.reruns.summaries import remade_by_upgrades
from nlilab.storage import read_examples, read_record, read_table, write_examples, write_table

_USES = {TRAIN: "training", VALIDATION: "validation"}


def _stored_record(job: Job, part: str) -> DataRecord:
    """Of the examples that are trained on, or validated on."""
    return read_record(job.input[part][1])


def _file(job: Job, part: str) -> AuditedFile:
    name = job.wildcards.name
    readings = job.params.dataset["readings"]
    subject = f"{name}'s {_USES[part]} set" if len(readings) > 1 else name
    origin = job.input.get(f"{part}_origin")
    opener = partial(open_file, Path(job.input[f"{part}_table"]), subject=subject, origin=origin and Path(origin))
    clues = named_as(part) if _stored_record(job, part).get("follows_split_column") else Clues(part, given=part)
    return AuditedFile(clues, opener, readings[part])


def _open(job: Job, purpose: Purpose) -> AuditedSet:
    """The set is split as it is for training. It also has the rows that training leaves out, such as test rows."""
    name = job.wildcards.name
    dataset = job.params.dataset
    files = [_file(job, part) for part in dataset["readings"]]
    data = open_set(name, files, not files[0].reading.own_labels, purpose)
    if len(files) > 1 or are_for_validation(data.rows["split"]).any():
        return data

    held_out = divide(name, data.opened[0], data.readings[0], dataset["share"], dataset["seed"]).validation
    splits = data.rows["split"].mask(data.rows["place"].isin(held_out.contents.places), VALIDATION)
    ranks = {split: rank for rank, split in enumerate(in_order(splits.unique()))}
    rows = data.rows.assign(split=splits)
    rows = rows.sort_values("split", key=lambda column: column.map(ranks), kind="stable", ignore_index=True)
    return replace(data, rows=rows)


def _keeps_earlier_reading(job: Job) -> bool:
    """Whether the stored examples stay although the files are read differently today, or refused."""
    return any(outcome["caveat"] for outcome in job.rechecked)


@remade_by_upgrades
def read_audited(job: Job) -> None:
    """The user's files are read again, since their writers and votes are no part of the training examples."""
    pseudonyms = {}
    if _keeps_earlier_reading(job):
        audited = of_examples(*map(Path, [*job.input.train, *job.input.validation]))
    else:
        data = _open(job, "apply" if job.rechecked else "audit")  # no new question may stop an upgrade
        records = [_stored_record(job, TRAIN), _stored_record(job, VALIDATION), data.record]
        audited = replace(SetRows.of(data), record=joint_record(records, data.rows))
        pseudonyms = data.annotators
    audited.save(*job.output.audited)
    write_table(job.output.key, pd.DataFrame({"annotator": pseudonyms.values(), "name": pseudonyms.keys()}))


def _places_among(whole: Sequence[Example], sample: Iterable[Example]) -> list[int]:
    """A sample has its examples in the order of the whole."""
    places = []
    start = 0
    for example in sample:
        places.append(whole.index(example, start))
        start = places[-1] + 1
    return places


@remade_by_upgrades
def read_audited_sample(job: Job) -> None:
    """A filtered set, or its random sample, is its source without some training rows.

    The writers and the votes are reported once, under the source.
    """
    rows = read_set(*map(Path, job.input.source)).rows
    is_training = are_tested_for_shortcuts(rows)
    whole = list(read_examples(job.input.source_examples))
    sampled = rows.index[is_training][_places_among(whole, read_examples(job.input.train[0]))]
    record = _stored_record(job, TRAIN)
    if rows["group_link"][is_training].ge(0).any() and not any("group" in example for example in whole):
        wording = (
            f"the filter took no account of the groups of {record['filtered']['source']}, "
            "since its stored examples have none."
        )
        record["caveats"].append(Kind.FILTERED.says(wording))
    rows = rows[~is_training | rows.index.isin(sampled)].assign(annotator="", votes="")
    SetRows(joint_record([record, _stored_record(job, VALIDATION)], rows), rows).save(*job.output)


def _export_examples(job: Job, folder: Path) -> None:
    removed = set(read_table(job.input.removed)["row"])
    kept = (example for row, example in enumerate(read_examples(job.input.train[0])) if row not in removed)
    write_examples(folder / "train.jsonl", kept)


def _export_files(job: Job, folder: Path) -> None:
    from nlilab.data.tables.copies.edits import edits_of
    from nlilab.data.tables.rewriting import rewrite

    data = _open(job, "filter")
    training = data.rows.index[are_tested_for_shortcuts(data.rows)]
    removed = training[read_table(job.input.removed)["row"].to_numpy(int)]
    train_file = Path(job.input.train_table)
    rewrite(train_file, edits_of(data, removed, pd.Series())[0], folder / train_file.name)
    if job.input.get("validation_table"):
        validation_file = Path(job.input.validation_table)
        if validation_file.name == train_file.name:
            folder = folder / "validation"
            folder.mkdir()
        shutil.copyfile(validation_file, folder / validation_file.name)


@remade_by_upgrades
def export_filtered(job: Job) -> None:
    with OutputFolder(job.output[0], "filtered data").writing() as folder:
        if _keeps_earlier_reading(job):  # the numbers of the removed rows don't fit the file
            _export_examples(job, folder)
        else:
            _export_files(job, folder)


run(globals())
