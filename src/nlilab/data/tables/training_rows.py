"""What a training file's other columns say about its rows: which belong together, and which are not for training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from nlilab.data.split_names import HELD_OUT, TRAIN, role_of
from nlilab.data.tables import unread_columns
from nlilab.data.tables.columns import extra_columns
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.related_rows import LARGEST_CHAIN, joined_by, unnamed_groups
from nlilab.data.tables.table_reader import Contents, category, lines_of
from nlilab.errors import InputError


def _cells(path: Path, reading: Reading, contents: Contents) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each example's `id`, `split` and `group`, and its cells that an audit would keep of the columns with no role.

    The file is read again only if they could matter. Otherwise they are empty.
    """
    named = {"split": reading.split_column, "group": reading.group_column}
    extras = {"annotator": None, "votes": None} | {role: name for role, name in named.items() if name is not None}
    reading = replace(reading, extras=extras)
    shares_ids = len({example["id"] for example in contents.examples}) < len(contents.examples)
    marks, unread = {}, {}
    with lines_of(path, reading, contents.file) as lines:
        first = next(line for line in lines if not line.dropped)
        columns = {role: names[0] for role in named if (names := extra_columns(role, first.others, reading))}
        if reading.group_column and "group" not in columns:
            raise InputError(f"it has no column {reading.group_column!r}, which is named for the group")
        for line in chain([first], lines) if first.others or shares_ids else ():
            others = {name: str(category(cell)) for name, cell in line.others.items()}
            marks[line.place] = {role: others.pop(name, "") for role, name in columns.items()}
            marks[line.place]["id"] = str(category(line.values.get("id")))
            unread[line.place] = others
    table = pd.DataFrame([marks.get(place, {}) for place in contents.places], columns=["id", *named], dtype=object)
    return table.fillna(""), pd.DataFrame([unread.get(place, {}) for place in contents.places]).fillna("")


def marks_of(path: Path, reading: Reading, contents: Contents) -> pd.DataFrame:
    """Each example's `id`, `split` and `group`, or empty cells."""
    marks, unread = _cells(path, reading, contents)
    if reading.group_column is None:
        rows = pd.DataFrame(contents.examples, columns=["id", "label"]).assign(source=0, split=TRAIN)
        marks["group"] = unnamed_groups(rows, marks["group"], ask=False)
        if marks["group"].eq("").all():
            marks["group"] = unread_columns.versions(rows, unread)
    return marks


def check_splits(path: Path, reading: Reading, contents: Contents) -> None:
    marks, unread = _cells(path, reading, contents)
    counts = Counter(marks["split"])
    if reading.split_column is None and not any(map(role_of, counts)):
        unread_columns.check_for_splits(contents.file, unread, reading)
    held_out = [f"{count:,} as {split!r}" for split, count in counts.items() if role_of(split) in HELD_OUT]
    if held_out and len(counts) > 1:
        raise InputError(
            f"{contents.file} is given for training, but its own column of splits marks some rows as held out: "
            f"{', '.join(held_out[:5])}. Save each split as a file of its own. To train on all of them, set "
            f"{reading.option('columns')} to {{split: null}}"
        )


def leading_premises(premises: Sequence[str], marks: pd.DataFrame) -> list[str]:
    """For each row, the first in sorted order among the premises that shared ids and groups tie to its own."""
    numbers, texts = pd.factorize(pd.Series(premises, dtype=object), sort=True)
    keys = marks.where(marks != "")
    groups = joined_by(numbers, keys["group"])
    by_id = joined_by(groups, keys["id"])
    if np.bincount(by_id).max() <= max(LARGEST_CHAIN * len(premises), np.bincount(groups).max()):
        groups = by_id
    return list(texts[pd.Series(numbers).groupby(groups).transform("min").to_numpy()])
