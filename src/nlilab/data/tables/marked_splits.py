"""What a file's own column of splits says, when a config gives that file for training or for validation.

The key stands for the file's name. As in `nlilab audit train.csv dev.csv`, the column counts before the name.
"""

import pandas as pd

from nlilab.data.split_names import HELD_OUT, TRAIN, VALIDATION, role_of
from nlilab.data.tables.audited_splits import Clues, splits_of
from nlilab.data.tables.reading import Reading
from nlilab.errors import InputError

_MOST_SHOWN = 5


def named_as(key: str) -> Clues:
    """Of a table whose column of splits is followed. `key` is train or validation."""
    return Clues(key, origin=key)


def counted_splits(splits: pd.Series) -> str:
    """As in "60 as 'validation', 30 as 'test'"."""
    counts = splits.value_counts(sort=False).head(_MOST_SHOWN)
    return ", ".join(f"{count:,} as {split!r}" for split, count in counts.items())


def _roles(cells: pd.Series) -> set[str]:
    return set(filter(None, map(role_of, cells.unique())))


def in_training_file(file: str, cells: pd.Series, reading: Reading, *, has_validation_file: bool) -> pd.Series:
    """Each example's split. `cells` are those of the column of splits, which are empty if there is none."""
    if not _roles(cells):
        return pd.Series(TRAIN, cells.index)
    splits = splits_of(named_as(TRAIN), cells, has_validation_file, ())
    if not splits.eq(TRAIN).any():
        raise InputError(
            f"{file} is given for training, but its column of splits marks no row for that: {counted_splits(splits)}. "
            f"To train on all of them, set {reading.option('columns')} to {{split: null}}"
        )
    return splits


def in_validation_file(file: str, cells: pd.Series, reading: Reading) -> pd.Series:
    """Likewise. A file with no row that is marked for validation, such as a test split, is taken whole."""
    roles = _roles(cells)
    if TRAIN in roles and not roles.isdisjoint(HELD_OUT):
        raise InputError(
            f"{file} is given for validation, but its column of splits marks some rows for training: "
            f"{counted_splits(cells)}. Give it as train, with no validation file, and the column is followed. "
            f"To validate on all of its rows, set {reading.option('columns')} to {{split: null}}"
        )
    if VALIDATION not in roles:
        return pd.Series(VALIDATION, cells.index)
    return splits_of(named_as(VALIDATION), cells, True, ())


def are_for_validation(splits: pd.Series) -> pd.Series:
    return splits.isin([split for split in splits.unique() if role_of(split) == VALIDATION])
