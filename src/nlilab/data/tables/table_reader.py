"""Read a user's file into examples, whatever its format."""

import re
import unicodedata
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from nlilab.data.tables import choices, delimited, json_rows, limits, parquet, workbooks
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.limits import MOST_CHARACTERS, NESTED
from nlilab.data.tables.reading import Line, Named, Reading, ending, public_name, unpacked
from nlilab.data.tables.rivals import Rivals
from nlilab.data.tables.spreadsheet_errors import is_spreadsheet_error
from nlilab.errors import InputError
from nlilab.records import Example, Taken

_READERS: dict[str, Callable[[Path, Reading], Iterator[Line]]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], delimited.read),
    **dict.fromkeys([".jsonl", ".json"], json_rows.read_json),
    ".parquet": parquet.read,
    ".xlsx": workbooks.read,
}
_LABELS = ("label", "predicted")


@dataclass(frozen=True)
class Remark:
    """On one row of a file."""

    file: str
    place: str
    finding: str


@dataclass(frozen=True)
class Contents:
    file: str
    examples: list[Example]
    places: list[str]
    dropped: list[Remark]
    taken: Taken = field(default_factory=lambda: Taken(columns={}, labels={}))
    unlabelled: list[Example] = field(default_factory=list)
    """For an audit: the rows that were dropped only for having no label. They may still have votes, or leak."""

    def part(self, chosen: list[bool]) -> "Contents":
        kept = [index for index, keep in enumerate(chosen) if keep]
        return Contents(self.file, [self.examples[n] for n in kept], [self.places[n] for n in kept], [])


def read(path: Path, reading: Reading, name: str | None = None) -> Contents:
    """`name` is what messages and results call the file, if not by its own name."""
    with lines_of(path, reading, name) as lines:
        return gather(name or public_name(path), lines, reading)


@contextmanager
def lines_of(path: Path, reading: Reading, name: str | None = None) -> Iterator[Iterator[Line]]:
    """Any error within it names the file."""
    name = name or str(path)
    try:
        with unpacked(path) as file:
            _check_encoding(file, reading)
            if reading.keeps_others and file.stat().st_size > 2 * limits.VALUES.allowed:
                # It could hold too many values, and counting them is many times faster than keeping them.
                deque(_within_limits(_READERS[ending(path)](file, reading)), maxlen=0)
            yield _within_limits(_READERS[ending(path)](file, reading))
    except InputError as error:
        raise InputError(f"{name}{',' if re.match(r'(line|row|item) [0-9]', str(error)) else ':'} {error}") from error
    except UnicodeError as error:
        advice = f"Save it as UTF-8, or set {reading.option('encoding')}, for example to cp1252 or utf-16"
        raise InputError(f"{name} is not {reading.encoding.removesuffix('-sig')} text. {advice}") from error
    except OSError as error:
        raise InputError(f"{name} can't be read: {error.strerror or error}") from error


def _check_encoding(path: Path, reading: Reading) -> None:
    """Encodings such as cp1252 decode nearly any bytes, but text in them is hardly ever valid UTF-8."""
    if reading.encoding.startswith("utf-8") or ending(path) in (".parquet", ".xlsx"):
        return
    with suppress(UnicodeError), path.open(encoding="utf-8") as file:
        is_ascii = [block.isascii() for block in iter(partial(file.read, 2**20), "")]
        if not all(is_ascii):
            raise InputError(
                f"it is UTF-8 text, whose accents and other letters {reading.encoding} would garble. Leave out "
                f"{reading.option('encoding')} for this file, or save the others as UTF-8 too"
            )


def _measured(line: Line) -> tuple[int, int]:
    """How many values it holds, and how many characters."""
    values = characters = 0
    for cells in (line.values, line.rivals, line.others):
        values += len(cells)
        for column, cell in cells.items():
            if isinstance(cell, str | bytes):
                characters += len(cell)
            elif isinstance(cell, NESTED) and not isinstance(cell, Named):
                subject = f"{line.place}: the column {column[1] if isinstance(column, tuple) else column!r}"
                held_values, held_characters = limits.measure(cell, subject, limits.VALUES.allowed)
                values += held_values
                characters += held_characters
    return values, characters


def _within_limits(lines: Iterable[Line]) -> Iterator[Line]:
    most_rows, most_values, most_characters = limits.ROWS.allowed, limits.VALUES.allowed, limits.TEXT.allowed
    values = characters = 0
    for rows, line in enumerate(lines, 1):
        line_values, line_characters = _measured(line)
        values += line_values
        characters += line_characters
        if rows > most_rows or values > most_values or characters > most_characters:
            limits.ROWS.check(rows)
            limits.VALUES.check(values)
            limits.TEXT.check(characters)
        yield line


def check_each(lines: Iterable[Line]) -> Iterator[Line]:
    """For a table that is in memory already, so that only what one row holds within its lists can be too much."""
    for line in lines:
        values, _ = _measured(line)
        if values > limits.VALUES.most:
            limits.VALUES.check(values, f"{line.place} holds")
        yield line


