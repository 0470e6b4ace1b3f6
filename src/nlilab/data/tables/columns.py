"""Find which of a table's columns is which."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import combinations
from typing import Any

from nlilab.data.split_names import is_split_name
from nlilab.data.tables.limits import MOST_COLUMNS
from nlilab.data.tables.reading import EXTRAS, ID_LIKE, LANGUAGE, Line, Reading
from nlilab.errors import InputError

USUAL = {
    "premise": ("premise", "sentence1", "sent1", "sentence_a", "text1", "text_a", "context"),
    "hypothesis": ("hypothesis", "sentence2", "sent2", "sentence_b", "text2", "text_b"),
    "label": ("label", "labels", "gold_label", "gold", "entailment_label", "entailment_judgment"),
    "edited_premise": ("edited_premise", "negated_premise", "neg_sentence1"),
    "parse": ("parse", "premise_parse", "sentence1_parse"),
    "id": ("id", "pair_id", "uid", "guid", "idx"),
}
ON_REQUEST = {
    "group": (),
    "predicted": ("predicted", "prediction", "predictions", "pred", "predicted_label", "pred_label"),
}
"""Looked for only by a reading that needs them, or is given their names."""
OF_PAIRS = {
    "edited_hypothesis": ("edited_hypothesis", "negated_hypothesis", "neg_sentence2"),
    "control_premise": ("control_premise",),
    "control_hypothesis": ("control_hypothesis",),
    "text": ("text", "sentence"),
    "edited_text": ("edited_text", "edited_sentence", "negated_text"),
    "control_text": ("control_text",),
}
"""Looked for only among minimal pairs."""
_NAMES: dict[str, tuple[str, ...]] = {**USUAL, **ON_REQUEST, **OF_PAIRS}
PANDAS_INDEX = "Unnamed: 0"
"""What a first column with no name is called."""
_SHORT = {"premise": ("prem",), "hypothesis": ("hyp",)}
_CHANGED = re.compile(r"edited|new(?!s)|revis|rewrit|fixed|corrected|final|modified|negated|swapped|majority|consensus")
"""In the name of a later version of a column."""
_EARLIER = re.compile("orig|^old|old$(?<!gold)|control|parse")
_ABOUT = re.compile("token|count|correct|conf|score|model|pred|bert|gpt|llm|annotator|writer|worker|rater|vote")
"""In the name of something derived from a column, or of one opinion among several."""
_OF_LABEL_STUDIO = {"id", "annotator", "annotation_id", "lead_time"}
"""Columns of its exports as CSV, TSV and JSON-MIN."""


def _plain(name: Any) -> str:
    return _plain_text(str(name)[:200])


@lru_cache(maxsize=2 * MOST_COLUMNS)
def _plain_text(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def is_usual_name(name: str) -> bool:
    return any(_plain(name) == _plain(usual) for names in _NAMES.values() for usual in names)


def _matches(role: str, header: Sequence[Any], reading: Reading) -> list[int]:
    names = ["" if name is None else str(name).strip() for name in header]
    if (given := reading.columns.get(role)) and given.strip() in names:
        return [index for index, name in enumerate(names) if name == given.strip()]
    wanted = [_plain(given)] if given else map(_plain, _NAMES[role])
    taken = {_plain(name) for other, name in reading.columns.items() if other != role}
    plain = list(map(_plain, names))
    present = [usual for usual in wanted if usual in plain and usual not in taken]
    return [index for usual in present for index, name in enumerate(plain) if name == usual]


def names_for(role: str, header: Sequence[str]) -> list[str]:
    """Those that are usual for it. A prefix such as "data." makes no difference."""
    usual = set(map(_plain, _NAMES[role]))
    return [name for name in header if _plain(name.removeprefix("data.")) in usual]


def _needed(reading: Reading) -> list[str]:
    return list(dict.fromkeys([*reading.required, *reading.columns]))


def _fitted(header: Sequence[Any], reading: Reading) -> Reading:
    """Minimal pairs can have an edit in the premise, in the hypothesis, in both, or in a single text.

    A set with labels of its own can have a single text too, and one whose votes are named needs no label.
    """

    def present(*roles: str) -> list[str]:
        return [role for role in roles if role in reading.columns or _matches(role, header, reading)]

    if reading.own_labels and present("text") and ("text" in reading.columns or not present("premise", "hypothesis")):
        reading = replace(reading, required=("text", *{"label"} & {*reading.required}))
    if reading.extras and reading.extras.get("votes") and not present("label"):
        reading = replace(reading, required=tuple(role for role in reading.required if role != "label"))
    if "edited_premise" not in reading.required:
        return reading
    chose_premises = {"premise", "edited_premise", "edited_hypothesis"} & reading.columns.keys()
    if present("edited_text") and ("edited_text" in reading.columns or not chose_premises):
        return replace(reading, required=("text", "edited_text", *present("control_text")))
    edits = present("edited_premise", "edited_hypothesis") or ["edited_premise"]
    return replace(
        reading, required=("premise", *edits, "hypothesis", *present("control_premise", "control_hypothesis"))
    )


def likeness(cells: Sequence[Any], reading: Reading) -> float:
    """The share of the needed columns that these cells name."""
    reading = _fitted(cells, reading)
    return sum(bool(_matches(role, cells, reading)) for role in _needed(reading)) / len(_needed(reading))


@dataclass(frozen=True)
class Layout:
    """Where in a row the columns of a `Line` are."""

    positions: Mapping[str, int]
    names: Mapping[str, str]
    rivals: Mapping[tuple[str, str], int]
    others: Mapping[str, int]
    task: int | None = None
    unread: Mapping[str, int] = field(default_factory=dict)
    """Columns that could hold the splits, whatever they are called. Only cells with a split's name join the others."""

    @property
    def used(self) -> list[int]:
        """The positions that are read, in order."""
        positions = {
            *self.positions.values(),
            *self.rivals.values(),
            *self.others.values(),
            *self.unread.values(),
            self.task,
        }
        return sorted(position for position in positions if position is not None)

    def line(self, place: str, cells: Sequence[Any]) -> Line:
        others = _picked(cells, self.others)
        if self.unread:
            others |= {name: cell for name, cell in _picked(cells, self.unread).items() if is_split_name(cell)}
        return Line(
            place,
            _picked(cells, self.positions),
            columns=self.names,
            rivals=_picked(cells, self.rivals),
            others=others,
            task=None if self.task is None else str(_picked(cells, {"task": self.task})["task"]),
        )


