"""What a training file's other columns say about its rows: which belong together, and which are not for training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nlilab.corpora.own.columns import extra_columns
from nlilab.corpora.own.description import Reading
from nlilab.corpora.own.examples import Contents, category, lines_of
from nlilab.corpora.own.related_rows import unnamed_groups
from nlilab.corpora.split_names import HELD_OUT, role_of
from nlilab.errors import InputError

_LARGEST_CHAIN = 0.2
"""Of the rows. Ids that start afresh within a file, as after joining two, can chain any number of premises."""


def marks_of(path: Path, reading: Reading, contents: Contents) -> pd.DataFrame:
    """Each example's `id`, `split` and `group`, or empty cells. The file is read again only if they could matter."""
    named = {"split": reading.split_column, "group": reading.group_column}
    extras = {"annotator": None, "votes": None} | {role: name for role, name in named.items() if name is not None}
    reading = replace(reading, extras=extras)
    shares_ids = len({example["id"] for example in contents.examples}) < len(contents.examples)
    marks = {}
    with lines_of(path, reading, contents.file) as lines:
        first = next(line for line in lines if not line.dropped)
        columns = {role: names[0] for role in named if (names := extra_columns(role, first.others, reading))}
        if reading.group_column and "group" not in columns:
            raise InputError(f"it has no column {reading.group_column!r}, which is named for the group")
        for line in chain([first], lines) if columns or shares_ids else ():
            cells = {"id": line.values.get("id"), **{role: line.others.get(name) for role, name in columns.items()}}
            marks[line.place] = {role: str(category(cell)) for role, cell in cells.items()}
    table = pd.DataFrame([marks.get(place, {}) for place in contents.places], columns=["id", *named], dtype=object)
    table = table.fillna("")
    if "group" in columns and not reading.group_column:
        table["group"] = unnamed_groups(pd.DataFrame(contents.examples, columns=["label"]), table["group"], ask=False)
    return table


def check_splits(path: Path, reading: Reading, contents: Contents) -> None:
    counts = Counter(marks_of(path, reading, contents)["split"])
    held_out = [f"{count:,} as {split!r}" for split, count in counts.items() if role_of(split) in HELD_OUT]
    if held_out and len(counts) > 1:
        raise InputError(
            f"{contents.file} is given for training, but its own column of splits marks some rows as held out: "
            f"{', '.join(held_out[:5])}. Save each split as a file of its own. To train on all of them, set "
            f"{reading.option('columns')} to {{split: null}}"
        )


def _joined(groups: np.ndarray, keys: pd.Series) -> np.ndarray:
    """[rows]: `groups`, joined wherever two rows have the same key. Each takes the lowest of its numbers."""
    has_key = (keys != "").to_numpy()
    ends = groups[has_key], pd.Series(groups[has_key]).groupby(keys[has_key].to_numpy()).transform("min").to_numpy()
    graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(groups.max() + 1,) * 2)
    components = connected_components(graph, directed=False)[1]
    return pd.Series(groups).groupby(components[groups]).transform("min").to_numpy()


def leading_premises(premises: Sequence[str], marks: pd.DataFrame) -> list[str]:
    """For each row, the first in sorted order among the premises that shared ids and groups tie to its own."""
    numbers, texts = pd.factorize(pd.Series(premises, dtype=object), sort=True)
    groups = _joined(numbers, marks["group"])
    by_id = _joined(groups, marks["id"])
    if np.bincount(by_id).max() <= max(_LARGEST_CHAIN * len(premises), np.bincount(groups).max()):
        groups = by_id
    return list(texts[groups])
