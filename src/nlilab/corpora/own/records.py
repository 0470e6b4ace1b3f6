"""Formats that name their own fields: JSON Lines, JSON and Parquet."""

import json
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nlilab.corpora.own import annotations
from nlilab.corpora.own.columns import locate
from nlilab.corpora.own.description import Line, Named, Reading, check_size
from nlilab.errors import InputError


def named_lines(objects: Iterable[tuple[str, Any]], reading: Reading) -> Iterator[Line]:
    layout_of = cache(partial(locate, reading=reading))
    for place, fields in objects:
        if not isinstance(fields, dict):
            raise InputError(f"{place}: expected an object with named fields, not {fields!r:.40}")
        try:
            layout = layout_of(tuple(fields))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        yield layout.line(place, list(fields.values()))


def _objects(text: str) -> Iterator[tuple[str, Any]]:
    """The values in a text, each with its line. Programs write one value a line under both endings."""
    decoder, position, line = json.JSONDecoder(), 0, 1
    while (start := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"line {error.lineno}: not valid JSON ({error.msg})") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"line {line}: not usable JSON ({error})") from error
        yield f"line {line}", value
        line += text.count("\n", start, position)


def lists_of_objects(document: dict[str, Any]) -> list[str]:
    return [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]


def _items(document: Any) -> list[Any]:
    """A list of examples, an object with one such list, or an object of columns, as pandas writes."""
    if not isinstance(document, dict) or annotations.is_task(document):
        return document if isinstance(document, list) else [document]
    if len(lists := lists_of_objects(document)) > 1:
        raise InputError(f"{' and '.join(map(repr, lists))} could each hold the examples; save each in its own file")
    if lists:
        return document[lists[0]]
    if not document or not all(isinstance(column, list | dict) for column in document.values()):
        return [document]
    columns = [column if isinstance(column, dict) else dict(enumerate(column)) for column in document.values()]
    if any(column.keys() != columns[0].keys() for column in columns):
        raise InputError("expected a list of examples, or an object of columns that have the same rows")
    return [{name: column[row] for name, column in zip(document, columns, strict=True)} for row in columns[0]]


def json_items(text: str) -> Iterator[tuple[str, Any]]:
    """Each with its place, whether the text is one document or has a value a line."""
    objects = _objects(text)
    first = list(islice(objects, 2))
    if len(first) == 1:
        return ((f"item {number}", item) for number, item in enumerate(_items(first[0][1]), 1))
    return chain(first, objects)


def read_json(path: Path, reading: Reading) -> Iterator[Line]:
    items = json_items(path.read_text(encoding=reading.encoding))
    first = list(islice(items, 1))
    if first and annotations.is_task(first[0][1]):
        return annotations.lines(annotations.turns(chain(first, items)))
    return named_lines(chain(first, items), reading)


def read_parquet(path: Path, reading: Reading) -> Iterator[Line]:
    """A file from the `datasets` library names its integer labels."""
    import pyarrow.parquet  # slow to import, and needed by no other format
    from datasets import ClassLabel, Features

    try:
        file = pyarrow.parquet.ParquetFile(path)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), "unpacked, it holds")
        header = file.schema_arrow.names
        layout = locate(header, reading)
        labelled = {layout.names.get("label"), layout.names.get("predicted"), *layout.others}
        names = {
            column: {number: Named(number, name) for number, name in enumerate(["-", *feature.names], -1)}
            for column, feature in Features.from_arrow_schema(file.schema_arrow).items()
            if isinstance(feature, ClassLabel) and column in labelled
        }
        wanted = [header[n] for n in {*layout.positions.values(), *layout.rivals.values(), *layout.others.values()}]
        rows = (row for batch in file.iter_batches(1000, columns=wanted) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            row |= {column: named.get(row[column], row[column]) for column, named in names.items()}
            yield layout.line(f"row {number}", list(map(row.get, header)))
    except pyarrow.ArrowException as error:
        raise InputError(f"not a readable Parquet file ({error})") from error
