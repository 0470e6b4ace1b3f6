"""Read a user's file into examples, whatever its format. The order of integer labels is never guessed."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nlilab.corpora.own import delimited, records, workbooks
from nlilab.corpora.own.description import MOST_CHARACTERS, Line, Reading, check_size
from nlilab.errors import InputError
from nlilab.records import Example

USUAL = {
    "entailment": ("entailment", "entail", "entails", "entailed", "e"),
    "neutral": ("neutral", "n"),
    "contradiction": ("contradiction", "contradict", "contradicts", "contradicted", "contradictory", "c"),
    "not_entailment": ("not entailment", "non entailment", "no entailment", "not entailed", "non entailed"),
    None: ("", "-"),
}
# YAML reads an unquoted yes or no in the config as true or false.
_TRUTH = {"yes": "true", "no": "false"}
_SHOWN = 8


def _plain(label: Any) -> str:
    text = "" if label is None or label != label else str(label).strip().casefold()  # NaN is not itself
    text = re.sub(r"(?<=\d)\.0+$", "", text)
    return _TRUTH.get(text) or re.sub(r"(?<=[a-z])[\s_-]+", "", text)


class Labels:
    def __init__(self, reading: Reading) -> None:
        self._option = reading.option("labels")
        usual = {_plain(spelling): name for name, spellings in USUAL.items() for spelling in spellings}
        self._names: Mapping[str, str | None] = usual | {_plain(own): name for own, name in reading.labels.items()}
        self._unknown: dict[str, tuple[str, str]] = {}

    def name(self, value: Any, place: str) -> str | None:
        """None for an example with no label. `value` can be a number with the name that its file gives it."""
        forms = value if isinstance(value, tuple) else (value,)
        for form in map(_plain, forms):
            if form in self._names:
                return self._names[form]
        self._unknown.setdefault(_plain(forms[-1]), (str(forms[-1]).strip()[:40], place))
        return None

    def check(self) -> None:
        """Call it once every label has been seen, so that the message has the whole map to write."""
        if not self._unknown:
            return
        unknown = list(self._unknown.values())
        numbers = all(re.fullmatch(r"-?\d+", key) for key in self._unknown)
        cause = "the labels are numbers with no names, and sets order them differently" if numbers else "unknown label"
        entries = [f"{json.dumps(text, ensure_ascii=False)}: ..." for text, _ in sorted(unknown[:_SHOWN])]
        more = f", and {len(unknown) - _SHOWN:,} more" if len(unknown) > _SHOWN else ""
        raise InputError(
            f"{unknown[0][1]}: {cause}{'' if numbers else f' {unknown[0][0]!r}'}. Set {self._option} to "
            f"{{{', '.join(entries)}}}{more}, with each ... one of entailment, neutral, contradiction or "
            "not_entailment, or null to drop those rows"
        )


_READERS: dict[str, Callable[[Path, Reading], Iterator[Line]]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], delimited.read),
    **dict.fromkeys([".jsonl", ".json"], records.read_json),
    ".parquet": records.read_parquet,
    ".xlsx": workbooks.read,
}
_SPREADSHEET_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|ERROR!)|Err:\d+")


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

    def part(self, chosen: list[bool]) -> "Contents":
        kept = [index for index, keep in enumerate(chosen) if keep]
        return Contents(self.file, [self.examples[n] for n in kept], [self.places[n] for n in kept], [])


def read(path: Path, reading: Reading, name: str | None = None) -> Contents:
    """`name` is what messages call the file, if not by its path."""
    name = name or str(path)
    try:
        check_size(path.stat().st_size)
        return gather(name, _READERS[path.suffix.lower()](path, reading), reading)
    except InputError as error:
        raise InputError(f"{name}{',' if re.match(r'(line|row|item) [0-9]', str(error)) else ':'} {error}") from error
    except UnicodeError as error:
        advice = f"Save it as UTF-8, or set {reading.option('encoding')}, for example to cp1252 or utf-16"
        raise InputError(f"{name} is not {reading.encoding.removesuffix('-sig')} text. {advice}") from error
    except OSError as error:
        raise InputError(f"{name} can't be read: {error.strerror or error}") from error


def gather(name: str, lines: Iterator[Line], reading: Reading) -> Contents:
    contents, labels = Contents(name, [], [], []), Labels(reading)
    for number, (place, values, dropped) in enumerate(lines, 1):
        if dropped:
            contents.dropped.append(Remark(name, place, dropped))
            continue
        example = {role: _text(value, role, place) for role, value in values.items() if role != "label"}
        example["label"] = labels.name(values.get("label"), place) or ""
        if empty := [role for role in reading.required if not example[role]]:
            contents.dropped.append(Remark(name, place, f"no {empty[0]}"))
        else:
            contents.examples.append({**example, "id": example.get("id") or str(number)})
            contents.places.append(place)
    labels.check()
    if not contents.examples:
        why = f" ({contents.dropped[0].place} has {contents.dropped[0].finding})" if contents.dropped else ""
        raise InputError(f"it holds no examples{why}")
    return contents


def _text(value: Any, role: str, place: str) -> str:
    if isinstance(value, list | dict | bytes) and role != "id":
        raise InputError(f"{place}: the {role} should be text, not {value!r:.40}")
    text = "" if value is None or value != value else str(value)  # NaN is not itself
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{place}: the {role} has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}")
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise InputError(f"{place}: the {role} is {text}: a spreadsheet took it for a formula. Retype it as text")
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"{place}: the {role} holds half of a character's escape sequence")
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text).strip())
