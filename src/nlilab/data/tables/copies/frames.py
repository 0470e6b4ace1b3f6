"""Copy a Parquet file, a Dataset or a DataFrame, with its types, its index and its metadata."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from nlilab.data.tables.cells import NamedClass
from nlilab.data.tables.columns import locate
from nlilab.data.tables.copies.edits import Changes, Edits, number_of
from nlilab.data.tables.parquet import class_names
from nlilab.errors import InputError

if TYPE_CHECKING:
    from datasets import Dataset

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}
"""Those that pyarrow's reader and writer call by different names."""
_ARROW_SCHEMA = b"ARROW:schema"


def _label_column(header: Sequence[object], changes: Changes | Edits) -> int:
    return locate(header, changes.reading).positions["label"]


def _kept(rows: int, changes: Changes, first_number: int) -> np.ndarray:
    """[rows]: whether each stays. `first_number` is that in the place of the first row."""
    kept = np.ones(rows, dtype=bool)
    kept[[number_of(place) - first_number for place in changes.dropped]] = False
    return kept


def class_labels(schema: pa.Schema, edits: Edits) -> list[NamedClass]:
    """The classes that the `datasets` library declares for the column of labels, if it does."""
    if not edits.has_label_column:
        return []
    column = schema.names[_label_column(schema.names, edits)]
    names = class_names(schema).get(column, [])
    return [NamedClass(number, name) for number, name in enumerate(names)]


def _edited(table: pa.Table, changes: Changes, kept: np.ndarray, offset: int = 0) -> pa.Table:
    """`table` is the part of the whole that starts after `offset` rows."""
    cells = {number_of(place) - 1 - offset: cell for place, cell in changes.cells.items()}
    cells = {row: cell for row, cell in cells.items() if 0 <= row < len(table)}
    if cells:
        column = _label_column(table.schema.names, changes)
        field = table.field(column)
        new = pa.array([cell.number if isinstance(cell, NamedClass) else cell for cell in cells.values()], field.type)
        # Taking from the old values, and not building the column anew, keeps the categories and their order.
        order = np.arange(len(table))
        order[list(cells)] = len(table) + np.arange(len(cells))
        table = table.set_column(column, field, pa.chunked_array([*table[column].chunks, new]).take(order))
    return table.filter(kept[offset : offset + len(table)])


def _is_row_number(index: pd.Index) -> bool:
    return index.names == [None] and index.equals(pd.RangeIndex(len(index)))


def _as_range(values: pd.Index, step: int) -> dict[str, int] | None:
    """The ends and the step by which pandas would store these, if they are evenly spaced. `step` is for one value."""
    steps = set(np.diff(values).tolist()) or {step}
    if len(steps) > 1:
        return None
    step = steps.pop()
    return {"start": int(values[0]), "stop": int(values[-1]) + step, "step": step}


def _with_index(schema: pa.Schema, kept: np.ndarray) -> tuple[pa.Schema, dict[str, np.ndarray]]:
    """pandas stores an index such as 1000, 1001, ... as just its two ends. With gaps in it, it needs a column.

    Also returns those new columns, for all the rows.
    """
    metadata = schema.pandas_metadata or {}
    levels = metadata.get("index_columns", [])
    new_columns: dict[str, np.ndarray] = {}
    if kept.all():
        return schema, new_columns
    for number, level in enumerate(levels):
        if not isinstance(level, dict):  # it is a column already
            continue
        index = pd.RangeIndex(level["start"], level["stop"], level["step"], name=level["name"])
        if len(index) != len(kept):
            continue
        only_counts_rows = len(levels) == 1 and _is_row_number(index)
        values = index[: kept.sum()] if only_counts_rows else index[kept]
        ends = _as_range(values, index.step) if len(values) else {}
        if ends is not None:
            level |= ends
        else:
            is_free = isinstance(index.name, str) and index.name not in schema.names
            name = index.name if is_free else f"__index_level_{number}__"
            levels[number] = name
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            metadata["columns"].append({"name": index.name, "field_name": name, **types})
            schema = schema.append(pa.field(name, pa.int64()))
            new_columns[name] = index.to_numpy()
        schema = schema.with_metadata(schema.metadata | {b"pandas": json.dumps(metadata)})
    return schema, new_columns


def _writer_options(file: parquet.ParquetFile) -> dict[str, object]:
    """Those with which the file was written, as far as it shows them."""
    first_group = file.metadata.row_group(0)
    columns = [first_group.column(number) for number in range(first_group.num_columns)]
    paths = [column.path_in_schema for column in columns]
    return {
        "compression": {
            column.path_in_schema: _CODECS.get(column.compression, column.compression) for column in columns
        },
        "use_deprecated_int96_timestamps": any(column.physical_type == "INT96" for column in columns),
        "use_compliant_nested_type": not any(".list.item" in path for path in paths),
        "store_schema": _ARROW_SCHEMA in (file.metadata.metadata or {}),
    }


