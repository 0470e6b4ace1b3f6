"""A data set with some rows left out or relabelled, in whichever form a user gave it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path

import pandas as pd

from nlilab.auditing.given_data import GivenTable, tables_in
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.copies.edits import Edits, edits_of
from nlilab.data.tables.copies.frames import edited_dataset, edited_frame, write_csv
from nlilab.data.tables.given_table import Data
from nlilab.data.tables.rewriting import naming, rewrite
from nlilab.errors import InputError
from nlilab.files import slug
from nlilab.options.specs import PathLike, files_among
from nlilab.output_folder import Contents, OutputFolder
from nlilab.records import Origin
from nlilab.result import Result, check_folder
from nlilab.storage import write_table

LISTED_COLUMNS = ["id", "split", "premise", "hypothesis", "label"]
"""What a list of the removed or the changed rows shows of each."""

_REMOVED = "removed.tsv"


def _copy_name(given: GivenTable) -> str:
    if given.path:
        return given.location
    return slug(given.location) + (".csv" if isinstance(given.table, pd.DataFrame) else ".parquet")


def copy_names(data: Data) -> list[str]:
    """A file keeps its name and its format. A DataFrame becomes a CSV file, and a Dataset a Parquet file."""
    return list(map(_copy_name, tables_in(data)))


def check_folder_for_copies(out: PathLike | None, contents: Contents, data: Data, *lists: str) -> None:
    """Before minutes of work, refuse a folder that a `WithRowsRemoved` can't be saved to. `lists` are more files."""
    if out is None:
        return
    inputs = files_among(data)
    copies = [f"data/{name}" for name in copy_names(data)]
    OutputFolder(out, contents, inputs).check([_REMOVED, *lists, *copies])
    check_folder(out, contents, inputs)


@dataclass(frozen=True)
class _EditedTable:
    original: Data
    """A file's absolute path, a DataFrame, a Dataset or a hub id."""
    on_the_hub: Origin | None
    edits: Edits

    def in_memory(self) -> Data:
        if isinstance(self.original, Path):
            raise InputError(f"{self.edits.contents.file} is a file, so its copy is one too: write it with save")
        table = self.original
        if self.on_the_hub:
            from nlilab.data.tables.hub_sets import load  # slow to import

            table, _ = load(self.on_the_hub["name"], self.on_the_hub["split"], self.on_the_hub["revision"])
        with naming(self.edits):
            if isinstance(table, pd.DataFrame):
                return edited_frame(table, self.edits)
            return edited_dataset(table, self.edits)

    def write(self, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(self.original, Path):
            rewrite(self.original, self.edits, destination)
        elif isinstance(self.original, pd.DataFrame):
            write_csv(self.in_memory(), destination, self.original.index)
        else:
            self.in_memory().to_parquet(destination)


def _in_shape_of(data: Data, tables: Iterator[Data]) -> Data:
    """The same dict, DatasetDict or list, with the next of these `tables` in the place of each of its own."""
    if isinstance(data, Mapping):
        by_split = {split: _in_shape_of(inner, tables) for split, inner in data.items()}
        if type(data).__name__ == "DatasetDict":  # by name, since that library is slow to import
            return type(data)(by_split)  # type: ignore[call-arg]
        return by_split
    if isinstance(data, list | tuple):
        return [next(tables) for _ in data]
    return next(tables)


class Edited:
    """The data that it was made from is left as it was."""

    def __init__(self, given: Data, opened: AuditedSet, dropped: pd.Index, new_labels: pd.Series) -> None:
        self._shape = _in_shape_of(given, repeat(None))
        self.file_names = copy_names(given)
        self._tables = []
        all_edits = edits_of(opened, dropped, new_labels)
        for source, read, edits in zip(tables_in(given), opened.opened, all_edits, strict=True):
            original = read.path or source.table
            if isinstance(original, pd.DataFrame):
                original = original.copy()  # rows go by their number, so a later sorting must not reach this one
            origin = read.files[read.contents.file]["origin"]
            self._tables.append(_EditedTable(original, origin, edits))

    @cached_property
    def data(self) -> Data:
        """In the shape in which it was given, with all its columns. It must have been DataFrames or Datasets."""
        return _in_shape_of(self._shape, (table.in_memory() for table in self._tables))

    def write(self, folder: Path) -> None:
        repeated = [name for name, count in Counter(self.file_names).items() if count > 1]
        if repeated:
            raise InputError(f"the copies of two tables would both be called {repeated[0]}. Rename a file or a split")
        for table, name in zip(self._tables, self.file_names, strict=True):
            table.write(folder / name)


class WithRowsRemoved(Result):
    """A `Result` that also has a set without some of its rows, and the list of those."""

    _edited: Edited
    removed: pd.DataFrame

    @property
    def data(self) -> Data:
        """The set without the removed rows, in the shape given. It must have been DataFrames or Datasets."""
        return self._edited.data

    def _write(self, folder: Path) -> None:
        self._edited.write(folder / "data")
        write_table(folder / _REMOVED, self.removed)
        super()._write(folder)
