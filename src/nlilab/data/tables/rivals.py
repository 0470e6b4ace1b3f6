"""Tell whether a column that is named like one that was taken holds another version of it, as sentence1_edited may."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from nlilab.data.tables.cells import is_missing
from nlilab.data.tables.column_names import is_named_as_changed
from nlilab.data.tables.label_names import Labels
from nlilab.data.tables.reading import Line, Reading, RowError

_ENOUGH = 100
"""Rows in which the two differ."""
_SENTENCE_END = re.compile("[.!?\u3002\uff01\uff1f\u061f\u0964][\"'\u201d)]*$")


class _Rivalry(NamedTuple):
    role: str
    taken: str
    """The name of the column that has that role."""
    rival: str


@dataclass
class _Tally:
    """Of the rows in which the two columns differ."""

    rows: int = 0
    versions: int = 0
    """Those in which the rival's cell seems to be another version of the one that was taken."""
    first_place: str = ""


def _letters(cell: object) -> str:
    return re.sub(r"[\W_]+", "", str(cell).casefold())


def _says_nothing_new(other: object, taken: object, is_changed: bool) -> bool:
    """In a column that is named as changed, an edit to the case or the punctuation counts."""
    if not _letters(other):
        return True
    if is_changed:
        return str(other).split() == str(taken).split()
    return _letters(other) == _letters(taken)


def _is_another_text(other: str, text: str, is_changed: bool) -> bool:
    """Another sentence, and not a fact about this one, such as its source, its author, or a list of its words."""
    if other.startswith(("(", "[", "{")) or not any(map(str.isalpha, other)):
        return False
    if is_changed:
        return other.lower() not in ("true", "false", "yes", "no")
    return bool(_SENTENCE_END.search(other)) or SequenceMatcher(None, other[:200], text[:200]).ratio() > 0.5


class Rivals:
    def __init__(self, reading: Reading, labels: Labels) -> None:
        self._reading = reading
        self._labels = labels
        self._tallies: defaultdict[_Rivalry, _Tally] = defaultdict(_Tally)

    def _is_another_label(self, other: object, taken: object, is_changed: bool) -> bool | None:
        other_label = self._labels.meaning(other)
        taken_label = self._labels.meaning(taken)
        if other_label == taken_label:
            return None
        if other_label and not self._reading.own_labels:
            return True
        # Among labels of any name, another column may only spell them out, as label_text does.
        # A map that gives the same names must agree with it.
        mapped = {label or "" for label in self._reading.labels.values()}
        if other_label and other_label in mapped and (taken_label is None or taken_label in mapped):
            return True
        return is_changed and str(other).lower() not in ("true", "false")

    def _is_a_version(self, rivalry: _Rivalry, other: object, taken: object) -> bool | None:
        """What one row shows. None if the rival is empty there, or says the same."""
        is_changed = is_named_as_changed(rivalry.rival)
        if _says_nothing_new(other, taken, is_changed):
            return None
        if rivalry.role == "label":
            return self._is_another_label(other, taken, is_changed)
        return isinstance(other, str) and _is_another_text(other.strip(), str(taken), is_changed)

    def compare(self, line: Line) -> None:
        for (role, column), other in line.rivals.items():
            if is_missing(other):
                continue
            rivalry = _Rivalry(role, line.columns[role], column)
            tally = self._tallies[rivalry]
            if tally.rows >= _ENOUGH:
                continue
            is_a_version = self._is_a_version(rivalry, other, line.values[role])
            if is_a_version is not None:
                tally.rows += 1
                tally.versions += is_a_version
                tally.first_place = tally.first_place or line.place

    def check(self) -> None:
        """Call it once every line has been compared."""
        doubtful = [rivalry for rivalry, tally in self._tallies.items() if tally.versions > tally.rows / 2]
        if not doubtful:
            return
        roles = dict.fromkeys(rivalry.role for rivalry in doubtful)
        sentences = ["; ".join(f"{rival!r} may be the {role} in place of {taken!r}" for role, taken, rival in doubtful)]
        if self._reading.is_for_pairs and "hypothesis" in roles:
            sentences.append("An edit of the hypothesis must be named as the edited_hypothesis")
        example = ", ".join(f"{role}: ..." for role in roles)
        sentences.append(f"Say which to read in {self._reading.option('columns')}, as in {{{example}}}")
        raise RowError(self._tallies[doubtful[0]].first_place, ". ".join(sentences))
