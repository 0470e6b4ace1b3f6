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
from nlilab.data.tables.json_rows import after_space
from nlilab.errors import InputError

_MARK = "\ufeff"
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
            is_big_endian = file.read(4).startswith(_MARK.encode(f"{codec}-be"))
        codec += "-be" if is_big_endian else "-le"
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
                row = _patched(row, [relabelled(row, str(changes.cells[place]))])
            if place not in changes.dropped:
                copy.write(row)


def _patched(text: str, patches: Iterable[Patch]) -> str:
    pieces = []
    position = 0
    for patch in sorted(patches):
        pieces += [text[position : patch.start], patch.text]
        position = patch.end
    return "".join([*pieces, text[position:]])


def _field(row: str, column: int, table: delimited.DelimitedFile) -> re.Match[str]:
    separator = re.escape(table.separator)
    start = f"(?:^|(?<={separator}))"
    quoted_part = ' *(?P<quoted>"(?:[^"]|"")*+")?' if table.quoted else ""
    fields = re.finditer(rf"{start}{quoted_part}[^{separator}\r\n]*", row)
    return next(islice(fields, column, None))


def _relabelled_field(field: re.Match[str], label: str, table: delimited.DelimitedFile) -> Patch:
    """The new label has the quotes and the padding of the old one."""
    old = field[0]
    start = field.end() - len(old.lstrip(" "))
    end = field.start() + len(old.rstrip(" "))
    label = label.strip(" ")
    if table.quoted and (field["quoted"] or set(label) & {table.separator, '"', "\n"}):
        label = '"' + label.replace('"', '""') + '"'
    return Patch(start, end, label)


def copy_delimited(source: Path, changes: Changes, destination: Path) -> None:
    table = delimited.examine(source, changes.reading)
    positions = locate(table.header.cells, changes.reading).positions

    def relabelled(row: str, label: str) -> Patch:
        return _relabelled_field(_field(row, positions["label"], table), label, table)

    _copy_by_lines(source, [place for place, _ in table.rows()], changes, relabelled, destination)


class Member(NamedTuple):
    """Where in a JSON text a value is, with its key if it has one."""

    key: str | int
    """Within a list, its number."""
    start: int
    value_start: int
    end: int


def _members_from(text: str, position: int, *, keyed: bool = False) -> list[Member]:
    """Up to the next closing bracket, or the end. The text is known to be valid."""
    members: list[Member] = []
    while (start := after_space(text, position)) < len(text) and text[start] not in "]}":
        key: str | int = len(members)
        value_start = start
        if keyed:
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = after_space(text, text.index(":", key_end) + 1)
        _, end = _DECODER.raw_decode(text, value_start)
        members.append(Member(key, start, value_start, end))
        position = after_space(text, end)
        if text.startswith(",", position):
            position += 1
    return members


def _members(text: str, container: Member) -> list[Member]:
    return _members_from(text, container.value_start + 1, keyed=text[container.value_start] == "{")


def _by_key(members: Iterable[Member]) -> dict[str | int, Member]:
    """As JSON is read: of two with one key, the last counts."""
    return {member.key: member for member in members}


def _cuts(members: Sequence[Member], dropped: Container[str | int]) -> Iterator[Patch]:
    """Each goes with the comma after it. Those at the end go with the comma before them."""
    last_kept = max((number for number, member in enumerate(members) if member.key not in dropped), default=-1)
    for number, member in enumerate(members):
        if number > last_kept:
            yield Patch(members[number - 1].end if number else member.start, member.end)
        elif member.key in dropped:
            yield Patch(member.start, members[number + 1].start)


def _label_of(fields: Iterable[Member], changes: Changes) -> Member:
    by_name = _by_key(fields)
    names = list(by_name)
    position = locate(names, changes.reading).positions["label"]
    return by_name[names[position]]


def _rows_and_columns(text: str) -> tuple[list[Member], list[Member]]:
    """A document has one or the other: a value for each row, or one for each column."""
    values = _members_from(text, 0)
    document, _ = _DECODER.raw_decode(text, values[0].start)
    members = _members(text, values[0])
    if isinstance(document, list):
        return members, []
    if annotations.is_task(document):
        return values, []
    lists = json_rows.lists_of_objects(document)
    if lists:
        return _members(text, _by_key(members)[lists[0]]), []
    if all(isinstance(column, list | dict) for column in document.values()):
        return [], members
    return values, []


def _json_places(source: Path, changes: Changes) -> list[str]:
    places = []
    has_tasks = False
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


def _patches_of_rows(text: str, rows: Sequence[Member], places: Sequence[str], changes: Changes) -> Iterator[Patch]:
    row_at = dict(zip(places, rows, strict=True))
    yield from _cuts(rows, {row_at[place].key for place in changes.dropped})
    for place, label in changes.cells.items():
        old = _label_of(_members(text, row_at[place]), changes)
        yield Patch(old.value_start, old.end, str(label))


def _patches_of_columns(
    text: str, columns: Sequence[Member], places: Sequence[str], changes: Changes
) -> Iterator[Patch]:
    cells_by_column = [_members(text, column) for column in _by_key(columns).values()]
    key_at = dict(zip(places, _by_key(cells_by_column[0]), strict=True))
    dropped = {key_at[place] for place in changes.dropped}
    for cells in cells_by_column:
        yield from _cuts(cells, dropped)
    if changes.cells:
        old_labels = _by_key(_members(text, _label_of(columns, changes)))
        for place, label in changes.cells.items():
            old = old_labels[key_at[place]]
            yield Patch(old.value_start, old.end, str(label))


def _document_patches(text: str, places: Sequence[str], changes: Changes) -> Iterator[Patch]:
    rows, columns = _rows_and_columns(text)
    if columns:
        return _patches_of_columns(text, columns, places, changes)
    return _patches_of_rows(text, rows, places, changes)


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
