"""Hold a table's lines to the `limits` as they are read."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nlilab.data.tables import limits
from nlilab.data.tables.cells import NamedClass
from nlilab.data.tables.reading import Line, RowError

_CONTAINERS = (list, tuple, dict)


class _Size(NamedTuple):
    values: int
    characters: int


def _size_within(cell: object, column: str, place: str) -> _Size:
    """Of a list or a map, at any depth. It stops counting past the limit on values.

    A part that the cell holds twice counts twice, as it would when written out.
    """
    most_values = limits.VALUES.allowed
    values = characters = 0
    level = [cell]
    for _ in range(limits.DEEPEST + 1):
        characters += sum(len(item) for item in level if isinstance(item, str | bytes))
        containers = [item for item in level if isinstance(item, _CONTAINERS)]
        values += sum(map(len, containers))
        if not containers or values > most_values:
            return _Size(values, characters)
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    raise RowError(place, f"the column {column!r} is nested more than {limits.DEEPEST} levels deep, which is the limit")


def _size(line: Line) -> tuple[int, int]:
    """How many values the line holds, and how many characters."""
    values = characters = 0
    for cells in (line.values, line.rivals, line.others):
        values += len(cells)
        for key, cell in cells.items():
            if isinstance(cell, str | bytes):
                characters += len(cell)
            elif isinstance(cell, _CONTAINERS) and not isinstance(cell, NamedClass):
                column = key if isinstance(key, str) else key[1]  # a rival's key starts with a role
                within = _size_within(cell, column, line.place)
                values += within.values
                characters += within.characters
    return values, characters


def within_limits(lines: Iterable[Line]) -> Iterator[Line]:
    # Each `allowed` reads the environment, which is too slow to do for every line.
    most_rows = limits.ROWS.allowed
    most_values = limits.VALUES.allowed
    most_characters = limits.TEXT.allowed
    values = characters = 0
    for rows, line in enumerate(lines, 1):
        line_values, line_characters = _size(line)
        values += line_values
        characters += line_characters
        if rows > most_rows or values > most_values or characters > most_characters:
            limits.ROWS.check(rows)
            limits.VALUES.check(values)
            limits.TEXT.check(characters)
        yield line


def each_within_limits(lines: Iterable[Line]) -> Iterator[Line]:
    """For a table that is in memory already, so that only what one row holds within its lists can be too much."""
    for line in lines:
        values, _ = _size(line)
        if values > limits.VALUES.most:
            limits.VALUES.check(values, f"{line.place} holds")
        yield line
