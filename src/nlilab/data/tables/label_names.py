"""From the labels of a user's file to ours. The order of integer labels is never guessed."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from nlilab.data.tables.reading import Named, Reading
from nlilab.data.tables.several_labels import with_several_labels
from nlilab.data.tables.spreadsheet_errors import is_spreadsheet_error
from nlilab.errors import InputError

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
_RARE = 0.1
"""Of the rows. So few with -1, beside 0 and 1, may be those with no label."""


def _plain(label: Any) -> str:
    return "" if label is None or label != label else _plain_text(str(label))  # NaN is not itself


@lru_cache(maxsize=1024)
def _plain_text(label: str) -> str:
    text = re.sub(r"(?<=\d)\.0+$", "", unicodedata.normalize("NFC", label.strip().casefold()))
    return _TRUTH.get(text) or re.sub(r"(?<=[a-z])[\s_-]+(?=\w)", "", text)


_USUAL = {_plain(spelling): name for name, spellings in USUAL.items() for spelling in spellings}
_FACT_CHECKING = {
    **dict.fromkeys(["support", "supports", "supported"], "entailment"),
    **dict.fromkeys(["notenoughinfo", "nei"], "neutral"),
    **dict.fromkeys(["refute", "refutes", "refuted"], "contradiction"),
}
"""Too loose to be read as NLI's labels unasked, but a map that gives them other ones is a slip."""


def _own_name(value: Any) -> str:
    """The same in every format, though some write 1 as 1.0, and True as true or TRUE."""
    text = unicodedata.normalize("NFC", re.sub(r"(?<=\d)\.0+$", "", " ".join(str(value).split())))
    return text.capitalize() if text.lower() in ("true", "false") else text


def names_nli(label: str) -> bool:
    """Whether a label could only be NLI's."""
    spellings = (one for name in ("entailment", "contradiction", "not_entailment") for one in USUAL[name])
    return len(label) > 1 and _plain(label) in map(_plain, spellings)


def _as_a_map(labels: Iterable[str]) -> str:
    return "{" + ", ".join(f"{json.dumps(label, ensure_ascii=False)}: ..." for label in labels) + "}"


def _contradicts(name: str, given: str, names: Sequence[str]) -> bool:
    """Whether the class called `name`, among `names`, can't be what a map gives for its number."""
    meanings = _USUAL | _FACT_CHECKING
    meant, mapped = meanings.get(_plain(name)), _USUAL.get(_plain(given))
    if meant and mapped:
        is_merged = mapped == "not_entailment" and meant != "entailment"
        return meant != mapped and not is_merged

    def resembles(other: str) -> bool:
        shorter, longer = sorted([_plain(other), _plain(given)], key=len)
        return shorter == longer or (len(shorter) > 2 and longer.startswith(shorter))

    # "very negative" may be merged into "negative".
    is_its_own = resembles(name) or _plain(given) in map(_plain, re.split(r"[\W_]+", name))
    return not is_its_own and any(map(resembles, names))


def check_class_names(names: Sequence[str], reading: Reading) -> None:
    """A set that names its classes can be mapped by those names. A map by their numbers must agree with them."""
    given = {_plain(key): label for key, label in reading.labels.items()}
    plain_names = set(map(_plain, names))
    for number, name in enumerate(names):
        key, plain_name = str(number), _plain(name)
        if key not in given or key == plain_name:
            continue
        label = given[key]
        if _NUMBER.fullmatch(plain_name):
            if key in plain_names:
                continue
            problem = f"has {key}, and the set has no class of that name"
        elif key in plain_names:
            problem = f"has {key}, which is the name of one class and the number of {name!r}"
        elif given.get(plain_name, label) != label or (label and _contradicts(name, label, names)):
            problem = f"reads {key} as {label or 'no label'}, but the set itself calls that class {name!r}"
        else:
            continue
        raise InputError(
            f"{reading.option('labels')} {problem}. Leave that out, or give the map by the set's own names, "
            f"as in {_as_a_map(names[:_SHOWN])}"
        )


