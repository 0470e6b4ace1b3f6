"""A data set with some rows left out or relabelled, in whichever form a user gave it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab.auditing.given_data import locations_of, parts_of, path_of
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.copies.edits import Edits, edits_of
from nlilab.data.tables.copies.frames import edited_dataset, edited_frame, write_csv
from nlilab.data.tables.given_table import Data
from nlilab.data.tables.rewriting import naming, rewrite
from nlilab.errors import InputError
from nlilab.files import slug
from nlilab.records import Origin


def copy_names(data: Data) -> list[str]:
    """A file keeps its name and its format. A DataFrame becomes a CSV file, and a Dataset a Parquet file."""
    parts = parts_of(data)
    names = []
    for (_, table), name in zip(parts, locations_of(parts), strict=True):
        if path_of(table):
            names.append(name)
        else:
            names.append(slug(name) + (".csv" if isinstance(table, pd.DataFrame) else ".parquet"))
    return names


@dataclass(frozen=True)
class _Table:
    source: Data
    """A file's absolute path, a DataFrame, a Dataset or a hub id."""
    origin: Origin | None
    edits: Edits

    def in_memory(self) -> Data:
        source = self.source
        if isinstance(source, Path):
            raise InputError(f"{self.edits.contents.file} is a file, so its copy is one too: write it with save")
        if self.origin:
            from nlilab.data.tables.hub_sets import load  # slow to import

            source, _ = load(self.origin["name"], self.origin["split"], self.origin["revision"])
        with naming(self.edits):
            return (edited_frame if isinstance(source, pd.DataFrame) else edited_dataset)(source, self.edits)

    def write(self, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(self.source, Path):
            rewrite(self.source, self.edits, destination)
        elif isinstance(self.source, pd.DataFrame):
            write_csv(self.in_memory(), destination, self.source.index)
        else:
            self.in_memory().to_parquet(destination)


class Edited:
    """What it was made from is left as it was."""

    def __init__(self, given: Data, opened: AuditedSet, dropped: pd.Index, labels: pd.Series) -> None:
        self._shape = _with_tables(given, lambda: None)
        self.file_names = copy_names(given)
        self._tables = []
        all_edits = edits_of(opened, dropped, labels)
        for (_, table), read, edits in zip(parts_of(given), opened.opened, all_edits, strict=True):
            # Rows go by their number, so a later sorting of the user's DataFrame must not reach this one.
            source = table.copy() if isinstance(table, pd.DataFrame) else read.path or table
            self._tables.append(_Table(source, next(iter(read.files.values()))["origin"], edits))

    @cached_property
    def data(self) -> Data:
        """In the shape in which it was given, with all its columns. It must have been DataFrames or Datasets."""
        tables = iter(self._tables)
        return _with_tables(self._shape, lambda: next(tables).in_memory())

    def write(self, folder: Path) -> None:
        if repeated := [name for name, count in Counter(self.file_names).items() if count > 1]:
            raise InputError(f"the copies of two tables would both be called {repeated[0]}. Rename a file or a split")
        for table, name in zip(self._tables, self.file_names, strict=True):
            table.write(folder / name)


def _with_tables(data: Data, next_table: Callable[[], Data]) -> Data:
    """The same dict, DatasetDict or list, with other tables in it."""
    if isinstance(data, Mapping):
        kind: Any = type(data) if type(data).__name__ == "DatasetDict" else dict
        return kind({split: _with_tables(tables, next_table) for split, tables in data.items()})
    return [next_table() for _ in data] if isinstance(data, list | tuple) else next_table()
