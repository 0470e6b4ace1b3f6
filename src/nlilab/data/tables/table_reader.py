"""Read a user's file into examples, whatever its format."""

import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, cast

from nlilab.data.tables import choices, delimited, json_rows, limits, parquet, workbooks
from nlilab.data.tables.cells import LONE_SURROGATE, category, is_missing, with_plain_line_ends
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.limits import MOST_CHARACTERS
from nlilab.data.tables.line_sizes import within_limits
from nlilab.data.tables.reading import Line, Reading, RowError, ending, public_name, unpacked
from nlilab.data.tables.rivals import Rivals
from nlilab.data.tables.spreadsheet_errors import is_spreadsheet_error
from nlilab.errors import InputError
from nlilab.examples import MinimalPair, TableExample
from nlilab.records import Taken

_READERS: dict[str, Callable[[Path, Reading], Iterator[Line]]] = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".txt": delimited.read,
    ".jsonl": json_rows.read_json,
    ".json": json_rows.read_json,
    ".parquet": parquet.read,
    ".xlsx": workbooks.read,
}
_LABEL_ROLES = ("label", "predicted")
_BLOCK = 2**20
_Draft = dict[str, Any]
"""An example that is being put together. Its table decides which keys it has."""


@dataclass(frozen=True)
class Remark:
    """On one row of a file."""

    file: str
    place: str
    finding: str


@dataclass(frozen=True)
class Contents:
    """What a table holds."""

    file: str
    examples: list[TableExample]
    places: list[str]
    """Of each example, as in "line 7"."""
    dropped: list[Remark]
    taken: Taken = field(default_factory=lambda: Taken(columns={}, labels={}))
    unlabelled: list[TableExample] = field(default_factory=list)
    """For an audit: the rows that were dropped only for having no label. They may still have votes, or leak."""

    @property
    def pairs(self) -> list[MinimalPair]:
        """The examples of a table that was read as minimal pairs."""
        return cast("list[MinimalPair]", self.examples)

    def placed(self) -> Iterator[tuple[str, TableExample]]:
        return zip(self.places, self.examples, strict=True)

    def part(self, is_chosen: Sequence[bool]) -> "Contents":
        return Contents(self.file, list(compress(self.examples, is_chosen)), list(compress(self.places, is_chosen)), [])


def read(path: Path, reading: Reading, name: str | None = None) -> Contents:
    """`name` is what messages and results call the file, if not by its own name."""
    with lines_of(path, reading, name) as lines:
        return gather(name or public_name(path), lines, reading)


@contextmanager
def lines_of(path: Path, reading: Reading, name: str | None = None) -> Iterator[Iterator[Line]]:
    """The file's rows. Any error within the block names the file."""
    name = name or str(path)
    try:
        with unpacked(path) as file:
            read_lines = _READERS[ending(path)]
            _check_encoding(file, reading)
            if reading.keeps_others and file.stat().st_size > 2 * limits.VALUES.allowed:
                # It could hold too many values, and counting them is many times faster than keeping them.
                for _ in within_limits(read_lines(file, reading)):
                    pass
            yield within_limits(read_lines(file, reading))
    except RowError as error:
        raise InputError(f"{name}, {error}") from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except UnicodeError as error:
        advice = f"Save it as UTF-8, or set {reading.option('encoding')}, for example to cp1252 or utf-16"
        raise InputError(f"{name} is not {reading.encoding.removesuffix('-sig')} text. {advice}") from error
    except OSError as error:
        raise InputError(f"{name} can't be read: {error.strerror or error}") from error


def _is_utf8_beyond_ascii(path: Path) -> bool:
    is_ascii = True
    try:
        with path.open(encoding="utf-8") as file:
            for block in iter(partial(file.read, _BLOCK), ""):
                is_ascii = is_ascii and block.isascii()
    except UnicodeError:
        return False
    return not is_ascii


def _check_encoding(path: Path, reading: Reading) -> None:
    """Encodings such as cp1252 decode nearly any bytes, but text in them is hardly ever valid UTF-8."""
    if reading.encoding.startswith("utf-8") or ending(path) in (".parquet", ".xlsx"):
        return
    if _is_utf8_beyond_ascii(path):
        raise InputError(
            f"it is UTF-8 text, whose accents and other letters {reading.encoding} would garble. Leave out "
            f"{reading.option('encoding')} for this file, or save the others as UTF-8 too"
        )


