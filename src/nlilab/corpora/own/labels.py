"""From the labels of a user's file to ours. The order of integer labels is never guessed."""

import json
import re
import unicodedata
from collections import Counter
from typing import Any

from nlilab.corpora.own.description import Named, Reading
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
_LIST = re.compile(r"\s*(\[.*\]|\{.*\})\s*", re.DOTALL)


def _plain(label: Any) -> str:
    text = "" if label is None or label != label else str(label).strip().casefold()  # NaN is not itself
    text = re.sub(r"(?<=\d)\.0+$", "", unicodedata.normalize("NFC", text))
    return _TRUTH.get(text) or re.sub(r"(?<=[a-z])[\s_-]+(?=\w)", "", text)


def _own_name(value: Any) -> str | None:
    """The same in every format, though some write 1 as 1.0, and True as true or TRUE."""
    if isinstance(value, Named):
        return value.name if value.number >= 0 else None
    text = unicodedata.normalize("NFC", re.sub(r"(?<=\d)\.0+$", "", " ".join(str(value).split())))
    return text.capitalize() if text.lower() in ("true", "false") else text


def names_nli(label: str) -> bool:
    """Whether a label could only be NLI's."""
    spellings = (one for name in ("entailment", "contradiction", "not_entailment") for one in USUAL[name])
    return len(label) > 1 and _plain(label) in map(_plain, spellings)


class Labels:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._seen = reading, Counter[tuple[str | None, str]]()
        usual = {_plain(spelling): name for name, spellings in USUAL.items() for spelling in spellings}
        given = {_plain(own): name for own, name in reading.labels.items()}
        self._names: dict[str, str | None] = ({"": None} if reading.own_labels else usual) | given
        self._unknown: dict[str, tuple[str, str]] = {}

    def known(self, value: Any) -> tuple[str | None] | tuple[()]:
        """What a value stands for, if that is known. None stands for no label."""
        forms = list(map(_plain, value if isinstance(value, Named) else (value,)))
        if self._reading.own_labels and self._names.keys().isdisjoint(forms) and not _LIST.fullmatch(str(value)):
            self._names[forms[-1]] = _own_name(value)
        return next(((self._names[form],) for form in forms if form in self._names), ())

    def name(self, value: Any, place: str) -> str | None:
        """None for an example with no label."""
        if known := self.known(value):
            self._seen[known[0], str(value).strip()] += 1
            return known[0]
        text = str(value.name if isinstance(value, Named) else value).strip()
        if _LIST.fullmatch(text):
            raise InputError(
                f"{place}: the label is a list, {text:.40}, as of votes or shares, and nlilab needs one label a row. "
                f"Add a column with the commonest, and name it in {self._reading.option('columns')}"
            )
        self._unknown.setdefault(_plain(text), (text[:40], place))
        return None

    def taken(self) -> dict[str, dict[str, int]]:
        """For each of our labels, how many rows write it in each way."""
        labels = sorted({label for label, _ in self._seen if label})
        return {one: {text: count for (label, text), count in self._seen.items() if label == one} for one in labels}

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
            f"{unknown[0][1]}: {cause}{'' if numbers else f' {unknown[0][0]!r}'}. "
            f"Set {self._reading.option('labels')} to {{{', '.join(entries)}}}{more}, with each ... one of "
            "entailment, neutral, contradiction or not_entailment"
            + ", or null to drop those rows"
            * ("predicted" not in self._reading.required)
        )