def _opened(source: Path) -> parquet.ParquetFile:
    """Spark's timestamps are read in nanoseconds, unless a date such as 9999-12-31 would then overflow."""
    file = parquet.ParquetFile(source)
    coarse = parquet.ParquetFile(source, coerce_int96_timestamp_unit="us")
    stamps = [column.path for column in file.schema if column.physical_type == "INT96"]
    if not stamps:
        return file
    in_microseconds = coarse.read(stamps)
    try:
        in_microseconds.cast(file.read(stamps).schema)
    except pa.ArrowInvalid:
        return coarse
    return file


def copy_parquet(source: Path, changes: Changes, destination: Path) -> None:
    try:
        with _opened(source) as file:
            _write_groups(file, changes, destination)
    except pa.ArrowException as error:
        raise InputError(f"pyarrow can't write it back as it is ({error})") from error


def _write_groups(file: parquet.ParquetFile, changes: Changes, destination: Path) -> None:
    kept = _kept(file.metadata.num_rows, changes, first_number=1)
    schema, index_columns = _with_index(file.schema_arrow, kept)
    # Some keys are in the footer alone, and not in the schema.
    footer = {**(file.metadata.metadata or {}), **(schema.metadata or {})}
    footer.pop(_ARROW_SCHEMA, None)
    with parquet.ParquetWriter(destination, schema, **_writer_options(file)) as writer:
        offset = 0
        for number in range(file.num_row_groups):
            group = file.read_row_group(number)
            for name, values in index_columns.items():
                group = group.append_column(name, [values[offset : offset + len(group)]])
            edited = _edited(group, changes, kept, offset)
            if len(edited):
                writer.write_table(edited, row_group_size=len(edited))
            offset += len(group)
        if footer:
            writer.add_key_value_metadata(footer)


def edited_dataset(dataset: "Dataset", edits: Edits) -> "Dataset":
    """It keeps the Dataset's features, description, split and format."""
    from datasets import Dataset  # slow to import

    table = dataset.with_format("arrow")[:]
    cells: dict[str, object] = {}
    classes = class_labels(table.schema, edits)
    if edits.relabelled and edits.has_label_column:
        values = table[_label_column(table.schema.names, edits)].to_pylist()
        named = {label.number: label for label in classes}
        cells = {f"row {number}": named.get(value, value) for number, value in enumerate(values, 1)}
    changes = edits.changes(cells, classes)
    table = _edited(table, changes, _kept(len(table), changes, first_number=1))
    edited = Dataset(table, info=dataset.info.copy(), split=dataset.split)
    shown = dataset.format
    edited.set_format(shown["type"], shown["columns"], shown["output_all_columns"], **shown["format_kwargs"])
    return edited


def edited_frame(table: pd.DataFrame, edits: Edits) -> pd.DataFrame:
    """Its rows' places are their numbers, from 0."""
    if not (edits.relabelled and edits.has_label_column):
        return table[_kept(len(table), edits.changes({}), first_number=0)].copy()
    column = _label_column(list(table.columns), edits)
    labels = table.iloc[:, column]
    is_categorical = isinstance(labels.dtype, pd.CategoricalDtype)
    categories = labels.cat.categories.tolist() if is_categorical else []
    changes = edits.changes({f"row {number}": cell for number, cell in enumerate(labels.tolist())}, categories)
    new_categories: set[Any] = set(changes.cells.values()) - set(categories)
    if is_categorical and new_categories:  # adding none would change their type
        labels = labels.cat.add_categories(sorted(new_categories))
    values = labels.array.copy()
    for place, cell in changes.cells.items():
        values[number_of(place)] = cell
    edited = table.copy()
    edited.isetitem(column, pd.Series(values, table.index, labels.dtype))
    return edited[_kept(len(table), changes, first_number=0)].copy()


def _in_full(cell: object) -> object:
    """NumPy would print an array rounded, and a long one with its middle left out."""
    if isinstance(cell, np.ndarray):
        return _in_full(cell.tolist())
    if isinstance(cell, list):
        return [_in_full(item) for item in cell]
    if isinstance(cell, dict):
        return {key: _in_full(value) for key, value in cell.items()}
    return cell


def write_csv(table: pd.DataFrame, destination: Path, original_index: pd.Index) -> None:
    """The index is written too, unless it only counted the rows."""
    for column, kind in enumerate(table.dtypes):
        if pd.api.types.is_object_dtype(kind):
            cells = [_in_full(cell) for cell in table.iloc[:, column]]
            table.isetitem(column, pd.Series(cells, table.index, object))
    options = {"index": not _is_row_number(original_index), "lineterminator": "\n"}
    text = table.to_csv(**options)
    if "\r" in text:  # before Python 3.11.8, minimal quoting leaves it bare, and it reads back as a new row
        text = table.to_csv(**options, quoting=csv.QUOTE_ALL)
    destination.write_bytes(text.encode())
