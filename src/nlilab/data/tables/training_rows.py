"""What a training file's other columns say about its rows: which belong together, and which are not for training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from nlilab.data.split_names import TRAIN, role_of
from nlilab.data.tables import unread_columns
from nlilab.data.tables.cells import category
from nlilab.data.tables.column_names import extra_columns
from nlilab.data.tables.opened_table import Opened
from nlilab.data.tables.reading import Line, NamedColumns, Reading
from nlilab.data.tables.related_rows import LARGEST_CHAIN, joined_by
from nlilab.data.tables.table_reader import Contents, lines_of
from nlilab.errors import InputError


@dataclass(frozen=True)
class OtherCells:
    """Both tables have a row for each example."""

    marks: pd.DataFrame
    """Its `id`, `split` and `group`, or empty cells."""
    unread: pd.DataFrame
    """What an audit would keep of the columns with no role."""

    def part(self, is_chosen: pd.Series) -> "OtherCells":
        return OtherCells(self.marks[is_chosen].reset_index(drop=True), self.unread[is_chosen].reset_index(drop=True))

    def with_groups(self, contents: Contents, reading: Reading) -> pd.DataFrame:
        """The marks, with the groups that an audit would find if the user has named no column for them."""
        if reading.group_column is not None:
            return self.marks
        rows = pd.DataFrame(contents.examples, columns=["id", "label"]).assign(source=0, split=TRAIN)
        return self.marks.assign(group=unread_columns.guessed_groups(rows, self.marks["group"], self.unread, ask=False))

    def check_for_splits(self, file: str, reading: Reading) -> None:
        """Stop if some other column than that of the splits marks rows as held out."""
        if reading.split_column is None and not any(map(role_of, self.marks["split"].unique())):
            unread_columns.check_for_splits(file, self.unread, reading)


def _marking_columns(first: Line, reading: Reading) -> dict[str, str]:
    """The table's names for its columns of splits and of groups, as far as it has them."""
    columns = {}
    for role in ("split", "group"):
        names = extra_columns(role, first.others, reading)
        if names:
            columns[role] = names[0]
    if reading.group_column and "group" not in columns:
        raise InputError(f"it has no column {reading.group_column!r}, which is named for the group")
    return columns


def _as_for_audit(reading: Reading) -> Reading:
    """Training has no use for the writers and the votes."""
    extras: dict[str, NamedColumns] = {"annotator": None, "votes": None}
    if reading.split_column is not None:
        extras["split"] = reading.split_column
    if reading.group_column is not None:
        extras["group"] = reading.group_column
    return replace(reading, extras=extras)


def other_cells(file: Opened, reading: Reading) -> OtherCells:
    """The file is read beyond its first row only if they could matter. Otherwise they are empty."""
    assert file.path, "a data set for training is read from a file"
    contents = file.contents
    reading = _as_for_audit(reading)
    shares_ids = len({example["id"] for example in contents.examples}) < len(contents.examples)
    marks: dict[str, dict[str, str]] = {}
    unread: dict[str, dict[str, str]] = {}
    with lines_of(file.path, reading, contents.file) as lines:
        first = next(line for line in lines if not line.dropped)
        columns = _marking_columns(first, reading)
        if first.others or shares_ids:
            for line in chain([first], lines):
                cells = {name: str(category(cell)) for name, cell in line.others.items()}
                marks[line.place] = {role: cells.pop(name, "") for role, name in columns.items()}
                marks[line.place]["id"] = str(category(line.values.get("id")))
                unread[line.place] = cells
    marks_table = pd.DataFrame(
        [marks.get(place, {}) for place in contents.places], columns=["id", "split", "group"], dtype=object
    )
    unread_table = pd.DataFrame([unread.get(place, {}) for place in contents.places])
    return OtherCells(marks_table.fillna(""), unread_table.fillna(""))


def leading_premises(premises: Sequence[str], marks: pd.DataFrame) -> list[str]:
    """For each row, the first in sorted order among the premises that shared ids and groups tie to its own."""
    numbers, texts = pd.factorize(pd.Series(premises, dtype=object), sort=True)
    keys = marks.where(marks != "")
    groups = joined_by(numbers, keys["group"])
    by_id = joined_by(groups, keys["id"])
    if np.bincount(by_id).max() <= max(LARGEST_CHAIN * len(premises), np.bincount(groups).max()):
        groups = by_id
    return list(texts[pd.Series(numbers).groupby(groups).transform("min").to_numpy()])
