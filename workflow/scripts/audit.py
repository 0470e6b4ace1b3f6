"""Audit a data set row by row, and hand a filtered one back in its own format."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from job import Job, run
from nlilab.auditing import study
from nlilab.data.split_names import TRAIN
from nlilab.data.tables.audited_set import AuditedFile, AuditedSet, open_set, plain_rows
from nlilab.data.tables.audited_splits import Clues, Purpose
from nlilab.data.tables.splits import open_file
from nlilab.data.tables.training_set import divide
from nlilab.output_folder import OutputFolder
from nlilab.records import DataRecord
from nlilab.reruns.summaries import remade_by_upgrades
from nlilab.storage import read_examples, read_record, read_table, write_examples, write_record, write_table

_TEXTS = ["split", "premise", "hypothesis"]


def _own(job: Job, purpose: Purpose) -> AuditedSet:
    """Split as it is for training, whatever a column of its own says."""
    name, own, sources = job.wildcards.name, job.params.own, []
    for split, reading in own["readings"].items():
        origin, subject = job.input.get(f"{split}_origin"), f"{name}'s {'training' if split == TRAIN else split} set"
        subject = subject if len(own["readings"]) > 1 else name
        opener = partial(open_file, Path(job.input[f"{split}_table"]), subject=subject, origin=origin and Path(origin))
        sources.append(AuditedFile(Clues(split, given=split), opener, reading))
    data = open_set(name, sources, not sources[0].reading.own_labels, purpose)
    if len(sources) > 1:
        return data
    held_out = divide(name, data.opened[0], data.readings[0], own["share"], own["seed"]).validation.contents.places
    rows = data.rows.assign(split=data.rows["place"].isin(held_out).map({False: TRAIN, True: "validation"}))
    return replace(data, rows=rows.sort_values("split", kind="stable", ignore_index=True))


def _keeps_earlier_reading(job: Job) -> bool:
    """Whether the stored examples stay although the files are read differently today, or refused."""
    return any(outcome["caveat"] for outcome in job.rechecked)


def _open(job: Job) -> tuple[pd.DataFrame, DataRecord, dict[str, str]]:
    """The set's rows, its record, and its writers' pseudonyms."""
    records, aliases = list(map(read_record, job.input.records)), {}
    if job.params.own and not _keeps_earlier_reading(job):
        data = _own(job, "apply" if job.rechecked else "audit")  # no new question may stop an upgrade
        rows, aliases, records = data.rows, data.annotators, [*records, data.record]
    else:
        rows = plain_rows({split: read_examples(job.input[split]) for split in (TRAIN, "validation")})
    if source := job.input.get("source"):
        groups = read_table(source).drop_duplicates(_TEXTS)[[*_TEXTS, "group_link"]]
        rows = rows.drop(columns="group_link").merge(groups, how="left", on=_TEXTS).astype({"group_link": int})
    record = records[0] | {
        "rows": len(rows),
        "on_votes": records[-1].get("on_votes", []),
        "files": {name: file for one in records for name, file in one["files"].items()},
        "caveats": list(dict.fromkeys(caveat for one in records for caveat in one["caveats"])),
    }
    return rows, record, aliases


def _save(job: Job, record: DataRecord, tables: Iterable[pd.DataFrame]) -> None:
    for path, table in zip(job.output.tables, tables, strict=True):
        write_table(path, table)
    write_record(job.output.record, {"dataset": job.wildcards.name, "data": record}, study.PACKAGES)


@remade_by_upgrades
def audit_dataset(job: Job) -> None:
    rows, record, aliases = _open(job)
    _save(job, record, study.study(rows, record.get("kind", "nli")))
    write_table(job.output.key, pd.DataFrame({"annotator": aliases.values(), "name": aliases.keys()}))


@remade_by_upgrades
def audit_words(job: Job) -> None:
    rows, record, _ = _open(job)
    _save(job, record, study.study_words(rows))


def _export_examples(job: Job, folder: Path) -> None:
    removed = set(read_table(job.input.removed)["row"])
    kept = (example for row, example in enumerate(read_examples(job.input.train)) if row not in removed)
    write_examples(folder / "train.jsonl", kept)


def _export_files(job: Job, folder: Path) -> None:
    from nlilab.data.tables.rewriting import edits_of, rewrite

    data, source = _own(job, "filter"), Path(job.input.train_table)
    training = data.rows.index[(data.rows["split"] == TRAIN) & (data.rows["label"] != "")]
    edits = edits_of(data, training[read_table(job.input.removed)["row"].to_numpy(int)], pd.Series())[0]
    rewrite(source, edits, folder / source.name)
    if validation := job.input.get("validation_table"):
        name = Path(validation).name
        copy = folder / "validation" / name if name == source.name else folder / name
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(validation, copy)


@remade_by_upgrades
def export_filtered(job: Job) -> None:
    with OutputFolder(job.output[0], "filtered data").writing() as folder:
        if _keeps_earlier_reading(job):  # the numbers of the removed rows don't fit the file
            _export_examples(job, folder)
        else:
            _export_files(job, folder)


run(globals())
