"""Find a table's header, and which of its columns is which."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from nlilab.corpora.own.description import Line, Reading
from nlilab.errors import InputError

USUAL = {
    "premise": ("premise", "sentence1", "sent1", "sentence_a", "text1", "text_a", "context"),
    "hypothesis": ("hypothesis", "sentence2", "sent2", "sentence_b", "text2", "text_b"),
    "label": ("label", "labels", "gold_label", "gold", "entailment_label", "entailment_judgment"),
    "edited_premise": ("edited_premise", "negated_premise", "neg_sentence1"),
    "parse": ("parse", "premise_parse", "sentence1_parse"),
    "id": ("id", "pair_id", "uid", "guid", "idx"),
}
HEADER_WITHIN = 50
"""Rows, from the top of the file."""


def _plain(name: Any) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _matches(role: str, header: Sequence[Any], reading: Reading) -> list[int]:
    names = ["" if name is None else str(name).strip() for name in header]
    if (given := reading.columns.get(role)) and given.strip() in names:
        return [index for index, name in enumerate(names) if name == given.strip()]
    wanted = [_plain(given)] if given else map(_plain, USUAL[role])
    taken = {_plain(name) for other, name in reading.columns.items() if other != role}
    return [index for one in wanted for index, name in enumerate(names) if one == _plain(name) and one not in taken]


def _needed(reading: Reading) -> list[str]:
    return list(dict.fromkeys([*reading.required, *reading.columns]))


def likeness(cells: Sequence[Any], reading: Reading) -> float:
    """The share of the needed columns that these cells name."""
    return sum(bool(_matches(role, cells, reading)) for role in _needed(reading)) / len(_needed(reading))


def locate(header: Sequence[Any], reading: Reading) -> dict[str, int]:
    """From our name for each column that is there to its position."""
    candidates = {role: _matches(role, header, reading) for role in USUAL}
    if absent := [role for role in _needed(reading) if not candidates[role]]:
        if {"annotator", "lead_time"} <= set(map(str, header)):
            raise InputError("this export from Label Studio leaves out skipped prompts. Export as JSON, not JSON-MIN")
        shown = ", ".join(repr(str(name).strip()[:40]) for name in header[:30] if _plain(name or ""))
        wanted = " or ".join(
            repr(reading.columns[role]) if role in reading.columns else f"for the {role}" for role in absent
        )
        example = ", ".join(f"{role}: ..." for role in absent)
        raise InputError(
            f"no column {wanted} among {shown}. Name it in {reading.option('columns')}, as in {{{example}}}"
        )
    for role, positions in candidates.items():
        if len(positions) > 1 and role != "id":
            rivals = " and ".join(repr(str(header[position]).strip()) for position in positions)
            raise InputError(
                f"the columns {rivals} could each be the {role}. Remove one, or choose in {reading.option('columns')}"
            )
    return {role: positions[0] for role, positions in candidates.items() if positions}


@dataclass(frozen=True)
class Header:
    row: int
    """Counted from 0."""
    cells: Sequence[Any]

    def rank(self, reading: Reading) -> tuple[float, int, int]:
        """The first row that names every column is best. Failing one, the widest is best for the message."""
        score = likeness(self.cells, reading)
        return score, 0 if score == 1 else sum(bool(_plain(cell or "")) for cell in self.cells), -self.row


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(cell is not None and str(cell).strip() for cell in cells)


def under(header: Header, rows: Iterable[tuple[str, Sequence[Any]]], reading: Reading) -> Iterator[Line]:
    """`rows` are those below the header, each with its place. Blank ones and repeats of the header hold no data."""
    positions = locate(header.cells, reading)
    names = {role: str(header.cells[position]).strip() for role, position in positions.items()}
    for place, cells in rows:
        values = {role: cells[position] if position < len(cells) else None for role, position in positions.items()}
        if not is_blank(cells) and any(str(values[role]).strip("\ufeff ") != names[role] for role in names):
            yield Line(place, values)
