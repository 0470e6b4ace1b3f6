"""Which split each row of an audited set is in. Where a guess could be wrong and would matter, this asks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Literal

import pandas as pd

from nlilab.data.split_names import HELD_OUT, TRAIN, in_order, role_of, split_of_file, usual_split
from nlilab.errors import InputError
from nlilab.wording import listed

Purpose = Literal["audit", "filter", "dedupe", "apply"]
"""Applying a review treats all splits alike, so it asks nothing."""
_SPARES_HELD_OUT = {"filter": "a held-out split is never filtered", "dedupe": "a held-out split keeps its rows"}
"""The purposes that remove training rows, each with why it must be sure which those are."""
UNSPLIT = "all"
_WITHOUT_COLUMN = "Set the columns option to {split: null} to ignore that column"
_MOST_QUOTED = 8


@dataclass(frozen=True)
class Clues:
    """All that is known of a table's split before its rows are read."""

    name: str
    """Among the set's other tables. A file's is the shortest ending of its path that tells it from them."""
    given: str | None = None
    """The split that the user gave it."""
    is_file: bool = False
    origin: str = ""
    """Where else it came from: the folder of a file as it was typed, or the split of a set from the hub."""
    folders: tuple[str, ...] = ()
    """Those above its name that are named as a split, and don't hold all of the set's files."""

    @property
    def path(self) -> str:
        return "/".join([*self.folders, self.name])

    @property
    def named(self) -> str | None:
        """The split that its name, or else its folder's, stands for."""
        if not self.is_file:
            return split_of_file(self.origin)
        return split_of_file(PurePath(self.name).name) or split_of_file(self.path)

    @property
    def role(self) -> str | None:
        return role_of(self.given or self.named or "")


def _is_among(split: str, patterns: Collection[str]) -> bool:
    return any(split == usual_split(pattern) or fnmatchcase(split, pattern) for pattern in patterns)


def splits_of(table: Clues, cells: pd.Series, several: bool, training: Collection[str]) -> pd.Series:
    """Of one table's rows. `cells` are those of its column of splits, and `training` is the train_split option.

    `several` says that the set has other tables too.
    """
    if table.given:
        return pd.Series(table.given, cells.index)
    stated = {cell: usual_split(cell) for cell in cells.unique() if cell}
    name_counts = table.role is not None and (several or table.role in HELD_OUT)
    column_counts = any(role_of(split) or _is_among(split, training) for split in stated.values())
    if name_counts and not column_counts:
        return pd.Series(table.named, cells.index)
    if several:
        return cells.map(stated | {"": table.named or table.name})
    return cells.map(stated | {"": "no split" if stated else UNSPLIT})


def _check_only_training_loses_rows(table: Clues, cells: pd.Series, splits: pd.Series, purpose: Purpose) -> None:
    training_cells = cells[splits[cells.index] == TRAIN].unique()
    others = [cell for cell in training_cells if cell and role_of(cell) != TRAIN]
    if any(role_of(cell) in HELD_OUT for cell in others) or (len(others) > 1 and not table.given):
        raise InputError(
            f"{table.name} is taken for training, but its split column has {quoted(others)}, and "
            f"{_SPARES_HELD_OUT[purpose]}. {_WITHOUT_COLUMN}, or keep the other splits in files of their own"
        )


def check_clues(table: Clues, cells: pd.Series, splits: pd.Series, purpose: Purpose, several: bool) -> None:
    """Stop if a table's name, its folder and the `cells` of its column of splits contradict each other."""
    if purpose in _SPARES_HELD_OUT:
        _check_only_training_loses_rows(table, cells, splits, purpose)
    if table.given:
        return
    stated_roles = {role_of(cell) for cell in cells.unique() if cell}
    matters = several or (purpose in _SPARES_HELD_OUT and stated_roles == {TRAIN})
    if table.role in HELD_OUT and TRAIN in stated_roles and matters:
        raise InputError(
            f"{table.name} is named as a {table.role} split, but its split column has rows for training. "
            f"{_WITHOUT_COLUMN}, or to {{split: split}} to follow it"
        )
    folder = str(PurePath(table.path).parent)
    if table.is_file and table.role == TRAIN and role_of(folder) in HELD_OUT:
        raise InputError(
            f"{table.name} is named as a training split, but lies in {folder}. Write train=FILE or test=FILE for it"
        )


def settled(rows: pd.DataFrame, tables: Sequence[Clues], training: Collection[str], purpose: Purpose) -> pd.Series:
    """Each row's split, with all that is for training under that name."""
    splits = rows["split"]
    names = in_order(splits.unique())
    for pattern in training:
        if not any(_is_among(name, [pattern]) for name in names):
            raise InputError(f"train_split: there is no split {pattern!r}. The splits are {quoted(names)}")
    if training or purpose == "apply":
        return splits.mask(splits.isin([name for name in names if _is_among(name, training)]), TRAIN)

    if purpose in _SPARES_HELD_OUT:
        _check_folders(tables, purpose)
    if TRAIN in names:
        return splits
    unclear = [name for name in names if role_of(name) is None]
    if purpose == "filter" and not unclear:
        raise InputError(
            f"only a training split is filtered, and this set has only {quoted(names)}. If you do train on it, "
            f"{how_to_say(names[0])}"
        )
    has_held_out = len(names) > len(unclear)
    if unclear and (has_held_out or (purpose in _SPARES_HELD_OUT and len(names) > 1)):
        raise InputError(f"nothing says which of {quoted(names)} is for training. To say so, {how_to_say(unclear[0])}")
    return splits


def in_doubt(splits: pd.Series, tables: Sequence[Clues]) -> list[str]:
    """The splits that may or may not be for training, where that could change what counts as leaked."""
    names = in_order(splits.unique())
    unclear = [name for name in names if role_of(name) is None]
    if TRAIN not in names:
        return unclear if len(unclear) > 1 else []
    if not any(role_of(name) in HELD_OUT for name in names):
        return []
    # Whoever calls one file train and another pilot has said that the second is not for training.
    given = {table.given for table in tables}
    return [name for name in unclear if name not in given]


def _check_folders(tables: Sequence[Clues], purpose: Purpose) -> None:
    """A folder that is called dev or test can be any folder, so it names no split. But it may hold one."""
    for table in tables:
        if table.is_file and not table.given and table.role is None and usual_split(table.origin) in HELD_OUT:
            raise InputError(
                f"{table.name} lies in a folder called {table.origin}, and {_SPARES_HELD_OUT[purpose]}. "
                "Write train=FILE if it is for training, and otherwise test=FILE"
            )


def how_to_say(split: str) -> str:
    return (
        f'add --train-split "{split}", once for each such split (in Python, train_split=["{split}"]). '
        "A file can also be given as train=FILE or test=FILE"
    )


def quoted(names: Sequence[str], conjunction: str = "and") -> str:
    shown = [repr(name) for name in names[:_MOST_QUOTED]]
    if len(names) > len(shown):
        shown.append(f"{len(names) - len(shown):,} more")
    return listed(shown, conjunction)