def gather(name: str, lines: Iterator[Line], reading: Reading) -> Contents:
    contents, labels = Contents(name, [], [], []), Labels(reading)
    rivals, predicted = Rivals(reading, labels), Labels(reading)
    for number, line in enumerate(choices.by_task(lines, reading), 1):
        place, values = line.place, line.values
        if line.dropped:
            contents.dropped.append(Remark(name, place, line.dropped))
            continue
        rivals.compare(line)
        contents.taken["columns"].update(line.columns)
        if line.sheet:
            contents.taken["sheet"] = line.sheet
        example: Example = {role: _text(value, role, place) for role, value in values.items() if role not in _LABELS}
        example["label"] = labels.name(values.get("label"), place) or ""
        if "predicted" in values:
            example["predicted"] = predicted.name(values["predicted"], place) or ""
        if reading.keeps_others:
            example["columns"] = {name: category(value) for name, value in line.others.items()}
        if reading.extras is not None:
            example["others"] = {"annotator": line.annotator} if line.annotator else line.others
        example["id"] = example.get("id") or _stand_in_id(number, line, reading)
        if empty := _lacking(example, values, reading):
            contents.dropped.append(Remark(name, place, f"no {empty[0]}"))
            if empty == ["label"] and reading.extras is not None:
                contents.unlabelled.append(example)
            if reading.keeps_others:
                contents.taken.setdefault("dropped_ids", []).append(example["id"])
        else:
            contents.examples.append(example)
            contents.places.append(place)
    rivals.check()
    labels.check()
    predicted.check()
    contents.taken["labels"] = predicted.taken() or labels.taken()
    if not contents.examples and ("label" in reading.required or not contents.unlabelled):
        why = f" ({contents.dropped[0].place} has {contents.dropped[0].finding})" if contents.dropped else ""
        raise InputError(f"it holds no examples{why}")
    return contents


def _stand_in_id(number: int, line: Line, reading: Reading) -> str:
    """An audit keeps rows with one id together, so there a row with a blank id must not get another row's."""
    is_blank_in_an_audit = "id" in line.values and reading.extras is not None
    return f"row {number}" if is_blank_in_an_audit else str(number)


def _empty(example: Example, roles: Iterable[str]) -> list[str]:
    return [role for role in roles if not example.get(role)]


def _lacking(example: Example, taken: Container[str], reading: Reading) -> list[str]:
    """The columns that it needs and has nothing in. A single text becomes its hypothesis, in place."""
    if "edited_premise" in reading.required:
        return _as_a_pair(example)
    if not reading.own_labels and reading.extras is None:
        return _empty(example, reading.required)
    empty = _empty(example, (role for role in ("text", "premise", "hypothesis", "label") if role in taken))
    if "text" in example:
        example |= {"premise": "", "hypothesis": example.pop("text")}
    return empty


def _as_a_pair(example: Example) -> list[str]:
    """Give it a premise, an edited_premise and a hypothesis, in place. Returns the columns that it lacks."""
    if "text" in example:
        empty = _empty(example, ("text", "edited_text"))
        example |= {role.replace("text", "premise"): example.pop(role) for role in list(example) if "text" in role}
        example["hypothesis"] = ""
        return empty
    edits = [role for role in ("edited_premise", "edited_hypothesis") if role in example]
    empty = _empty(example, ("premise", "hypothesis")) + edits * (not any(map(example.get, edits)))
    for role in dict.fromkeys(["edited_premise", *edits]):  # an empty cell leaves that sentence as it is
        example[role] = example.get(role) or example.get(role.removeprefix("edited_"))
    return empty


def category(value: Any) -> str | list[str]:
    """A list stays one, and the lists within it become text."""
    if isinstance(value, list):
        return list(dict.fromkeys(str(_tidied(item)) for item in value))
    return _category_text(value)


def _tidied(value: Any) -> Any:
    """Inner lists stay lists, since the text of a list of texts doubles its escapes at each level."""
    if not isinstance(value, list):
        return _category_text(value)
    items = list(map(_tidied, value))
    return list(dict.fromkeys(items)) if all(isinstance(item, str) for item in items) else items


def _category_text(value: Any) -> str:
    """The same text in every format, though some write 1 as 1.0."""
    text = "" if value is None or value != value else str(value.name if isinstance(value, Named) else value)
    text = re.sub("[\ud800-\udfff]", "\ufffd", re.sub(r"\r\n?", "\n", text).strip())
    text = re.sub(r"^(-?\d+)\.0$", r"\1", text)
    return text.capitalize() if text.lower() in ("true", "false") else unicodedata.normalize("NFC", text)


def _text(value: Any, role: str, place: str) -> str:
    if isinstance(value, list | dict | bytes) and role != "id":
        raise InputError(f"{place}: the {role} should be text, not {value!r:.40}")
    text = "" if value is None or value != value else str(value)  # NaN is not itself
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{place}: the {role} has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}")
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"{place}: the {role} holds half of a character's escape sequence")
    text = unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text).strip())
    if role != "id" and is_spreadsheet_error(text):
        raise InputError(f"{place}: the {role} is {text}, which is a spreadsheet's error. Correct that cell")
    return text
