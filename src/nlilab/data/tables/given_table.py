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

from nlilab.data.tables.columns import Cells, Header, lines_under
from nlilab.data.tables.line_sizes import each_within_limits
from nlilab.data.tables.locations import TableLocation, locate_table
from nlilab.data.tables.opened_table import Opened, open_file, with_record
from nlilab.data.tables.reading import Line, Reading
from nlilab.data.tables.table_reader import Contents, gather, read
from nlilab.errors import InputError
from nlilab.records import Origin

Data = Any
"""A DataFrame, a `datasets.Dataset`, the path of a file, or a data set's id on the Hugging Face hub."""
_COPY = "table.parquet"
"""A Dataset is read from a copy in Parquet, which keeps the names of its integer labels."""


def name_of(data: Data, otherwise: str) -> str:
    """A file goes by its whole name, so that base.csv is not taken for the papers' BASE."""
    if not isinstance(data, str | os.PathLike):
        return otherwise
    return Path(data).name if Path(data).expanduser().exists() else str(data)


def open_table(data: Data, name: str, reading: Reading, argument: str, split: str = "train") -> Opened:
    """`argument` is what messages call `data` before it has a name. `split` is that of a hub id that names none."""
    if isinstance(data, pd.DataFrame):
        return _open_frame(data, name, reading)
    if isinstance(data, str | os.PathLike):
        location = locate_table(str(data), argument, split)
        if location.path is None:
            return _open_hub_set(location, name, reading)
        return open_file(location.path, reading, name, file_name=_distinguishing(name, location.path))
    if hasattr(data, "features") and hasattr(data, "to_parquet"):
        return _open_dataset(data, name, reading)
    kind = type(data).__name__
    problem = f"{argument} must be a DataFrame, a Dataset, a path or a hub id, not a {kind}"
    if kind.endswith("DatasetDict"):
        raise InputError(f"{problem}. Choose one of its splits: {', '.join(data)}")
    raise InputError(problem)


def _distinguishing(name: str, path: Path) -> str | None:
    """Among several files, one goes by the end of its path, as en/train.csv does beside de/train.csv."""
    parts = Path(name).parts
    is_end_of_path = len(parts) > 1 and not Path(name).is_absolute() and path.parts[-len(parts) :] == parts
    return name if is_end_of_path and ".." not in parts else None


def _without_file(contents: Contents, name: str, origin: Origin | None = None) -> Opened:
    checksum = hashlib.sha256(json.dumps(contents.examples, default=str).encode()).hexdigest()
    return with_record(contents, name, checksum, origin)


def _frame_rows(frame: pd.DataFrame) -> Iterator[tuple[str, Cells]]:
    for index, *cells in frame.astype(object).where(frame.notna(), None).itertuples(name=None):
        yield f"row {index}", [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]


def frame_lines(frame: pd.DataFrame, reading: Reading) -> Iterator[Line]:
    return lines_under(Header(0, list(frame.columns)), _frame_rows(frame), reading)


def _open_frame(frame: pd.DataFrame, name: str, reading: Reading) -> Opened:
    try:
        return _without_file(gather(name, each_within_limits(frame_lines(frame, reading)), reading), name)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _open_hub_set(location: TableLocation, name: str, reading: Reading) -> Opened:
    from nlilab.data.tables.hub_sets import download  # slow to import

    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, _COPY)
        origin = download(location.name, location.split, None, copy)
        return _without_file(read(copy, reading, name), name, origin)


def _open_dataset(dataset: Data, name: str, reading: Reading) -> Opened:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, _COPY)
        dataset.to_parquet(copy)
        return _without_file(read(copy, reading, name), name)