def _picked(cells: Sequence[Any], positions: Mapping[Any, int]) -> dict[Any, Any]:
    return {key: cells[position] if position < len(cells) else None for key, position in positions.items()}


def is_named_as_changed(column: str) -> bool:
    return bool(_CHANGED.search(_plain(column)))


def _rivals(header: Sequence[Any], taken: Mapping[str, int], reading: Reading) -> dict[tuple[str, str], int]:
    """A column that the user chose has none. Only their values can tell whether they are real rivals."""
    used = {position for role, position in taken.items() if role != "edited_premise" or role in _needed(reading)}
    used |= set(_kept(header, taken, reading).values() if reading.extras is not None else ())
    others = {position: _plain(name or "") for position, name in enumerate(header) if position not in used}
    numbered = {"label1", "label2"} <= set(others.values())  # each annotator's vote, as in MNLI
    rivals = {}
    for position, name in others.items():
        exempt = _ABOUT.search(name) or (numbered and re.fullmatch(r"label\d+", name))
        if _EARLIER.search(name) or (exempt and not is_named_as_changed(name)):
            continue
        like = [one for one in reading.required if any(_plain(n) in name for n in _NAMES[one] + _SHORT.get(one, ()))]
        like = [one for one in like if one != "text" and not one.startswith("control")]  # as in "context"
        for role in [one for one in like if one.startswith("edited")] or like:
            if role not in reading.columns:
                rivals[role, str(header[position]).strip()] = position
    return rivals


def _others(header: Sequence[Any], taken: Mapping[str, int]) -> dict[str, int]:
    """A name that is repeated gets a number. A column with no name is an index, or empty."""
    others: dict[str, int] = {}
    used = {position for role, position in taken.items() if role not in ("group", "edited_premise")}
    repeats = Counter[str]()
    for position, cell in enumerate(header):
        if position not in used and (name := "" if cell is None else str(cell).strip()):
            distinct = name
            while distinct in others:
                repeats[name] += 1
                distinct = f"{name}.{repeats[name]}"
            others[distinct] = position
    return others


def extra_columns(role: str, names: Iterable[str], reading: Reading) -> list[str]:
    """Those among `names` that hold one of the `EXTRAS`. A map of votes is from a label to its column of counts."""
    if role not in (extras := reading.extras or {}):
        return [name for name in names if re.fullmatch(EXTRAS[role], _plain(name))]
    given = extras[role] or ()
    wanted = [given] if isinstance(given, str) else given.values() if isinstance(given, Mapping) else given
    return [name for one in wanted for name in names if _plain(name) == _plain(one)]


def _kept(header: Sequence[Any], taken: Mapping[str, int], reading: Reading) -> dict[str, int]:
    others = _others(header, taken)
    if reading.keeps_others and header and not str(header[0] or "").strip():
        others = {PANDAS_INDEX: 0} | others  # pandas' index, which shows whether the rows were reordered
    if reading.extras is None:
        return others if reading.keeps_others else {}
    return {name: others[name] for role in EXTRAS for name in extra_columns(role, others, reading)}


