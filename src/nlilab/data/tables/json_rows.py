"""JSON and JSON Lines, whose rows name their own fields."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path

from nlilab.data.tables import annotations, choices, limits
from nlilab.data.tables.columns import locate
from nlilab.data.tables.reading import Item, Json, Line, Reading, RowError
from nlilab.errors import InputError

_PIECE = 2**20
_GROWTH = 16
_SPACE = re.compile(r"[ \t\r\n]*")


def named_lines(items: Iterable[Item], reading: Reading) -> Iterator[Line]:
    layout_of = lru_cache(partial(locate, reading=reading))
    for place, fields in items:
        if not isinstance(fields, dict):
            raise RowError(place, f"expected an object with named fields, not {fields!r:.40}")
        try:
            layout = layout_of(tuple(fields))
        except InputError as error:
            raise RowError(place, str(error)) from None
        yield layout.line(place, list(fields.values()))


def after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space, "the pattern matches an empty text too"
    return space.end()


def _within_limits(text: str) -> str:
    """Three bytes of JSON can be a list that takes a hundred in memory."""
    limits.DOCUMENT.check(len(text))
    if len(text) > limits.VALUES.allowed:
        limits.VALUES.check(sum(map(text.count, ",[{")))
    return text


def _values(pieces: Iterator[str]) -> Iterator[Item]:
    """The values in a text, each after its line. Programs write one value a line under both endings."""
    decoder = json.JSONDecoder()
    line = 1
    for text in map(_within_limits, pieces):
        end = 0
        while (start := after_space(text, end)) < len(text):
            line += text.count("\n", end, start)
            try:
                value, end = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                is_cut_off = error.pos == len(text)
                more = _more(pieces, held=len(text) - start) if is_cut_off else ""
                if not more:
                    line += text.count("\n", start, error.pos)
                    raise RowError(f"line {line}", f"not valid JSON ({error.msg})") from None
                text = _within_limits(text[start:] + more)
                end = 0
                continue
            except (RecursionError, ValueError) as error:
                raise RowError(f"line {line}", f"not usable JSON ({error})") from error
            yield f"line {line}", value
            line += text.count("\n", start, end)
        line += text.count("\n", end)


def _more(pieces: Iterator[str], held: int) -> str:
    """For a value that goes on past the `held` characters. It takes much more, since each try parses it anew."""
    enough = min(_GROWTH * held, limits.DOCUMENT.allowed)
    more = []
    size = held
    for piece in pieces:
        more.append(piece)
        size += len(piece)
        if size > enough:
            break
    return "".join(more)


def lists_of_objects(document: Mapping[str, object]) -> list[str]:
    """The keys under which the document has one."""
    return [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]


def _rows_of_columns(document: Mapping[str, Json]) -> list[object]:
    columns = {name: cells if isinstance(cells, dict) else dict(enumerate(cells)) for name, cells in document.items()}
    row_keys = next(iter(columns.values())).keys()
    if any(cells.keys() != row_keys for cells in columns.values()):
        raise InputError("expected a list of examples, or an object of columns that have the same rows")
    rows: list[object] = []
    for key in row_keys:
        rows.append({name: cells[key] for name, cells in columns.items()})
    return rows


def _rows_of(document: object) -> list[object]:
    """A document is a list of examples, an object with one such list, or an object of columns, as pandas writes."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or annotations.is_task(document):
        return [document]
    keys = lists_of_objects(document)
    if len(keys) > 1:
        raise InputError(f"{' and '.join(map(repr, keys))} could each hold the examples; save each in its own file")
    if keys:
        return document[keys[0]]
    if document and all(isinstance(cells, list | dict) for cells in document.values()):
        return _rows_of_columns(document)
    return [document]


def _items(pieces: Iterator[str]) -> Iterator[Item]:
    values = _values(pieces)
    first_two = list(islice(values, 2))
    if len(first_two) != 1:
        return chain(first_two, values)
    _, document = first_two[0]
    return ((f"item {number}", row) for number, row in enumerate(_rows_of(document), 1))


def json_items(text: str) -> Iterator[Item]:
    """Each row after its place, whether the text is one document or has a value a line."""
    return _items(iter([text]))


def _pieces(path: Path, encoding: str) -> Iterator[str]:
    """The file's text, cut at the ends of lines."""
    with path.open(encoding=encoding) as file:
        while piece := file.read(_PIECE):
            yield piece + file.readline(limits.DOCUMENT.allowed)


def file_items(path: Path, encoding: str) -> Iterator[Item]:
    """As `json_items`. A file with a value a line is never held whole."""
    return _items(_pieces(path, encoding))


def _line_count(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(partial(file.read, _PIECE), b""))


def read_json(path: Path, reading: Reading) -> Iterator[Line]:
    items = file_items(path, reading.encoding)
    first = next(items, None)
    if first is None:
        return iter([])
    place, value = first
    if place.startswith("line") and _line_count(path) > limits.ROWS.allowed:
        limits.ROWS.count(file_items(path, reading.encoding))  # many times sooner than reading them as examples
    if not annotations.is_task(value):
        return named_lines(chain([first], items), reading)
    limits.DOCUMENT.check(path.stat().st_size)
    tasks = [first, *items]
    if choices.holds_choices(tasks):
        rows, reading = choices.as_rows(tasks, reading)
        return named_lines(rows, reading)
    return annotations.lines(annotations.turns(tasks))
