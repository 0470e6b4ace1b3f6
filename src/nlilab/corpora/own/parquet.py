"""Parquet files, with the names that the `datasets` library saves for their integer labels."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nlilab.corpora.own import limits
from nlilab.corpora.own.columns import locate
from nlilab.corpora.own.description import Line, Named, Reading
from nlilab.corpora.own.labels import check_class_names
from nlilab.errors import InputError

_MOST_AT_ONCE = 1000


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    import pyarrow.parquet  # slow to import, and needed by no other format

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except pyarrow.ArrowException as error:
        raise InputError(f"not a readable Parquet file ({error})") from error


def _chunks(file: Any, columns: Collection[str]) -> list[list[Any]]:
    """For each row group, what the file's footer says about these columns. A nested column has several parts."""
    paths = (file.schema.column(number).path for number in range(file.metadata.num_columns))
    numbers = [number for number, path in enumerate(paths) if path in columns or _is_within(path, columns)]
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return [[group.column(number) for number in numbers] for group in groups]


def _is_within(path: str, columns: Collection[str]) -> bool:
    return any(path[:end] in columns for end, character in enumerate(path) if character == ".")


def rows(file: Any, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A value that is stored once can stand in every row, so the file's own sizes say little about memory."""
    groups = _chunks(file, set(columns))
    sizes = [sum(chunk.total_uncompressed_size for chunk in chunks) for chunks in groups]
    limits.BYTES.check(sum(sizes), "unpacked, it holds")
    unpacked = 0
    for group, chunks in enumerate(groups):
        limits.VALUES.check(sum(chunk.num_values for chunk in chunks))
        # No value is larger than its group, so this many rows fit even if each repeats the largest.
        at_once = min(max(limits.BYTES.most // max(sizes[group], 1), 1), _MOST_AT_ONCE)
        for batch in file.iter_batches(at_once, [group], columns, use_threads=False):
            flat = _without_dictionaries(batch)
            unpacked += flat
            limits.BYTES.check(unpacked, "unpacked, it holds")
            limits.TEXT.check(flat)
            yield from batch.to_pylist()


def _without_dictionaries(batch: Any) -> int:
    """Its size in bytes once each row has its own copy of a category's text."""
    import pyarrow.compute

    size = 0
    for column in batch.columns:
        if not pyarrow.types.is_dictionary(column.type):
            size += column.nbytes
        elif pyarrow.types.is_string(column.type.value_type) or pyarrow.types.is_large_string(column.type.value_type):
            lengths = pyarrow.compute.binary_length(column.dictionary).take(column.indices)
            size += pyarrow.compute.sum(lengths).as_py() or 0
    return size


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


def read(path: Path, reading: Reading) -> Iterator[Line]:
    with opened(path) as file:
        header = file.schema_arrow.names
        layout = locate(header, reading)
        wanted = [header[position] for position in layout.used]
        limits.ROWS.check(file.metadata.num_rows)
        limits.VALUES.check(sum(chunk.num_values for chunks in _chunks(file, set(wanted)) for chunk in chunks))

        declared = class_names(file.schema_arrow)
        labelled = {layout.names.get("label", ""), layout.names.get("predicted", "")} & declared.keys()
        for column in labelled:
            check_class_names(declared[column], reading)
        classes = {
            column: {number: Named(number, name) for number, name in enumerate(["-", *names], -1)}
            for column, names in declared.items()
            if column in labelled or column in layout.others
        }
        for number, row in enumerate(rows(file, wanted), 1):
            place = f"row {number}"
            row |= {column: _named(row[column], named, place) for column, named in classes.items()}
            yield layout.line(place, list(map(row.get, header)))
