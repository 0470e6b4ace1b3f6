"""Open a data set to audit, in whichever form a user has it: one table, several, or several by split."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from nlilab.auditing.options import DataSpec
from nlilab.data.releases.catalogue import title
from nlilab.data.split_names import HELD_OUT, TRAIN, role_of, usual_split
from nlilab.data.tables.audited_set import AuditedFile, AuditedSet, open_set
from nlilab.data.tables.audited_splits import Clues, Purpose
from nlilab.data.tables.given_table import Data, name_of, open_table
from nlilab.errors import InputError
from nlilab.privacy import shortest_endings

_UNNAMED = "the data"


@dataclass(frozen=True)
class GivenTable:
    table: Data
    split: str | None
    """None if the user didn't say."""
    path: Path | None
    """Absolute. It is None for all but a file."""
    location: str
    """It differs from every other table's. A file's is its path from the nearest folder that holds them all."""


def _with_splits(data: Data) -> list[tuple[Data, str | None]]:
    by_split = data if isinstance(data, Mapping) else {None: data}
    listed = []
    for key, tables in by_split.items():
        split = None if key is None else usual_split(str(key))
        for table in tables if isinstance(tables, list | tuple) else [tables]:
            if type(table) is dict:  # a DatasetDict gets advice of its own
                raise InputError(
                    "a table can't be a map. Only with compare can data hold several sets, each with its own splits "
                    "or options"
                )
            listed.append((table, split))
    return listed


def _path_of(table: Data) -> Path | None:
    if not isinstance(table, str | os.PathLike):
        return None
    path = Path(table).expanduser()
    if Path(table).is_dir():
        raise InputError(f"{table} is a folder. Give its files, as in {Path(table, '*.jsonl')}")
    return Path(os.path.abspath(path)) if path.is_file() else None  # noqa: PTH100 (a link keeps its name)


def tables_in(data: Data) -> list[GivenTable]:
    listed = _with_splits(data)
    paths = [_path_of(table) for table, _ in listed]
    files = Counter(filter(None, paths))
    repeated = [path for path, count in files.items() if count > 1]
    if repeated:
        raise InputError(f"{repeated[0]} is given twice")
    root = os.path.commonpath([path.parent for path in files] or [Path()])
    tables_per_split = Counter(split for _, split in listed)

    tables = []
    for number, ((table, split), path) in enumerate(zip(listed, paths, strict=True), 1):
        if path:
            location = path.relative_to(root).as_posix()
        elif split and tables_per_split[split] == 1:
            location = name_of(table, split)
        else:
            location = name_of(table, f"table {number}")
        tables.append(GivenTable(table, split, path, location))
    return tables


def _name_of_set(tables: Sequence[GivenTable]) -> str:
    """Several files go by their folder, with a slash if it is named as one of the papers' data sets."""
    if len(tables) == 1:
        return name_of(tables[0].table, _UNNAMED)
    if not all(given.path for given in tables):
        return _UNNAMED
    folder = Path(os.path.commonpath([str(given.path) for given in tables])).name or _UNNAMED
    return folder if title(folder) == folder else f"{folder}/"


def _clues(given: GivenTable, name: str) -> Clues:
    table = given.table
    if given.path:
        folders = tuple(filter(role_of, given.location.removesuffix(name).split("/")))
        return Clues(name, given.split, is_file=True, origin=Path(table).parent.name, folders=folders)
    if isinstance(table, str):  # a hub id
        return Clues(name, given.split, origin=table.rpartition(":")[2] if ":" in table else TRAIN)
    # A Dataset calls itself a training split whenever it was loaded from a file, so only another name says anything.
    loaded_as = "" if isinstance(table, pd.DataFrame) else str(getattr(table, "split", ""))
    return Clues(name, given.split, origin=loaded_as if role_of(loaded_as) in HELD_OUT else "")


def open_data(spec: DataSpec, purpose: Purpose, compared_as: str | None = None) -> AuditedSet:
    """`compared_as` is its name among the sets of a comparison."""
    tables = tables_in(spec.data)
    if not tables:
        raise InputError("data holds no table")
    set_name = compared_as or spec.name or _name_of_set(tables)
    if title(set_name) != set_name and not compared_as:
        raise InputError(f"the name {set_name!r} stands for one of the papers' data sets; choose another")

    # Results are sent to others, so they show no more of a path than they must.
    endings = shortest_endings(given.location for given in tables)
    reading = spec.for_audit("")
    files = []
    for given in tables:
        name = endings[given.location] if given.path else given.location
        table = given.table
        if purpose != "audit" and isinstance(table, pd.DataFrame):
            table = table.reset_index(drop=True)  # an index can repeat, so the rows of a copy go by their number
        subject = f"{set_name}'s {name}" if compared_as else name
        opener = partial(open_table, table, subject if len(tables) > 1 else set_name, argument="data")
        files.append(AuditedFile(_clues(given, name), opener, reading))
    return open_set(set_name, files, spec.nli, purpose, spec.train_split)
