"""Tell whether a column that is named like one that was taken holds another version of it, as sentence1_edited may."""

import re
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from typing import Any

from nlilab.data.tables.columns import is_named_as_changed
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.reading import Line, Reading
from nlilab.errors import InputError

_ENOUGH = 100
"""Rows in which the two differ."""
_SENTENCE_END = re.compile("[.!?\u3002\uff01\uff1f\u061f\u0964][\"'\u201d)]*$")


def _letters(text: Any) -> str:
    return re.sub(r"[\W_]+", "", str(text).casefold())


def _is_a_version(other: str, text: str, changed: bool) -> bool:
    """Another sentence, and not a fact about this one, such as its source, its author, or a list of its words."""
    if other.startswith(("(", "[", "{")) or not any(map(str.isalpha, other)):
        return False
    if changed:
        return other.lower() not in ("true", "false", "yes", "no")
    return bool(_SENTENCE_END.search(other)) or SequenceMatcher(None, other[:200], text[:200]).ratio() > 0.5


class Rivals:
    def __init__(self, reading: Reading, labels: Labels) -> None:
        self._reading, self._labels = reading, labels
        self._votes: defaultdict[tuple[str, str, str], Counter[bool]] = defaultdict(Counter)
        self._places: dict[tuple[str, str, str], str] = {}

    def _vote(self, role: str, changed: bool, other: Any, value: Any) -> bool | None:
        """Whether one row shows the other column to be a rival. None if it is empty there, or says the same."""
        same = str.split if changed else _letters
        if not _letters(other) or same(str(other)) == same(str(value)):
            return None
        if role != "label":
            return isinstance(other, str) and _is_a_version(other.strip(), str(value), changed)
        if (label := self._labels.known(other)) == self._labels.known(value):
            return None
        # Among labels of any name, another column may only spell them out, as label_text does.
        # A map that gives the same names must agree with it.
        if any(label) and {*label, *self._labels.known(value)} <= {*self._reading.labels.values()}:
            return True
        return (any(label) and not self._reading.own_labels) or (
            changed and str(other).lower() not in ("true", "false")
        )

    def compare(self, line: Line) -> None:
        for (role, column), other in line.rivals.items():
            key, value = (role, line.columns[role], column), line.values[role]
            if other is None or other != other or self._votes[key].total() >= _ENOUGH:  # NaN is not itself
                continue
            if (vote := self._vote(role, is_named_as_changed(column), other, value)) is None:
                continue
            self._votes[key][vote] += 1
            self._places.setdefault(key, line.place)

    def check(self) -> None:
        """Call it once every line has been compared."""
        doubtful = [key for key, votes in self._votes.items() if votes[True] > votes[False]]
        if not doubtful:
            return
        doubts = "; ".join(f"{rival!r} may be the {role} in place of {taken!r}" for role, taken, rival in doubtful)
        choices = ", ".join(f"{role}: ..." for role in dict.fromkeys(role for role, _, _ in doubtful))
        edits = "edited_premise" in self._reading.required and any(role == "hypothesis" for role, _, _ in doubtful)
        raise InputError(
            f"{self._places[doubtful[0]]}: {doubts}. "
            + "An edit of the hypothesis must be named as the edited_hypothesis. " * edits
            + f"Say which to read in {self._reading.option('columns')}, as in {{{choices}}}"
        )
