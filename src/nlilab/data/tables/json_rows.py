"""JSON and JSON Lines, whose rows name their own fields."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nlilab.data.tables import annotations, choices, limits
from nlilab.data.tables.columns import locate
from nlilab.data.tables.reading import Line, Reading
from nlilab.errors import InputError

_PIECE = 2**20
_GROWTH = 16


def named_lines(objects: Iterable[tuple[str, Any]], reading: Reading) -> Iterator[Line]:
    layout_of = lru_cache(partial(locate, reading=reading))
    for place, fields in objects:
        if not isinstance(fields, dict):
            raise InputError(f"{place}: expected an object with named fields, not {fields!r:.40}")
        try:
            layout = layout_of(tuple(fields))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        yield layout.line(place, list(fields.values()))


def _checked(text: str) -> str:
    """Three bytes of JSON can be a list that takes a hundred in memory."""
    limits.DOCUMENT.check(len(text))
    if len(text) > limits.VALUES.allowed:
        limits.VALUES.check(sum(map(text.count, ",[{")))
    return text


def _objects(pieces: Iterator[str]) -> Iterator[tuple[str, Any]]:
    """The values in a text, each with its line. Programs write one value a line under both endings."""
    decoder, line = json.JSONDecoder(), 1
    for text in map(_checked, pieces):
        position = 0
        while (start := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            line += text.count("\n", position, start)
            try:
                value, position = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                if error.pos == len(text) and (more := _more(pieces, len(text) - start)):
                    text, position = _checked(text[start:] + more), 0
                    continue
                line += text.count("\n", start, error.pos)
                raise InputError(f"line {line}: not valid JSON ({error.msg})") from None
            except (RecursionError, ValueError) as error:
                raise InputError(f"line {line}: not usable JSON ({error})") from error
            yield f"line {line}", value
            line += text.count("\n", start, position)
        line += text.count("\n", position)


def _more(pieces: Iterator[str], held: int) -> str:
    """For a value that goes on past the `held` characters. It takes much more, since each try parses it anew."""
    more, size = [], held
    for piece in pieces:
        more.append(piece)
        size += len(piece)
        if size > min(_GROWTH * held, limits.DOCUMENT.allowed):
            break
    return "".join(more)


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


def _placed(objects: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    first = list(islice(objects, 2))
    if len(first) == 1:
        return ((f"item {number}", item) for number, item in enumerate(_items(first[0][1]), 1))
    return chain(first, objects)


def json_items(text: str) -> Iterator[tuple[str, Any]]:
    """Each with its place, whether the text is one document or has a value a line."""
    return _placed(_objects(iter([text])))


def _pieces(path: Path, encoding: str) -> Iterator[str]:
    """The file's text, cut at the ends of lines."""
    with path.open(encoding=encoding) as file:
        while piece := file.read(_PIECE):
            yield piece + file.readline(limits.DOCUMENT.allowed)


def file_items(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    """As `json_items`. A file with a value a line is never held whole."""
    return _placed(_objects(_pieces(path, encoding)))


def _line_count(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(partial(file.read, _PIECE), b""))


def read_json(path: Path, reading: Reading) -> Iterator[Line]:
    items = file_items(path, reading.encoding)
    first = list(islice(items, 1))
    if not first:
        return iter([])
    place, item = first[0]
    if place.startswith("line") and _line_count(path) > limits.ROWS.allowed:
        limits.ROWS.count(file_items(path, reading.encoding))  # many times sooner than reading them as examples
    if not annotations.is_task(item):
        return named_lines(chain(first, items), reading)
    limits.DOCUMENT.check(path.stat().st_size)
    tasks = [*first, *items]
    if choices.holds_choices(tasks):
        return named_lines(*choices.as_rows(tasks, reading))
    return annotations.lines(annotations.turns(tasks))
