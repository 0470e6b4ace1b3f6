"""Read a table of examples, in whichever form a user has it."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlilab.data.tables.columns import Header, under
from nlilab.data.tables.locations import locate_table
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.splits import Opened, described, open_file
from nlilab.data.tables.table_reader import Contents, check_each, gather, read
from nlilab.errors import InputError

Data = Any
"""A DataFrame, a `datasets.Dataset`, the path of a file, or a data set's id on the Hugging Face hub."""


def name_of(data: Data, otherwise: str) -> str:
    """A file goes by its whole name, so that base.csv is not taken for the papers' BASE."""
    if not isinstance(data, str | os.PathLike):
        return otherwise
    return Path(data).name if Path(data).expanduser().exists() else str(data)


def _rows(table: pd.DataFrame) -> Iterator[tuple[str, list[Any]]]:
    for index, *cells in table.astype(object).where(table.notna(), None).itertuples(name=None):
        yield f"row {index}", [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]


def _in_memory(contents: Contents, name: str, origin: dict[str, Any] | None = None) -> Opened:
    checksum = hashlib.sha256(json.dumps(contents.examples, default=str).encode()).hexdigest()
    return described(contents, name, checksum, origin)


def _distinguishing(name: str, path: Path) -> str | None:
    """Among several files, one goes by the end of its path, as en/train.csv does beside de/train.csv."""
    parts = Path(name).parts
    is_end_of_path = len(parts) > 1 and not Path(name).is_absolute() and path.parts[-len(parts) :] == parts
    return name if is_end_of_path and ".." not in parts else None


def open_table(data: Data, name: str, reading: Reading, argument: str, split: str = "train") -> Opened:
    """`argument` is what messages call `data` before it has a name. `split` is that of a hub id that names none."""
    if isinstance(data, pd.DataFrame):
        try:
            lines = check_each(under(Header(0, list(data.columns)), _rows(data), reading))
            return _in_memory(gather(name, lines, reading), name)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    # Parquet keeps the names of a Dataset's integer labels.
    with tempfile.TemporaryDirectory() as scratch:
        copy, origin = Path(scratch, "table.parquet"), None
        if isinstance(data, str | os.PathLike):
            if (source := locate_table(str(data), argument, split)).path:
                return open_file(source.path, reading, name, file_name=_distinguishing(name, source.path))
            from nlilab.data.tables.hub_sets import download  # slow to import

            origin = download(source.name, source.split, None, copy)
        elif hasattr(data, "features") and hasattr(data, "to_parquet"):
            data.to_parquet(copy)
        else:
            splits = (
                f". Choose one of its splits: {', '.join(data)}" if type(data).__name__.endswith("DatasetDict") else ""
            )
            raise InputError(
                f"{argument} must be a DataFrame, a Dataset, a path or a hub id, not a {type(data).__name__}{splits}"
            )
        return _in_memory(read(copy, reading, name), name, origin)
