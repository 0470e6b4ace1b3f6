"""Read a user's file into examples, whatever its format."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nlilab.corpora.own import delimited, records, workbooks
from nlilab.corpora.own.description import MOST_CHARACTERS, Line, Named, Reading, ending, public_name, unpacked
from nlilab.corpora.own.labels import Labels
from nlilab.corpora.own.rivals import Rivals
from nlilab.errors import InputError
from nlilab.records import Example, Taken

_READERS: dict[str, Callable[[Path, Reading], Iterator[Line]]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], delimited.read),
    **dict.fromkeys([".jsonl", ".json"], records.read_json),
    ".parquet": records.read_parquet,
    ".xlsx": workbooks.read,
}
_LABELS = ("label", "predicted")
_SPREADSHEET_ERROR = re.compile(
    r"#[\u00a1\u00bf]?([\w.]+(/[\w.]+[!?]?|[!?])|\w+_\w+|NV|N/A .+|PUUTTUU|YOK|HI\u00c1NYZIK|NEDOSTUPN\u00dd)|###+"
)
"""In capitals. Excel translates them: #N/A is #NV in German, and #VALUE! is #WERT!."""
_NUMBERED_ERROR = re.compile(r"[^\W\d]{3,7} ?:5\d\d")
"""LibreOffice's, such as Err:502."""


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
            yield _READERS[ending(path)](file, reading)
    except InputError as error:
        raise InputError(f"{name}{',' if re.match(r'(line|row|item) [0-9]', str(error)) else ':'} {error}") from error
    except UnicodeError as error:
        advice = f"Save it as UTF-8, or set {reading.option('encoding')}, for example to cp1252 or utf-16"
        raise InputError(f"{name} is not {reading.encoding.removesuffix('-sig')} text. {advice}") from error
    except OSError as error:
        raise InputError(f"{name} can't be read: {error.strerror or error}") from error


def gather(name: str, lines: Iterator[Line], reading: Reading) -> Contents:
    contents, labels = Contents(name, [], [], []), Labels(reading)
    rivals, predicted = Rivals(reading, labels), Labels(reading)
    for number, line in enumerate(lines, 1):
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
            example["columns"] = {name: _category(value) for name, value in line.others.items()}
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


def _category(value: Any) -> str | list[str]:
    """The same text in every format, though some write 1 as 1.0. A list stays one."""
    if isinstance(value, list):
        return list(dict.fromkeys(str(_category(one)) for one in value))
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
    if role != "id" and (
        (_SPREADSHEET_ERROR.fullmatch(text) and text == text.upper()) or _NUMBERED_ERROR.fullmatch(text)
    ):
        raise InputError(f"{place}: the {role} is {text}, which is a spreadsheet's error. Retype it as text")
    return text
