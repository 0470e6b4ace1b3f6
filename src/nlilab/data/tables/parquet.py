"""Parquet files, with the names that the `datasets` library saves for their integer labels."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from nlilab.data.split_names import is_split_name
from nlilab.data.tables import limits
from nlilab.data.tables.columns import locate
from nlilab.data.tables.label_names import check_class_names
from nlilab.data.tables.reading import Line, Named, Reading
from nlilab.errors import InputError

_MANY_ROWS, _FEW_ROWS = 1000, 20
"""To read at once."""


@contextmanager
def opened(path: Path, as_dictionaries: Sequence[str] = ()) -> Iterator[Any]:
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
    footer: Any


def _is_within(path: str, columns: Collection[str]) -> bool:
    return path in columns or any(path[:end] in columns for end, character in enumerate(path) if character == ".")


def _chunks(file: Any, columns: Collection[str]) -> list[Chunk]:
    numbers = [n for n in range(file.metadata.num_columns) if _is_within(file.schema.column(n).path, columns)]
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return [Chunk(index, number, group.column(number)) for index, group in enumerate(groups) for number in numbers]


def _text_size(array: Any) -> int:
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


def rows(path: Path, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Their size is checked before the first is read."""
    with opened(path) as file:
        chunks = _chunks(file, set(columns))
        limits.BYTES.check(sum(chunk.footer.total_uncompressed_size for chunk in chunks), "unpacked, it holds")
        limits.VALUES.check(sum(chunk.footer.num_values for chunk in chunks))
        texts = [chunk for chunk in chunks if chunk.footer.physical_type == "BYTE_ARRAY"]
        # pyarrow can't read these as a dictionary, so their size shows only as they are read.
        deltas = {chunk.column for chunk in texts if any("DELTA" in name for name in chunk.footer.encodings)}
        size = sum(_text_sizes(path, [chunk for chunk in texts if chunk.column not in deltas]))
        limits.BYTES.check(size, "unpacked, it holds")
        for batch in file.iter_batches(_FEW_ROWS if deltas else _MANY_ROWS, columns=columns):
            yield from batch.to_pylist()


def _declared_names(feature: Any) -> list[str] | None:
    """Of a ClassLabel, or of a list of them, in any of the forms that versions of `datasets` have saved."""
    if isinstance(feature, list) and feature:
        return _declared_names(feature[0])
    if not isinstance(feature, dict):
        return None
    if feature.get("_type") == "ClassLabel" and feature.get("names"):
        return list(map(str, feature["names"]))
    return _declared_names(feature.get("feature"))


def class_names(schema: Any) -> dict[str, list[str]]:
    """By column. Importing `datasets` for this takes seconds, and it refuses the features of its later versions."""
    try:
        saved = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        features = saved.get("info", {}).get("features") or {}
        return {column: names for column, feature in features.items() if (names := _declared_names(feature))}
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise InputError(f"the names of its classes can't be read ({error}). Save it again") from error


def _named(value: Any, classes: Mapping[int, Named], place: str) -> Any:
    if isinstance(value, list):
        return [_named(item, classes, place) for item in value]
    if not isinstance(value, int | float) or value != value:  # NaN is not itself
        return value
    if value not in classes:
        raise InputError(f"{place}: it has the class {value}, but the file names only classes 0 to {max(classes)}")
    return classes[int(value)]


def _shows_splits(file: Any, column: str) -> bool:
    """Going by its least and its greatest value, so that no long column is read in vain."""
    ranges = [chunk.footer.statistics for chunk in _chunks(file, [column]) if chunk.footer.path_in_schema == column]
    texts = [ends for ends in ranges if ends and ends.has_min_max and ends.logical_type.type == "STRING"]
    return any(is_split_name(ends.min) or is_split_name(ends.max) for ends in texts)


def read(path: Path, reading: Reading) -> Iterator[Line]:
    with opened(path) as file:
        header = file.schema_arrow.names
        layout = locate(header, reading)
        unread = {name: place for name, place in layout.unread.items() if _shows_splits(file, header[place])}
        layout = replace(layout, unread=unread)
        wanted = [header[position] for position in layout.used]
        limits.ROWS.check(file.metadata.num_rows)

        declared = class_names(file.schema_arrow)
        labelled = {layout.names.get("label", ""), layout.names.get("predicted", "")} & declared.keys()
        for column in labelled:
            check_class_names(declared[column], reading)
        classes = {
            column: {number: Named(number, name) for number, name in enumerate(["-", *names], -1)}
            for column, names in declared.items()
            if column in labelled or column in layout.others
        }
        for number, row in enumerate(rows(path, wanted), 1):
            place = f"row {number}"
            row |= {column: _named(row[column], named, place) for column, named in classes.items()}
            yield layout.line(place, list(map(row.get, header)))
