"""Read a user's set for a training: NLI's or any other classifier's, to train on, to rehearse or to test on."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet, own_set
from nlilab.data.split_names import TRAIN
from nlilab.data.tables import marked_splits, unread_columns
from nlilab.data.tables.audited_set import AuditedFile, open_deciding
from nlilab.data.tables.audited_splits import Clues
from nlilab.data.tables.column_names import extra_columns
from nlilab.data.tables.opened_table import Opened, kind_of
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.tuning.steps import Purpose


def _splits(opened: Opened, reading: Reading) -> pd.Series:
    """Each example's split, by the table's own column of splits. Without one, all are for training."""
    file = opened.contents.file
    cells = pd.DataFrame([example["columns"] for example in opened.contents.examples]).fillna("").astype(str)
    named = {} if reading.split_column is None else {"split": reading.split_column}
    columns = extra_columns("split", cells.columns, replace(reading, extras=named))
    if reading.split_column and not columns:
        raise InputError(f"{file} has no column {reading.split_column!r}, which is named for the split")
    marks = cells.pop(columns[0]) if columns else pd.Series("", range(len(cells)))
    splits = marked_splits.in_training_file(file, marks, reading, has_validation_file=False)
    if reading.split_column is None and splits.eq(TRAIN).all():
        unread_columns.check_for_splits(file, cells, reading)
    return splits


def _training_rows(name: str, opened: Opened, reading: Reading) -> Opened:
    splits = _splits(opened, reading)
    held_out = splits[splits != TRAIN]
    if held_out.empty:
        return opened
    wording = f"{name} marks rows for other splits, which were left out: {marked_splits.counted_splits(held_out)}."
    contents = replace(opened.contents.part(splits.eq(TRAIN).tolist()), taken=opened.contents.taken)
    return replace(opened, contents=contents, caveats=[*opened.caveats, Kind.HELD_OUT.says(wording)])


def read_for(
    purpose: Purpose,
    name: str,
    open_as: Callable[[Reading], Opened],
    reading: Reading,
    classes: int | None,
    nli: bool | None,
) -> tuple[EvaluationSet, Opened]:
    """The set, and its whole table as it was read. The record of one that is not NLI's has its `kind`."""
    if purpose == "rehearsal":  # whatever its labels are, they aren't used
        opened = open_as(replace(reading, own_labels=True, labels={}))
        is_nli = False
    else:
        opened, is_nli = open_deciding(AuditedFile(Clues(name), open_as, reading), nli)
    used = opened if purpose == "testing" else _training_rows(name, opened, reading)
    labelled = own_set(name, used, classes if is_nli else None)
    if not is_nli:
        labelled.record["kind"] = kind_of(opened.contents)
    return labelled, opened
