"""Find which of a table's columns is which. What a column is to nlilab, such as the premise, is called its role."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import combinations
from typing import TypeVar

from nlilab.data.split_names import is_split_name
from nlilab.data.tables.limits import MOST_COLUMNS
from nlilab.data.tables.reading import EXTRAS, ID_LIKE, LANGUAGE, Line, Reading
from nlilab.errors import InputError

K = TypeVar("K")
Cells = Sequence[object]
"""One row's, or the header's."""

USUAL = {
    "premise": ("premise", "sentence1", "sent1", "sentence_a", "text1", "text_a", "context"),
    "hypothesis": ("hypothesis", "sentence2", "sent2", "sentence_b", "text2", "text_b"),
    "label": ("label", "labels", "gold_label", "gold", "entailment_label", "entailment_judgment"),
    "edited_premise": ("edited_premise", "negated_premise", "neg_sentence1"),
    "parse": ("parse", "premise_parse", "sentence1_parse"),
    "id": ("id", "pair_id", "uid", "guid", "idx"),
}
"""The names by which the column of each role is found."""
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
_ABBREVIATIONS = {"premise": ("prem",), "hypothesis": ("hyp",)}
_CHANGED = re.compile(r"edited|new(?!s)|revis|rewrit|fixed|corrected|final|modified|negated|swapped|majority|consensus")
"""In the name of a later version of a column."""
_EARLIER = re.compile("orig|^old|old$(?<!gold)|control|parse")
_DERIVED = re.compile("token|count|correct|conf|score|model|pred|bert|gpt|llm|annotator|writer|worker|rater|vote")
"""In the name of something derived from a column, or of one opinion among several."""
_OF_LABEL_STUDIO = {"id", "annotator", "annotation_id", "lead_time"}
"""Columns of its exports as CSV, TSV and JSON-MIN."""
_NAMES_SHOWN = 30


class MissingColumn(InputError):
    """A needed column is not among a header's names."""


@dataclass(frozen=True)
class Header:
    row: int
    """Counted from 0. The examples start below it."""
    cells: Cells
    is_written: bool = True
    """If not, the cells are the numbers of the columns, and the table has no such row."""


@dataclass(frozen=True)
class Layout:
    """Where in a row the parts of a `Line` are."""

    positions: Mapping[str, int]
    """By role."""
    names: Mapping[str, str]
    """By role: the table's name for the column."""
    rivals: Mapping[tuple[str, str], int]
    others: Mapping[str, int]
    task: int | None = None
    unread: Mapping[str, int] = field(default_factory=dict)
    """Columns that could hold the splits, whatever they are called. Only cells with a split's name join the others."""

    @property
    def used(self) -> list[int]:
        """The positions that are read, in order."""
        used = {*self.positions.values(), *self.rivals.values(), *self.others.values(), *self.unread.values()}
        if self.task is not None:
            used.add(self.task)
        return sorted(used)

    def line(self, place: str, cells: Cells) -> Line:
        others = _picked(cells, self.others)
        if self.unread:
            others |= {name: cell for name, cell in _picked(cells, self.unread).items() if is_split_name(cell)}
        task = None
        if self.task is not None:
            task = str(cells[self.task] if self.task < len(cells) else None)
        values = _picked(cells, self.positions)
        return Line(place, values, columns=self.names, rivals=_picked(cells, self.rivals), others=others, task=task)


def _picked(cells: Cells, positions: Mapping[K, int]) -> dict[K, object]:
    """A row can be shorter than its header."""
    return {key: cells[position] if position < len(cells) else None for key, position in positions.items()}