def named_like(pattern: str, names: Iterable[str]) -> list[str]:
    """A prefix such as "meta." makes no difference."""
    return [name for name in names if re.fullmatch(pattern, _plain(name.rpartition(".")[2]))]


def _with_clues(layout: Layout, header: Sequence[Any], reading: Reading) -> Layout:
    """For an audit, add the columns whose values may show splits or groups that the user has said nothing of."""
    if reading.extras is None:
        return layout
    unread = {name: place for name, place in _others(header, layout.positions).items() if name not in layout.others}
    if "group" not in reading.extras:
        clues = {name: unread.pop(name) for name in named_like(f"{ID_LIKE}|{LANGUAGE}", unread)}
        layout = replace(layout, others={**layout.others, **clues})
    return layout if "split" in reading.extras else replace(layout, unread=unread)


class MissingColumn(InputError):
    """A needed column is not among a header's names."""


def _check_single_texts(header: Sequence[Any], reading: Reading) -> None:
    """RTE calls its premise the text. Read as single texts, its pairs would lose their hypotheses."""
    if "edited_text" not in reading.required or {"text", "edited_text"} & reading.columns.keys():
        return
    if any(_matches(role, header, reading) for role in ("hypothesis", "edited_premise", "edited_hypothesis")):
        raise InputError(
            "these could be pairs of single texts, or of a premise and a hypothesis. Choose in "
            f"{reading.option('columns')}: {{text: ..., edited_text: ...}} or {{premise: ..., edited_premise: ...}}"
        )


def locate(header: Sequence[Any], reading: Reading) -> Layout:
    if len(header) > MOST_COLUMNS:
        raise InputError(f"it has more than the limit of {MOST_COLUMNS:,} columns. Drop those that you don't need")
    reading = _fitted(header, reading)
    _check_single_texts(header, reading)
    single = ["id", "label"] if reading.own_labels else ["id"]  # the labels of single texts are not NLI's
    usual = single if "text" in reading.required else USUAL
    candidates = {role: _matches(role, header, reading) for role in (*usual, *_needed(reading))}
    if absent := [role for role in _needed(reading) if not candidates[role]]:
        if {"annotator", "lead_time"} <= set(map(str, header)):
            raise InputError(
                f"this export from Label Studio has no column for the {absent[0]}. Export as JSON, not JSON-MIN or "
                f"CSV, or name the column in {reading.option('columns')}"
            )
        shown = ", ".join(repr(str(name).strip()[:40]) for name in header[:30] if _plain(name or ""))
        wanted = " or ".join(
            repr(reading.columns[role]) if role in reading.columns else f"for the {role}" for role in absent
        )
        example = ", ".join(f"{role}: ..." for role in absent)
        advice = ". Pairs of single texts need a text and an edited_text" * (
            {"edited_premise", "hypothesis"} <= {*absent}
        )
        advice += ". For a single text, write {text: ...}" * (bool(reading.own_labels) and "hypothesis" in absent)
        raise MissingColumn(
            f"no column {wanted} among {shown}. Name it in {reading.option('columns')}, as in {{{example}}}{advice}"
        )
    for role, positions in candidates.items():
        if len(positions) > 1 and role != "id":
            rivals = " and ".join(repr(str(header[position]).strip()) for position in positions)
            raise InputError(
                f"the columns {rivals} could each be the {role}. Remove one, or choose in {reading.option('columns')}"
            )
    taken = {role: positions[0] for role, positions in candidates.items() if positions}
    names = {role: str(header[position]).strip() for role, position in taken.items()}
    for first, second in combinations(reading.required, 2):
        if taken[first] == taken[second]:
            raise InputError(f"the column {names[first]!r} is given as both the {first} and the {second}")
    task = list(header).index("id") if _OF_LABEL_STUDIO.issubset(map(str, header)) and "label" in taken else None
    layout = Layout(taken, names, _rivals(header, taken, reading), _kept(header, taken, reading), task)
    return _with_clues(layout, header, reading)


@dataclass(frozen=True)
class Header:
    row: int
    """Counted from 0. The examples start below it."""
    cells: Sequence[Any]
    is_written: bool = True
    """If not, the cells are the numbers of the columns, and the table has no such row."""


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(cell is not None and str(cell).strip() for cell in cells)


def under(header: Header, rows: Iterable[tuple[str, Sequence[Any]]], reading: Reading) -> Iterator[Line]:
    """`rows` are those below the header, each with its place. Blank ones and repeats of the header hold no data."""
    layout = locate(header.cells, reading)
    for place, cells in rows:
        line = layout.line(place, cells)
        is_header = all(str(line.values[role]).strip("\ufeff ") == name for role, name in layout.names.items())
        if not ((is_header and header.is_written) or is_blank(cells)):
            yield line
