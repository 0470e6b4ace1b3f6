"""Copy a CSV, TSV or JSON file by cutting and patching its text, so that all else keeps its very bytes."""

import codecs
import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple, TextIO

from nlilab.data.tables import annotations, delimited, json_rows
from nlilab.data.tables.columns import locate
from nlilab.data.tables.copies.edits import ANSWERS_STAY, Changes, number_of
from nlilab.errors import InputError

_MARK = "\ufeff"
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class Patch(NamedTuple):
    start: int
    end: int
    text: str = ""


def _codec(path: Path, encoding: str) -> str:
    """One that leaves a byte-order mark in the text, and turns the text into the very same bytes again."""
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        with path.open("rb") as file:
            codec += "-be" if file.read(4).startswith(_MARK.encode(f"{codec}-be")) else "-le"
    if not codec.startswith("utf-"):
        content = path.read_bytes()
        if content.decode(codec).encode(codec) != content:
            raise InputError(f"{encoding} can't write some of its characters back as the same bytes. Save it as UTF-8")
    return codec


@contextmanager
def _copying(source: Path, encoding: str, destination: Path) -> Iterator[tuple[TextIO, TextIO]]:
    """The two files, each past the byte-order mark if there is one. Line ends are left as they are."""
    codec = _codec(source, encoding)
    with source.open(encoding=codec, newline="") as original, destination.open("w", encoding=codec, newline="") as copy:
        if original.read(1) == _MARK:
            copy.write(_MARK)
        else:
            original.seek(0)
        yield original, copy


def _copy_by_lines(
    source: Path, places: Sequence[str], changes: Changes, relabelled: Callable[[str, str], Patch], destination: Path
) -> None:
    """For a file whose rows start at these lines. `relabelled` takes a row's text and its new label."""
    with _copying(source, changes.reading.encoding, destination) as (original, copy):
        starts = list(map(number_of, places))
        copy.writelines(islice(original, starts[0] - 1))
        lengths = [*(end - start for start, end in pairwise(starts)), None]
        for place, length in zip(places, lengths, strict=True):
            row = "".join(islice(original, length))
            if place in changes.cells:
                row = _patched(row, [relabelled(row, changes.cells[place])])
            if place not in changes.dropped:
                copy.write(row)


def _patched(text: str, patches: Iterable[Patch]) -> str:
    pieces, position = [], 0
    for patch in sorted(patches):
        pieces += [text[position : patch.start], patch.text]
        position = patch.end
    return "".join([*pieces, text[position:]])


def _field(row: str, column: int, table: delimited.Parsed) -> re.Match[str]:
    separator = re.escape(table.separator)
    field = rf' *(?P<quoted>"(?:[^"]|"")*+")?[^{separator}\r\n]*' if table.quoted else rf"[^{separator}\r\n]*"
    return next(islice(re.finditer(rf"(?:^|(?<={separator})){field}", row), column, None))


def _relabelled_field(field: re.Match[str], label: str, table: delimited.Parsed) -> Patch:
    """The new label has the quotes and the padding of the old one."""
    old = field[0]
    start, end = field.end() - len(old.lstrip(" ")), field.start() + len(old.rstrip(" "))
    label = label.strip(" ")
    if table.quoted and (field["quoted"] or set(label) & {table.separator, '"', "\n"}):
        label = '"' + label.replace('"', '""') + '"'
    return Patch(start, end, label)


def copy_delimited(source: Path, changes: Changes, destination: Path) -> None:
    table = delimited.parse(source, changes.reading)
    positions = locate(table.header.cells, changes.reading).positions

    def relabelled(row: str, label: str) -> Patch:
        return _relabelled_field(_field(row, positions["label"], table), label, table)

    _copy_by_lines(source, [place for place, _ in table.rows], changes, relabelled, destination)


class Member(NamedTuple):
    """Where in a JSON text a value is, with its key if it has one."""

    key: str | None
    start: int
    value_start: int
    end: int


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space
    return space.end()


def _members_from(text: str, position: int, *, keyed: bool = False) -> list[Member]:
    """Up to the next closing bracket, or the end. The text is known to be valid."""
    members = []
    while (start := _after_space(text, position)) < len(text) and text[start] not in "]}":
        key, value_start = None, start
        if keyed:
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _after_space(text, text.index(":", key_end) + 1)
        _, end = _DECODER.raw_decode(text, value_start)
        members.append(Member(key, start, value_start, end))
        position = _after_space(text, end)
        if text.startswith(",", position):
            position += 1
    return members


