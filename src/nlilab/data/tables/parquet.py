"""Parquet files, with the names that the `datasets` library saves for their integer labels."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nlilab.data.split_names import is_split_name
from nlilab.data.tables import limits
from nlilab.data.tables.cells import NamedClass, is_missing
from nlilab.data.tables.columns import Layout, locate
from nlilab.data.tables.label_names import check_class_names
from nlilab.data.tables.reading import Json, Line, Reading, RowError
from nlilab.errors import InputError

if TYPE_CHECKING:
    from pyarrow import Array, Schema
    from pyarrow.parquet import ColumnChunkMetaData, ParquetFile

_BATCH_ROWS = 1000
_CAUTIOUS_BATCH_ROWS = 20
"""For a file whose size in memory is not known beforehand."""


@contextmanager
def opened(path: Path, as_dictionaries: Sequence[str] = ()) -> Iterator["ParquetFile"]:
    import pyarrow.parquet  # slow to import, and needed by no other format

    try:
        with pyarrow.parquet.ParquetFile(path, read_dictionary=as_dictionaries) as file:
            yield file
    except pyarrow.ArrowException as error:
        raise InputError(f"not a readable Parquet file ({error})") from error


class Chunk(NamedTuple):
    """One row group's part of a column, or of one field within a nested column."""

    group: int
    column: int
    footer: "ColumnChunkMetaData"


def _is_within(path: str, columns: Collection[str]) -> bool:
    """Whether a field, such as meta.source, is one of these columns or a part of one."""
    parts = path.split(".")
    return any(".".join(parts[:end]) in columns for end in range(1, len(parts) + 1))


def _chunks(file: "ParquetFile", columns: Collection[str]) -> list[Chunk]:
    fields = [
        field for field in range(file.metadata.num_columns) if _is_within(file.schema.column(field).path, columns)
    ]
    chunks = []
    for group in range(file.num_row_groups):
        footer = file.metadata.row_group(group)
        chunks += [Chunk(group, field, footer.column(field)) for field in fields]
    return chunks


def _text_size(array: "Array") -> int:
    """In bytes, of texts that were read as a dictionary, once each row has its own copy."""
    import pyarrow.compute

    while pyarrow.types.is_nested(array.type):
        array = array.field(0) if pyarrow.types.is_struct(array.type) else array.values
    if not pyarrow.types.is_dictionary(array.type):
        return array.nbytes
    return pyarrow.compute.sum(pyarrow.compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0


def _text_sizes(path: Path, chunks: Sequence[Chunk]) -> list[int]:
    """Parquet stores a repeated text once, so the sizes in its footer say little about memory."""
    with opened(path, list({chunk.footer.path_in_schema for chunk in chunks})) as file:
        tables = (file.reader.read_row_group(chunk.group, column_indices=[chunk.column]) for chunk in chunks)
        return [sum(map(_text_size, table.column(0).chunks)) for table in tables]


def rows(path: Path, columns: Sequence[str]) -> Iterator[Json]:
    """Their size is checked before the first is read."""
    with opened(path) as file:
        chunks = _chunks(file, set(columns))
        limits.BYTES.check(sum(chunk.footer.total_uncompressed_size for chunk in chunks), "unpacked, it holds")
        limits.VALUES.check(sum(chunk.footer.num_values for chunk in chunks))
        texts = [chunk for chunk in chunks if chunk.footer.physical_type == "BYTE_ARRAY"]
        # pyarrow can't read these as a dictionary, so their size shows only as they are read.
        deltas = {chunk.column for chunk in texts if "DELTA" in " ".join(chunk.footer.encodings)}
        size = sum(_text_sizes(path, [chunk for chunk in texts if chunk.column not in deltas]))
        limits.BYTES.check(size, "unpacked, it holds")
        for batch in file.iter_batches(_CAUTIOUS_BATCH_ROWS if deltas else _BATCH_ROWS, columns=columns):
            yield from batch.to_pylist()


def _declared_names(feature: object) -> list[str] | None:
    """Of a ClassLabel, or of a list of them, in any of the forms that versions of `datasets` have saved."""
    if isinstance(feature, list) and feature:
        return _declared_names(feature[0])
    if not isinstance(feature, dict):
        return None
    if feature.get("_type") == "ClassLabel" and feature.get("names"):
        return list(map(str, feature["names"]))
    return _declared_names(feature.get("feature"))


def class_names(schema: "Schema") -> dict[str, list[str]]:
    """By column. Importing `datasets` for this takes seconds, and it refuses the features of its later versions."""
    try:
        saved = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        features = saved.get("info", {}).get("features") or {}
        declared = {column: _declared_names(feature) for column, feature in features.items()}
        return {column: names for column, names in declared.items() if names}
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise InputError(f"the names of its classes can't be read ({error}). Save it again") from error


def _classes(names: Sequence[str]) -> dict[int, NamedClass]:
    """By number. The `datasets` library writes -1 for no label."""
    return {number: NamedClass(number, name) for number, name in enumerate(["-", *names], -1)}


def _named(cell: object, classes: Mapping[int, NamedClass], place: str) -> object:
    if isinstance(cell, list):
        return [_named(item, classes, place) for item in cell]
    if not isinstance(cell, int | float) or is_missing(cell):
        return cell
    if cell not in classes:
        raise RowError(place, f"it has the class {cell}, but the file names only classes 0 to {max(classes)}")
    return classes[int(cell)]


def _shows_splits(file: "ParquetFile", column: str) -> bool:
    """Going by its least and its greatest value, so that no long column is read in vain."""
    for chunk in _chunks(file, [column]):
        bounds = chunk.footer.statistics if chunk.footer.path_in_schema == column else None
        is_text = bounds and bounds.has_min_max and bounds.logical_type.type == "STRING"
        if bounds and is_text and (is_split_name(bounds.min) or is_split_name(bounds.max)):
            return True
    return False


def _classes_by_column(file: "ParquetFile", layout: Layout, reading: Reading) -> dict[str, dict[int, NamedClass]]:
    """Of the columns that are read as labels, or kept."""
    label_columns = (layout.names.get("label", ""), layout.names.get("predicted", ""))
    classes = {}
    for column, names in class_names(file.schema_arrow).items():
        if column in label_columns:
            check_class_names(names, reading)
        if column in label_columns or column in layout.others:
            classes[column] = _classes(names)
    return classes


def read(path: Path, reading: Reading) -> Iterator[Line]:
    with opened(path) as file:
        header = file.schema_arrow.names
        layout = locate(header, reading)
        unread = {name: position for name, position in layout.unread.items() if _shows_splits(file, header[position])}
        layout = replace(layout, unread=unread)
        limits.ROWS.check(file.metadata.num_rows)
        classes_by_column = _classes_by_column(file, layout, reading)
        for number, row in enumerate(rows(path, [header[position] for position in layout.used]), 1):
            place = f"row {number}"
            for column, classes in classes_by_column.items():
                row[column] = _named(row[column], classes, place)
            yield layout.line(place, [row.get(column) for column in header])
