"""Find which of a table's columns has which role, and read its rows by that layout."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TypeVar

from nlilab.data.split_names import is_split_name
from nlilab.data.tables.column_names import (
    NAMES_BY_ROLE,
    PANDAS_INDEX,
    USUAL,
    bare,
    extra_columns,
    is_named_as_no_rival,
    named_like,
    roles_suggested_by,
)
from nlilab.data.tables.limits import MOST_COLUMNS
from nlilab.data.tables.reading import EXTRAS, ID_LIKE, LANGUAGE, Line, Reading
from nlilab.errors import InputError

K = TypeVar("K")
Cells = Sequence[object]
"""One row's, or the header's."""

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


def _candidates(role: str, header: Cells, reading: Reading) -> list[int]:
    """The positions of the columns that could have this role, with the likeliest name first."""
    names = [stripped(cell) for cell in header]
    given = reading.columns.get(role)
    if given and given.strip() in names:
        return [position for position, name in enumerate(names) if name == given.strip()]
    given_other_roles = {bare(name) for other_role, name in reading.columns.items() if other_role != role}
    bare_names = [bare(name) for name in names]
    positions = []
    for wanted in map(bare, [given] if given else NAMES_BY_ROLE[role]):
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


def _rival_columns(header: Cells, positions: Mapping[str, int], reading: Reading) -> dict[tuple[str, str], int]:
    """Columns that are named like one that is taken, by its role and their name. Their values tell more: see `rivals`.

    A column that the user chose has none.
    """
    used = {position for role, position in positions.items() if role != "edited_premise" or role in _needed(reading)}
    if reading.is_for_audit:
        used.update(_kept_columns(header, positions, reading).values())
    unused = {position: bare(name or "") for position, name in enumerate(header) if position not in used}
    has_numbered_votes = {"label1", "label2"} <= set(unused.values())  # as in MNLI
    rivals = {}
    for position, name in unused.items():
        if is_named_as_no_rival(name, has_numbered_votes):
            continue
        for role in roles_suggested_by(name, reading):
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
    shown = [repr(stripped(name)[:40]) for name in header[:_NAMES_SHOWN] if bare(name or "")]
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
