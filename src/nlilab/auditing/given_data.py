"""A data set to audit, in whichever form a user has it: one table, several, or several by split."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab.data.releases.catalogue import title
from nlilab.data.split_names import HELD_OUT, TRAIN, role_of, usual_split
from nlilab.data.tables.audited_set import AuditedFile, AuditedSet, open_set
from nlilab.data.tables.audited_splits import Clues, Purpose
from nlilab.data.tables.given_table import Data, name_of, open_table
from nlilab.errors import InputError
from nlilab.options.table_options import AuditedTable, checked


def parts_of(data: Data) -> list[tuple[str | None, Data]]:
    """Each table, after its split if that is given."""
    by_split = data if isinstance(data, Mapping) else {None: data}
    return [
        (None if split is None else usual_split(str(split)), one)
        for split, some in by_split.items()
        for one in (some if isinstance(some, list | tuple) else [some])
    ]


def path_of(table: Data) -> Path | None:
    is_file = isinstance(table, str | os.PathLike) and Path(table).expanduser().is_file()
    return Path(os.path.abspath(Path(table).expanduser())) if is_file else None  # noqa: PTH100 (a link keeps its name)


def locations_of(parts: list[tuple[str | None, Data]]) -> list[str]:
    """A different one for each. Files go by their paths from the nearest folder that holds them all."""
    paths = [path_of(table) for _, table in parts]
    for path in (path for path, count in Counter(paths).items() if path and count > 1):
        raise InputError(f"{path} is given twice")
    root = os.path.commonpath([path.parent for path in paths if path] or [Path()])
    splits = Counter(split for split, _ in parts)
    return [
        path.relative_to(root).as_posix()
        if path
        else name_of(table, split if split and splits[split] == 1 else f"table {number}")
        for number, ((split, table), path) in enumerate(zip(parts, paths, strict=True), 1)
    ]


def names_of(parts: list[tuple[str | None, Data]]) -> list[str]:
    """For results, which are sent to others. A file goes by the shortest ending of its path that no other has."""
    locations = locations_of(parts)
    endings = [
        _endings(location) if path_of(table) else [location]
        for (_, table), location in zip(parts, locations, strict=True)
    ]
    counts = Counter(chain.from_iterable(endings))
    return [next((ending for ending in choices if counts[ending] == 1), choices[-1]) for choices in endings]


def _endings(path: str) -> list[str]:
    """The shortest first."""
    steps = path.split("/")
    return ["/".join(steps[start:]) for start in reversed(range(len(steps)))]


def _name(tables: list[Data]) -> str:
    """Several files go by their folder, with a slash if it is named as one of the papers' data sets."""
    if len(tables) == 1 or not all(paths := list(map(path_of, tables))):
        return name_of(tables[0], "the data") if len(tables) == 1 else "the data"
    folder = Path(os.path.commonpath([str(path) for path in paths])).name or "the data"
    return folder + "/" * (title(folder) != folder)


def _clues(name: str, location: str, split: str | None, table: Data) -> Clues:
    if path_of(table):
        folders = tuple(filter(role_of, location.removesuffix(name).split("/")))
        return Clues(name, split, is_file=True, origin=Path(table).parent.name, folders=folders)
    if isinstance(table, str):
        return Clues(name, split, origin=table.rpartition(":")[2] if ":" in table else TRAIN)
    # A Dataset calls itself a training split whenever it was loaded from a file, so only another name says anything.
    loaded_as = "" if isinstance(table, pd.DataFrame) else str(getattr(table, "split", ""))
    return Clues(name, split, origin=loaded_as if role_of(loaded_as) in HELD_OUT else "")


def open_data(
    data: Data,
    name: str | None,
    nli: bool | None,
    *,
    purpose: Purpose = "audit",
    train_split: str | Sequence[str] | None = None,
    **options: Any,
) -> AuditedSet:
    """`train_split` has the names, or shell patterns, of the splits that are for training."""
    if not (parts := parts_of(data)):
        raise InputError("data holds no table")
    for folder in (table for _, table in parts if isinstance(table, str | os.PathLike) and Path(table).is_dir()):
        raise InputError(f"{folder} is a folder. Give its files, as in {Path(folder, '*.jsonl')}")
    tables, reading = [table for _, table in parts], checked(AuditedTable, **options).for_audit("")
    if title(name := name or _name(tables)) != name:
        raise InputError(f"the name {name!r} stands for one of the papers' data sets; choose another")
    sources = [
        AuditedFile(
            _clues(own, location, split, table),
            partial(open_table, table, own if len(parts) > 1 else name, argument="data"),
            reading,
        )
        for (split, table), own, location in zip(parts, names_of(parts), locations_of(parts), strict=True)
    ]
    if not isinstance(train_split, list | tuple):
        train_split = [] if train_split is None else [str(train_split)]
    return open_set(name, sources, nli, purpose, [str(split) for split in train_split])
