"""Read a user's set for a training: NLI's or any other classifier's, to train on, to rehearse or to test on."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.sets.evaluation_sets import EvaluationSet, own_set
from nlilab.data.split_names import HELD_OUT, TRAIN, role_of
from nlilab.data.tables import marked_splits, unread_columns
from nlilab.data.tables.audited_set import AuditedFile, open_deciding
from nlilab.data.tables.audited_splits import Clues
from nlilab.data.tables.column_names import extra_columns
from nlilab.data.tables.opened_table import Opened, kind_of
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError
from nlilab.tuning.steps import Purpose


def _other_cells(opened: Opened, reading: Reading) -> tuple[pd.Series, pd.DataFrame]:
    """Those of the column of splits, which are empty if there is none, and those of the other columns with no role."""
    cells = pd.DataFrame([example["columns"] for example in opened.contents.examples]).fillna("").astype(str)
    named = {} if reading.split_column is None else {"split": reading.split_column}
    columns = extra_columns("split", cells.columns, replace(reading, extras=named))
    if reading.split_column and not columns:
        raise InputError(f"{opened.contents.file} has no column {reading.split_column!r}, which is named for the split")
    marks = cells.pop(columns[0]) if columns else pd.Series("", range(len(cells)))
    return marks, cells


def _without(left_out: pd.Series, name: str, opened: Opened) -> Opened:
    """`left_out` has the splits of the rows to leave out, by their places."""
    if left_out.empty:
        return opened
    is_used = ~pd.RangeIndex(len(opened.contents.examples)).isin(left_out.index)
    contents = replace(opened.contents.part(is_used.tolist()), taken=opened.contents.taken)
    wording = f"{name} marks rows for other splits, which were left out: {marked_splits.counted_splits(left_out)}."
    return replace(opened, contents=contents, caveats=[*opened.caveats, Kind.HELD_OUT.says(wording)])


def _training_rows(name: str, opened: Opened, reading: Reading) -> Opened:
    file = opened.contents.file
    marks, others = _other_cells(opened, reading)
    splits = marked_splits.in_training_file(file, marks, reading, has_validation_file=False)
    if reading.split_column is None and splits.eq(TRAIN).all():
        unread_columns.check_for_splits(file, others, reading)
    return _without(splits[splits != TRAIN], name, opened)


def _test_rows(name: str, opened: Opened, reading: Reading) -> Opened:
    """A table that marks no row as held out is taken whole."""
    marks, _ = _other_cells(opened, reading)
    is_held_out = marks.isin([mark for mark in marks.unique() if role_of(mark) in HELD_OUT])
    is_for_training = marks.isin([mark for mark in marks.unique() if role_of(mark) == TRAIN])
    return _without(marks[is_for_training], name, opened) if is_held_out.any() else opened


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
    used = _test_rows(name, opened, reading) if purpose == "testing" else _training_rows(name, opened, reading)
    labelled = own_set(name, used, classes if is_nli else None)
    if not is_nli:
        labelled.record["kind"] = kind_of(opened.contents)
    return labelled, opened