def _members(text: str, container: Member) -> list[Member]:
    return _members_from(text, container.value_start + 1, keyed=text[container.value_start] == "{")


def _by_key(members: Iterable[Member]) -> dict[str | int, Member]:
    """As JSON is read: of two with one key, the last counts. Those of a list go by their number."""
    return {number if member.key is None else member.key: member for number, member in enumerate(members)}


def _cuts(members: Sequence[Member], dropped: Container[str | int]) -> Iterator[Patch]:
    """Each goes with the comma after it. Those at the end go with the comma before them."""
    goes = [(number if member.key is None else member.key) in dropped for number, member in enumerate(members)]
    last_kept = max((number for number in range(len(members)) if not goes[number]), default=-1)
    for number, member in enumerate(members):
        if number > last_kept:
            yield Patch(members[number - 1].end if number else member.start, member.end)
        elif goes[number]:
            yield Patch(member.start, members[number + 1].start)


def _label_of(fields: Iterable[Member], changes: Changes) -> Member:
    by_name = _by_key(fields)
    return list(by_name.values())[locate(list(by_name), changes.reading).positions["label"]]


def _rows_and_columns(text: str) -> tuple[list[Member], list[Member]]:
    """A document has one or the other: a value for each row, or one for each column."""
    values = _members_from(text, 0)
    document, _ = _DECODER.raw_decode(text, values[0].start)
    members = _members(text, values[0])
    if isinstance(document, list):
        return members, []
    if annotations.is_task(document):
        return values, []
    if lists := json_rows.lists_of_objects(document):
        return _members(text, _by_key(members)[lists[0]]), []
    if all(isinstance(column, list | dict) for column in document.values()):
        return [], members
    return values, []


def _json_places(source: Path, changes: Changes) -> list[str]:
    places, has_tasks = [], False
    for place, item in json_rows.file_items(source, changes.reading.encoding):
        places.append(place)
        has_tasks = has_tasks or annotations.is_task(item)
    if has_tasks and not changes.dropped <= set(places):
        raise InputError("each task of this Label Studio export holds several rows. Save the rows as a table first")
    if has_tasks and changes.cells:
        raise InputError(ANSWERS_STAY)
    if len(set(places)) < len(places):
        raise InputError("it has two rows on one line. Save it with one a line")
    return places


def _as_json(source: Path, changes: Changes) -> Changes:
    """With each label as its JSON. A file that has letters such as é only as escapes gets them so."""
    with source.open(encoding=changes.reading.encoding) as file:
        is_ascii = all(map(str.isascii, file))
    cells = {place: json.dumps(label, ensure_ascii=is_ascii) for place, label in changes.cells.items()}
    return replace(changes, cells=cells)


def _document_patches(text: str, places: Sequence[str], changes: Changes) -> Iterator[Patch]:
    rows, columns = _rows_and_columns(text)
    cells = {name: _members(text, column) for name, column in _by_key(columns).items()}
    row_keys = _by_key(rows or next(iter(cells.values())))
    key_at = dict(zip(places, row_keys, strict=True))
    dropped = {key_at[place] for place in changes.dropped}
    for members in (rows, *cells.values()):
        yield from _cuts(members, dropped)

    label_column = _by_key(_members(text, _label_of(columns, changes))) if columns and changes.cells else {}
    for place, label in changes.cells.items():
        key = key_at[place]
        old = label_column[key] if columns else _label_of(_members(text, row_keys[key]), changes)
        yield Patch(old.value_start, old.end, label)


def copy_json(source: Path, changes: Changes, destination: Path) -> None:
    def relabelled(row: str, label: str) -> Patch:
        old = _label_of(_members_from(row, row.index("{") + 1, keyed=True), changes)
        return Patch(old.value_start, old.end, label)

    changes = _as_json(source, changes)
    places = _json_places(source, changes)
    if places[0].startswith("line"):
        _copy_by_lines(source, places, changes, relabelled, destination)
    else:
        with _copying(source, changes.reading.encoding, destination) as (original, copy):
            text = original.read()
            copy.write(_patched(text, _document_patches(text, places, changes)))
