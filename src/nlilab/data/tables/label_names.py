"""From the labels of a user's file to ours. The order of integer labels is never guessed."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from nlilab.data.tables.cells import NamedClass, is_missing
from nlilab.data.tables.reading import Reading, RowError
from nlilab.data.tables.several_labels import with_several_labels
from nlilab.data.tables.spreadsheet_errors import is_spreadsheet_error
from nlilab.errors import InputError

NO_LABEL = ""
"""The meaning of a cell that is empty, or that marks its row as having no label."""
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
_LIST = re.compile(r"""\s*(\[.*\]|\{.*\}|\((['"].*|[\d, ]*,[\d, ]*)\))\s*""", re.DOTALL)
_NUMBER = re.compile(r"-?\d+")
_ZERO_DECIMALS = re.compile(r"(?<=\d)\.0+$")
_RARE = 0.1
"""Of the rows. So few with -1, beside 0 and 1, may be those with no label."""


def _form(label: object) -> str:
    """The same for all the ways to write one label: "Not entailed" and "not_entailed", or 1 and "1.0"."""
    return "" if is_missing(label) else _form_of_text(str(label))


@lru_cache(maxsize=1024)
def _form_of_text(label: str) -> str:
    text = _ZERO_DECIMALS.sub("", unicodedata.normalize("NFC", label.strip().casefold()))
    return _TRUTH.get(text) or re.sub(r"(?<=[a-z])[\s_-]+(?=\w)", "", text)


_USUAL_FORMS = {_form(spelling): label or NO_LABEL for label, spellings in USUAL.items() for spelling in spellings}
_FACT_CHECKING_FORMS = {
    **dict.fromkeys(["support", "supports", "supported"], "entailment"),
    **dict.fromkeys(["notenoughinfo", "nei"], "neutral"),
    **dict.fromkeys(["refute", "refutes", "refuted"], "contradiction"),
}
"""Too loose to be read as NLI's labels unasked, but a map that gives them other ones is a slip."""


def _given_forms(reading: Reading) -> dict[str, str]:
    """The user's map of labels, by form."""
    return {_form(written): label or NO_LABEL for written, label in reading.labels.items()}


def _own_name(cell: object) -> str:
    """The same in every format, though some write 1 as 1.0, and True as true or TRUE."""
    text = unicodedata.normalize("NFC", _ZERO_DECIMALS.sub("", " ".join(str(cell).split())))
    return text.capitalize() if text.lower() in ("true", "false") else text


def names_nli(label: str) -> bool:
    """Whether a label could only be NLI's."""
    return len(label) > 1 and _USUAL_FORMS.get(_form(label)) in ("entailment", "contradiction", "not_entailment")


def _as_a_map(labels: Iterable[str]) -> str:
    """For a message: the start of a map for the user to fill in."""
    entries = [f"{json.dumps(label, ensure_ascii=False)}: ..." for label in labels]
    return "{" + ", ".join(entries[:_SHOWN]) + "}"


def _resemble(name: str, other: str) -> bool:
    shorter, longer = sorted([_form(name), _form(other)], key=len)
    return shorter == longer or (len(shorter) > 2 and longer.startswith(shorter))


def _contradicts(name: str, given: str, names: Sequence[str]) -> bool:
    """Whether the class called `name`, among `names`, can't be what a map gives for its number."""
    meant = _USUAL_FORMS.get(_form(name)) or _FACT_CHECKING_FORMS.get(_form(name))
    mapped = _USUAL_FORMS.get(_form(given))
    if meant and mapped:
        is_merged = mapped == "not_entailment" and meant != "entailment"
        return meant != mapped and not is_merged
    # "very negative" may be merged into "negative".
    is_its_own = _resemble(name, given) or _form(given) in map(_form, re.split(r"[\W_]+", name))
    return not is_its_own and any(_resemble(other, given) for other in names)


def _problem_with_number(number: str, name: str, names: Sequence[str], given: Mapping[str, str]) -> str | None:
    """What is wrong with a map that has the number of the class called `name`, if anything is."""
    is_also_a_name = number in map(_form, names)
    if _NUMBER.fullmatch(_form(name)):
        return None if is_also_a_name else f"has {number}, and the set has no class of that name"
    if is_also_a_name:
        return f"has {number}, which is the name of one class and the number of {name!r}"
    label = given[number]
    if given.get(_form(name), label) != label or (label and _contradicts(name, label, names)):
        return f"reads {number} as {label or 'no label'}, but the set itself calls that class {name!r}"
    return None


def check_class_names(names: Sequence[str], reading: Reading) -> None:
    """A set that names its classes can be mapped by those names. A map by their numbers must agree with them."""
    given = _given_forms(reading)
    for number, name in enumerate(names):
        problem = _problem_with_number(str(number), name, names, given) if str(number) in given else None
        if problem:
            raise InputError(
                f"{reading.option('labels')} {problem}. Leave that out, or give the map by the set's own names, "
                f"as in {_as_a_map(names)}"
            )


def _whole_numbers(forms: Iterable[str]) -> set[int]:
    return {int(form) for form in forms if re.fullmatch(r"\d{1,9}", form)}


class _Sighting(NamedTuple):
    text: str
    place: str


class Labels:
    """Names the labels of one column, and notes what it sees. Call `check` after the last."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._given = _given_forms(reading)
        self._meanings: dict[str, str] = {}
        """By form."""
        if "predicted" in reading.required:
            # A pipeline calls the output with the index 2 LABEL_2.
            self._meanings |= {f"label{form}": label for form, label in self._given.items() if form.isdecimal()}
        self._meanings |= {"": NO_LABEL} if reading.own_labels else _USUAL_FORMS
        self._meanings |= self._given
        self._seen = Counter[tuple[str, str]]()
        """By our label and the way in which it is written."""
        self._unknown: dict[str, _Sighting] = {}
        """The first, by form."""
        self._unmapped: dict[str, str] = {}
        """Each label that is taken under its own name, as it is written, with the first place that has it."""
        self._bare_forms = Counter[str]()
        """Of the labels whose file has no names for its classes."""

    def meaning(self, cell: object) -> str | None:
        """The label that a cell stands for, or `NO_LABEL`. None if that is not known."""
        if isinstance(cell, NamedClass):
            return self._meaning_of_class(cell)
        form = _form(cell)
        if form not in self._meanings and self._reading.own_labels and not _LIST.fullmatch(str(cell)):
            self._meanings[form] = _own_name(cell)
        return self._meanings.get(form)

    def _meaning_of_class(self, cell: NamedClass) -> str | None:
        """A class whose name is a number goes by that name alone, since its own number may be another's name."""
        if cell.number < 0:
            return NO_LABEL
        name = _form(cell.name)
        if name in self._given:
            return self._given[name]
        number = str(cell.number)
        if number in self._given and not _NUMBER.fullmatch(name):
            return self._given[number]
        return cell.name if self._reading.own_labels else self.meaning(cell.name)

    def _is_mapped(self, cell: object) -> bool:
        if isinstance(cell, NamedClass):
            return _form(cell.name) in self._given or str(cell.number) in self._given
        return _form(cell) in self._given

    def name(self, cell: object, place: str) -> str | None:
        """None for an example with no label, and for an unknown label, which `check` then refuses."""
        if isinstance(cell, NamedClass):
            text = cell.name.strip()
        else:
            text = str(cell).strip()
            self._bare_forms[_form(cell)] += 1
        label = self.meaning(cell)
        if label is None:
            self._note_unknown(text, place)
        if not label:
            return None
        self._seen[label, str(cell).strip()] += 1
        if self._reading.own_labels and not self._is_mapped(cell):
            self._unmapped.setdefault(text, place)
        return label

    def _note_unknown(self, text: str, place: str) -> None:
        if _LIST.fullmatch(text):
            raise RowError(
                place,
                f"the label is a list, {text:.40}, as when rows have several labels, or votes or shares. nlilab needs "
                f"one label a row. Add a column with one, and name it in {self._reading.option('columns')}",
            )
        self._unknown.setdefault(_form(text), _Sighting(text, place))

    def spellings(self) -> dict[str, dict[str, int]]:
        """For each of our labels, how many rows write it in each way."""
        spellings: dict[str, dict[str, int]] = {}
        for (label, text), count in self._seen.items():
            spellings.setdefault(label, {})[text] = count
        return dict(sorted(spellings.items()))

    def check(self) -> None:
        """Call it once every label has been seen, so that the message has the whole map to write."""
        self._check_one_a_row()
        self._check_first_number()
        self._check_known()
        self._check_minus_one()
        for text, place in self._unmapped.items():
            if is_spreadsheet_error(text):
                raise RowError(place, f"the label is {text}, which is a spreadsheet's error. Correct that cell")

    def _check_one_a_row(self) -> None:
        places = self._unmapped | dict(self._unknown.values())
        singles = list(self._reading.labels)
        if not self._reading.own_labels:
            singles += filter(None, _USUAL_FORMS)
        joined = with_several_labels(places, singles)
        if joined:
            raise RowError(
                places[joined[0]],
                f"some rows have several labels, as in {joined[0]!r:.60}, and nlilab needs one label a row. Add a "
                f"column with one, and name it in {self._reading.option('columns')}. If that is the name of one "
                f"class, say so in {self._reading.option('labels')}: {_as_a_map(joined)}",
            )

    def _check_first_number(self) -> None:
        """A map that counts from 0 fits all but one label of a file that counts from 1, and gets each of them wrong."""
        used = _whole_numbers(self._bare_forms)
        mapped = _whole_numbers(self._given)
        if not used or len(mapped) < 2 or {min(mapped), min(used)} != {0, 1}:
            return
        if max(used) - min(used) == max(mapped) - min(mapped):
            raise InputError(
                f"its labels run from {min(used)} to {max(used)}, and those in {self._reading.option('labels')} from "
                f"{min(mapped)} to {max(mapped)}. Give the map in the file's own numbers, all of them: "
                f"{_as_a_map(map(str, sorted(used)))}"
            )

    def _check_minus_one(self) -> None:
        """Sets that come from the hub write -1 for no label, and others count from -1."""
        if not self._bare_forms["-1"] or "-1" in self._given or not self._reading.own_labels:
            return
        used = self._bare_forms.keys() - {""}
        is_common = self._bare_forms["-1"] >= _RARE * self._bare_forms.total()
        is_a_class = "-2" in used or used == {"-1", "1"} or (used == {"-1", "0", "1"} and is_common)
        if not is_a_class:
            raise RowError(
                next(place for text, place in self._unmapped.items() if _form(text) == "-1"),
                f"the label -1 may be a class, or may mark a row with no label. Set {self._reading.option('labels')} "
                "to {-1: null} to drop those rows, or to {-1: -1} to keep the class. In an NLI set, map the other "
                "numbers too",
            )

    def _check_known(self) -> None:
        if not self._unknown:
            return
        sightings = list(self._unknown.values())
        texts = [sighting.text[:40] for sighting in sightings]
        if all(map(_NUMBER.fullmatch, self._unknown)):
            cause = "the labels are numbers with no names, and sets order them differently"
        else:
            cause = f"unknown label {texts[0]!r}"
        advice = f"Set {self._reading.option('labels')} to {_as_a_map(sorted(texts[:_SHOWN]))}"
        if len(texts) > _SHOWN:
            advice += f", and {len(texts) - _SHOWN:,} more"
        advice += ", with each ... one of entailment, neutral, contradiction or not_entailment"
        if "predicted" not in self._reading.required:
            advice += ", or null to drop those rows"
        raise RowError(sightings[0].place, f"{cause}. {advice}")