class Labels:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._seen = reading, Counter[tuple[str | None, str]]()
        self._given = {_plain(key): name for key, name in reading.labels.items()}
        self._names: dict[str, str | None] = ({"": None} if reading.own_labels else _USUAL) | self._given
        if "predicted" in reading.required:
            # A pipeline calls the output with the index 2 LABEL_2.
            self._names = {f"label{key}": name for key, name in self._given.items() if key.isdecimal()} | self._names
        self._unknown: dict[str, tuple[str, str]] = {}
        self._unmapped: dict[str, str] = {}
        """Each label that is taken under its own name, as it is written, with the first place that has it."""
        self._bare = Counter[str]()
        """Of the labels whose file has no names for its classes."""

    def known(self, value: Any) -> tuple[str | None] | tuple[()]:
        """What a value stands for, if that is known. None stands for no label."""
        if isinstance(value, Named):
            return self._known_class(value)
        form = _plain(value)
        if form not in self._names and self._reading.own_labels and not _LIST.fullmatch(str(value)):
            self._names[form] = _own_name(value)
        return (self._names[form],) if form in self._names else ()

    def _known_class(self, value: Named) -> tuple[str | None] | tuple[()]:
        """A class whose name is a number goes by that name alone, since its own number may be another's name."""
        if value.number < 0:
            return (None,)
        name = _plain(value.name)
        if name in self._given:
            return (self._given[name],)
        number = str(value.number)
        if number in self._given and not _NUMBER.fullmatch(name):
            return (self._given[number],)
        return (value.name,) if self._reading.own_labels else self.known(value.name)

    def name(self, value: Any, place: str) -> str | None:
        """None for an example with no label."""
        forms = value if isinstance(value, Named) else (value,)
        text = str(forms[-1]).strip()
        if not isinstance(value, Named):
            self._bare[_plain(value)] += 1
        if known := self.known(value):
            self._seen[known[0], str(value).strip()] += 1
            if self._reading.own_labels and known[0] and self._given.keys().isdisjoint(map(_plain, forms)):
                self._unmapped.setdefault(text, place)
            return known[0]
        if _LIST.fullmatch(text):
            raise InputError(
                f"{place}: the label is a list, {text:.40}, as when rows have several labels, or votes or shares. "
                f"nlilab needs one label a row. Add a column with one, and name it in {self._reading.option('columns')}"
            )
        self._unknown.setdefault(_plain(text), (text, place))
        return None

    def taken(self) -> dict[str, dict[str, int]]:
        """For each of our labels, how many rows write it in each way."""
        ways: dict[str, dict[str, int]] = {}
        for (label, text), count in self._seen.items():
            if label:
                ways.setdefault(label, {})[text] = count
        return dict(sorted(ways.items()))

    def check(self) -> None:
        """Call it once every label has been seen, so that the message has the whole map to write."""
        self._check_one_a_row()
        self._check_first_number()
        self._check_known()
        self._check_minus_one()
        for text, place in self._unmapped.items():
            if is_spreadsheet_error(text):
                raise InputError(f"{place}: the label is {text}, which is a spreadsheet's error. Correct that cell")

    def _check_one_a_row(self) -> None:
        places = self._unmapped | dict(self._unknown.values())
        singles = [*self._reading.labels, *(() if self._reading.own_labels else filter(None, _USUAL))]
        if joined := with_several_labels(places, singles):
            raise InputError(
                f"{places[joined[0]]}: some rows have several labels, as in {joined[0]!r:.60}, and nlilab needs one "
                f"label a row. Add a column with one, and name it in {self._reading.option('columns')}. If that is "
                f"the name of one class, say so in {self._reading.option('labels')}: {_as_a_map(joined[:_SHOWN])}"
            )

    def _check_first_number(self) -> None:
        """A map that counts from 0 fits all but one label of a file that counts from 1, and gets each of them wrong."""
        used = {int(form) for form in self._bare if re.fullmatch(r"\d{1,9}", form)}
        keys = {int(key) for key in self._given if re.fullmatch(r"\d{1,9}", key)}
        if len(keys) < 2 or {min(keys), min(used, default=-1)} != {0, 1}:
            return
        if max(used) - max(keys) == min(used) - min(keys):
            raise InputError(
                f"its labels run from {min(used)} to {max(used)}, and those in {self._reading.option('labels')} from "
                f"{min(keys)} to {max(keys)}. Give the map in the file's own numbers, all of them: "
                f"{_as_a_map(map(str, sorted(used)[:_SHOWN]))}"
            )

    def _check_minus_one(self) -> None:
        """Sets that come from the hub write -1 for no label, and others count from -1."""
        if not self._bare["-1"] or "-1" in self._given or not self._reading.own_labels:
            return
        used = self._bare.keys() - {""}
        is_common = self._bare["-1"] >= _RARE * self._bare.total()
        if "-2" in used or used == {"-1", "1"} or (used == {"-1", "0", "1"} and is_common):
            return
        place = next(place for text, place in self._unmapped.items() if _plain(text) == "-1")
        raise InputError(
            f"{place}: the label -1 may be a class, or may mark a row with no label. Set "
            f"{self._reading.option('labels')} to {{-1: null}} to drop those rows, or to {{-1: -1}} to keep the class. "
            "In an NLI set, map the other numbers too"
        )

    def _check_known(self) -> None:
        if not self._unknown:
            return
        unknown = [(text[:40], place) for text, place in self._unknown.values()]
        numbers = all(map(_NUMBER.fullmatch, self._unknown))
        cause = "the labels are numbers with no names, and sets order them differently" if numbers else "unknown label"
        entries = _as_a_map(text for text, _ in sorted(unknown[:_SHOWN]))
        more = f", and {len(unknown) - _SHOWN:,} more" if len(unknown) > _SHOWN else ""
        raise InputError(
            f"{unknown[0][1]}: {cause}{'' if numbers else f' {unknown[0][0]!r}'}. "
            f"Set {self._reading.option('labels')} to {entries}{more}, with each ... one of "
            "entailment, neutral, contradiction or not_entailment"
            + ", or null to drop those rows"
            * ("predicted" not in self._reading.required)
        )