def gather(name: str, lines: Iterator[Line], reading: Reading) -> Contents:
    """Make an example of each line, or say why it is dropped."""
    contents = Contents(name, examples=[], places=[], dropped=[])
    labels = Labels(reading)
    predictions = Labels(reading)
    rivals = Rivals(reading, labels)
    for number, line in enumerate(choices.by_task(lines, reading), 1):
        if line.dropped:
            contents.dropped.append(Remark(name, line.place, line.dropped))
            continue
        rivals.compare(line)
        contents.taken["columns"].update(line.columns)
        if line.sheet:
            contents.taken["sheet"] = line.sheet
        draft = _draft(number, line, reading, labels, predictions)
        lacking = _lacking(draft, line.values, reading)
        example = _finished(draft, reading)
        if lacking:
            _drop(contents, example, line.place, lacking, reading)
        else:
            contents.examples.append(example)
            contents.places.append(line.place)
    rivals.check()
    labels.check()
    predictions.check()
    contents.taken["labels"] = predictions.spellings() or labels.spellings()
    _check_has_examples(contents, reading)
    return contents


def _draft(number: int, line: Line, reading: Reading, labels: Labels, predictions: Labels) -> _Draft:
    cells = line.values
    draft: _Draft = {role: _text(cell, role, line.place) for role, cell in cells.items() if role not in _LABEL_ROLES}
    draft["label"] = labels.name(cells.get("label"), line.place) or ""
    if "predicted" in cells:
        draft["predicted"] = predictions.name(cells["predicted"], line.place) or ""
    if reading.keeps_others:
        draft["columns"] = {column: category(cell) for column, cell in line.others.items()}
    if reading.is_for_audit:
        draft["others"] = {"annotator": line.annotator} if line.annotator else line.others
    if not draft.get("id"):
        # An audit keeps rows with one id together, so there a row with a blank id must not get another row's.
        draft["id"] = f"row {number}" if "id" in cells and reading.is_for_audit else str(number)
    return draft


def _text(cell: object, role: str, place: str) -> str:
    if isinstance(cell, list | dict | bytes) and role != "id":
        raise RowError(place, f"the {role} should be text, not {cell!r:.40}")
    text = "" if is_missing(cell) else str(cell)
    if len(text) > MOST_CHARACTERS:
        raise RowError(place, f"the {role} has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}")
    if LONE_SURROGATE.search(text):
        raise RowError(place, f"the {role} holds half of a character's escape sequence")
    text = unicodedata.normalize("NFC", with_plain_line_ends(text).strip())
    if role != "id" and is_spreadsheet_error(text):
        raise RowError(place, f"the {role} is {text}, which is a spreadsheet's error. Correct that cell")
    return text


def _empty(draft: _Draft, roles: Iterable[str]) -> list[str]:
    return [role for role in roles if not draft.get(role)]


def _edit_roles(draft: _Draft) -> list[str]:
    return [role for role in ("edited_premise", "edited_hypothesis") if role in draft]


def _lacking(draft: _Draft, present: Container[str], reading: Reading) -> list[str]:
    """The columns that the row needs and has nothing in. `present` are those that its table has."""
    if reading.is_for_pairs:
        if "text" in draft:
            return _empty(draft, ("text", "edited_text"))
        lacking = _empty(draft, ("premise", "hypothesis"))
        edits = _edit_roles(draft)
        return lacking if any(draft[role] for role in edits) else [*lacking, *edits]
    if reading.own_labels or reading.is_for_audit:
        return _empty(draft, (role for role in ("text", "premise", "hypothesis", "label") if role in present))
    return _empty(draft, reading.required)


def _finished(draft: _Draft, reading: Reading) -> TableExample:
    """A single text becomes the premise of a minimal pair, or the hypothesis of any other example."""
    if reading.is_for_pairs and "text" in draft:
        for role in [role for role in draft if role.endswith("text")]:
            draft[role.replace("text", "premise")] = draft.pop(role)
        draft["hypothesis"] = ""
    elif reading.is_for_pairs:
        # An empty cell leaves that sentence as it is.
        draft["edited_premise"] = draft.get("edited_premise") or draft.get("premise")
        if "edited_hypothesis" in draft:
            draft["edited_hypothesis"] = draft["edited_hypothesis"] or draft.get("hypothesis")
    elif "text" in draft and (reading.own_labels or reading.is_for_audit):
        draft["premise"] = ""
        draft["hypothesis"] = draft.pop("text")
    return cast("TableExample", draft)


def _drop(contents: Contents, example: TableExample, place: str, lacking: list[str], reading: Reading) -> None:
    contents.dropped.append(Remark(contents.file, place, f"no {lacking[0]}"))
    if lacking == ["label"] and reading.is_for_audit:
        contents.unlabelled.append(example)
    if reading.keeps_others:
        contents.taken.setdefault("dropped_ids", []).append(example["id"])


def _check_has_examples(contents: Contents, reading: Reading) -> None:
    if contents.examples or (contents.unlabelled and "label" not in reading.required):
        return
    if not contents.dropped:
        raise InputError("it holds no examples")
    first = contents.dropped[0]
    raise InputError(f"it holds no examples ({first.place} has {first.finding})")