def stripped(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def is_blank(cells: Cells) -> bool:
    return not any(map(stripped, cells))


def _bare(name: object) -> str:
    """A column's name in lower case, and with only its letters and digits."""
    return _bare_text(str(name)[:200])


@lru_cache(maxsize=2 * MOST_COLUMNS)
def _bare_text(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_ALL_USUAL = {_bare(name) for names in _NAMES.values() for name in names}


def is_usual_name(name: str) -> bool:
    return _bare(name) in _ALL_USUAL


def is_named_as_changed(column: str) -> bool:
    return bool(_CHANGED.search(_bare(column)))


def names_for(role: str, header: Sequence[str]) -> list[str]:
    """The header's names that are usual for this role. A prefix such as "data." makes no difference."""
    usual = set(map(_bare, _NAMES[role]))
    return [name for name in header if _bare(name.removeprefix("data.")) in usual]


def named_like(pattern: str, names: Iterable[str]) -> list[str]:
    """A prefix such as "meta." makes no difference."""
    return [name for name in names if re.fullmatch(pattern, _bare(name.rpartition(".")[2]))]


def extra_columns(role: str, names: Iterable[str], reading: Reading) -> list[str]:
    """Those among `names` that hold one of the `EXTRAS`: the ones that the user named, or else the usual ones."""
    extras = reading.extras or {}
    if role not in extras:
        return [name for name in names if re.fullmatch(EXTRAS[role], _bare(name))]
    given = extras[role] or []
    if isinstance(given, str):
        given = [given]
    elif isinstance(given, Mapping):
        given = list(given.values())
    return [name for wanted in given for name in names if _bare(name) == _bare(wanted)]


def _candidates(role: str, header: Cells, reading: Reading) -> list[int]:
    """The positions of the columns that could have this role, with the likeliest name first."""
    names = [stripped(cell) for cell in header]
    given = reading.columns.get(role)
    if given and given.strip() in names:
        return [position for position, name in enumerate(names) if name == given.strip()]
    given_other_roles = {_bare(name) for other_role, name in reading.columns.items() if other_role != role}
    bare_names = [_bare(name) for name in names]
    positions = []
    for wanted in map(_bare, [given] if given else _NAMES[role]):
        if wanted in bare_names and wanted not in given_other_roles:
            positions += [position for position, name in enumerate(bare_names) if name == wanted]
    return positions


def _needed(reading: Reading) -> list[str]:
    """The roles that must have a column."""
    return list(dict.fromkeys([*reading.required, *reading.columns]))


def _present(header: Cells, reading: Reading, *roles: str) -> list[str]:
    return [role for role in roles if role in reading.columns or _candidates(role, header, reading)]


def _has_single_texts(header: Cells, reading: Reading) -> bool:
    if "text" in reading.columns:
        return True
    return bool(_present(header, reading, "text")) and not _present(header, reading, "premise", "hypothesis")


def _roles_of_pairs(header: Cells, reading: Reading) -> tuple[str, ...]:
    """Minimal pairs can have an edit in the premise, in the hypothesis, in both, or in a single text."""
    chose_premises = {"premise", "edited_premise", "edited_hypothesis"} & reading.columns.keys()
    if "edited_text" in reading.columns or (not chose_premises and _present(header, reading, "edited_text")):
        return ("text", "edited_text", *_present(header, reading, "control_text"))
    edits = _present(header, reading, "edited_premise", "edited_hypothesis") or ["edited_premise"]
    controls = _present(header, reading, "control_premise", "control_hypothesis")
    return ("premise", *edits, "hypothesis", *controls)


def _fitted(header: Cells, reading: Reading) -> Reading:
    """The reading, with the roles that it requires of a table that has this header."""
    required = reading.required
    if reading.own_labels and _has_single_texts(header, reading):
        required = ("text", "label") if "label" in required else ("text",)
    has_named_votes = reading.extras and reading.extras.get("votes")
    if has_named_votes and not _present(header, reading, "label"):
        required = tuple(role for role in required if role != "label")
    if "edited_premise" in required:
        required = _roles_of_pairs(header, reading)
    return replace(reading, required=required)


def likeness(cells: Cells, reading: Reading) -> float:
    """The share of the needed columns that these cells name."""
    reading = _fitted(cells, reading)
    needed = _needed(reading)
    return sum(bool(_candidates(role, cells, reading)) for role in needed) / len(needed)


def _other_columns(header: Cells, positions: Mapping[str, int]) -> dict[str, int]:
    """Those with no role. A name that is repeated gets a number. A column with no name is an index, or empty."""
    used = {position for role, position in positions.items() if role not in ("group", "edited_premise")}
    others: dict[str, int] = {}
    repeats = Counter[str]()
    for position, name in enumerate(map(stripped, header)):
        if position in used or not name:
            continue
        distinct = name
        while distinct in others:
            repeats[name] += 1
            distinct = f"{name}.{repeats[name]}"
        others[distinct] = position
    return others


def _kept_columns(header: Cells, positions: Mapping[str, int], reading: Reading) -> dict[str, int]:
    """Those of the other columns whose cells the reading keeps."""
    others = _other_columns(header, positions)
    if reading.keeps_others and header and not str(header[0] or "").strip():
        others = {PANDAS_INDEX: 0} | others  # it shows whether the rows were reordered
    if reading.is_for_audit:
        return {name: others[name] for role in EXTRAS for name in extra_columns(role, others, reading)}
    return others if reading.keeps_others else {}


def _roles_suggested_by(bare_name: str, reading: Reading) -> list[str]:
    """The required roles that have one of their usual names within this one."""
    roles = []
    for role in reading.required:
        if role == "text" or role.startswith("control"):  # "text" is within "context"
            continue
        if any(_bare(usual) in bare_name for usual in _NAMES[role] + _ABBREVIATIONS.get(role, ())):
            roles.append(role)
    return [role for role in roles if role.startswith("edited")] or roles


def _rival_columns(header: Cells, positions: Mapping[str, int], reading: Reading) -> dict[tuple[str, str], int]:
    """Columns that are named like one that is taken, by its role and their name. Their values tell more: see `rivals`.

    A column that the user chose has none.
    """
    used = {position for role, position in positions.items() if role != "edited_premise" or role in _needed(reading)}
    if reading.is_for_audit:
        used.update(_kept_columns(header, positions, reading).values())
    unused = {position: _bare(name or "") for position, name in enumerate(header) if position not in used}
    has_numbered_votes = {"label1", "label2"} <= set(unused.values())  # as in MNLI
    rivals = {}
    for position, name in unused.items():
        is_derived = _DERIVED.search(name) or (has_numbered_votes and re.fullmatch(r"label\d+", name))
        if _EARLIER.search(name) or (is_derived and not is_named_as_changed(name)):
            continue
        for role in _roles_suggested_by(name, reading):
            if role not in reading.columns:
                rivals[role, stripped(header[position])] = position
    return rivals


def _with_clues(layout: Layout, header: Cells, reading: Reading) -> Layout:
    """For an audit, add the columns whose values may show splits or groups that the user has said nothing of."""
    if reading.extras is None:
        return layout
    others = _other_columns(header, layout.positions)
    unread = {name: position for name, position in others.items() if name not in layout.others}
    if "group" not in reading.extras:
        clues = {name: unread.pop(name) for name in named_like(f"{ID_LIKE}|{LANGUAGE}", unread)}
        layout = replace(layout, others={**layout.others, **clues})
    if "split" not in reading.extras:
        layout = replace(layout, unread=unread)
    return layout


def _check_single_texts(header: Cells, reading: Reading) -> None:
    """RTE calls its premise the text. Read as single texts, its pairs would lose their hypotheses."""
    if "edited_text" not in reading.required or {"text", "edited_text"} & reading.columns.keys():
        return
    if any(_candidates(role, header, reading) for role in ("hypothesis", "edited_premise", "edited_hypothesis")):
        raise InputError(
            "these could be pairs of single texts, or of a premise and a hypothesis. Choose in "
            f"{reading.option('columns')}: {{text: ..., edited_text: ...}} or {{premise: ..., edited_premise: ...}}"
        )


def _absence(absent: Sequence[str], header: Cells, reading: Reading) -> InputError:
    """The error for a header that has no column for these roles."""
    option = reading.option("columns")
    if {"annotator", "lead_time"} <= set(map(str, header)):
        return InputError(
            f"this export from Label Studio has no column for the {absent[0]}. Export as JSON, not JSON-MIN or "
            f"CSV, or name the column in {option}"
        )
    wanted = [repr(reading.columns[role]) if role in reading.columns else f"for the {role}" for role in absent]
    shown = [repr(stripped(name)[:40]) for name in header[:_NAMES_SHOWN] if _bare(name or "")]
    example = ", ".join(f"{role}: ..." for role in absent)
    message = f"no column {' or '.join(wanted)} among {', '.join(shown)}. Name it in {option}, as in {{{example}}}"
    if "edited_premise" in absent and "hypothesis" in absent:
        message += ". Pairs of single texts need a text and an edited_text"
    if reading.own_labels and "hypothesis" in absent:
        message += ". For a single text, write {text: ...}"
    return MissingColumn(message)


def _optional_roles(reading: Reading) -> Iterable[str]:
    if "text" not in reading.required:
        return USUAL
    # The labels of minimal pairs of single texts are not NLI's.
    return ("id", "label") if reading.own_labels else ("id",)


def _positions(header: Cells, reading: Reading) -> dict[str, int]:
    """By role."""
    needed = _needed(reading)
    candidates = {role: _candidates(role, header, reading) for role in (*_optional_roles(reading), *needed)}
    absent = [role for role in needed if not candidates[role]]
    if absent:
        raise _absence(absent, header, reading)
    for role, positions in candidates.items():
        if len(positions) > 1 and role != "id":
            names = " and ".join(repr(stripped(header[position])) for position in positions)
            raise InputError(
                f"the columns {names} could each be the {role}. Remove one, or choose in {reading.option('columns')}"
            )
    return {role: positions[0] for role, positions in candidates.items() if positions}


def locate(header: Cells, reading: Reading) -> Layout:
    if len(header) > MOST_COLUMNS:
        raise InputError(f"it has more than the limit of {MOST_COLUMNS:,} columns. Drop those that you don't need")
    reading = _fitted(header, reading)
    _check_single_texts(header, reading)
    positions = _positions(header, reading)
    names = {role: str(header[position]).strip() for role, position in positions.items()}
    for first, second in combinations(reading.required, 2):
        if positions[first] == positions[second]:
            raise InputError(f"the column {names[first]!r} is given as both the {first} and the {second}")
    is_from_label_studio = _OF_LABEL_STUDIO.issubset(map(str, header)) and "label" in positions
    layout = Layout(
        positions,
        names,
        rivals=_rival_columns(header, positions, reading),
        others=_kept_columns(header, positions, reading),
        task=list(header).index("id") if is_from_label_studio else None,
    )
    return _with_clues(layout, header, reading)


def lines_under(header: Header, rows: Iterable[tuple[str, Cells]], reading: Reading) -> Iterator[Line]:
    """`rows` are those below the header, each after its place. Blank ones and repeats of the header hold no data."""
    layout = locate(header.cells, reading)
    for place, cells in rows:
        line = layout.line(place, cells)
        repeats_header = header.is_written and all(
            str(line.values[role]).strip("\ufeff ") == name for role, name in layout.names.items()
        )
        if not repeats_header and not is_blank(cells):
            yield line
