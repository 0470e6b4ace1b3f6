"""From a table's labels to ours. The order of integer labels is never guessed."""

import json
import re
from collections.abc import Mapping
from typing import Any

from nlilab.corpora.own.description import Reading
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


def _plain(label: Any) -> str:
    text = "" if label is None or label != label else str(label).strip().casefold()  # NaN is not itself
    text = re.sub(r"(?<=\d)\.0+$", "", text)
    return _TRUTH.get(text) or re.sub(r"(?<=[a-z])[\s_-]+", "", text)


class Labels:
    def __init__(self, reading: Reading) -> None:
        self._option = reading.option("labels")
        usual = {_plain(spelling): name for name, spellings in USUAL.items() for spelling in spellings}
        self._names: Mapping[str, str | None] = usual | {_plain(own): name for own, name in reading.labels.items()}
        self._unknown: dict[str, tuple[str, str]] = {}

    def name(self, value: Any, place: str) -> str | None:
        """None for an example with no label. `value` can be a number with the name that its file gives it."""
        forms = value if isinstance(value, tuple) else (value,)
        for form in map(_plain, forms):
            if form in self._names:
                return self._names[form]
        self._unknown.setdefault(_plain(forms[-1]), (str(forms[-1]).strip()[:40], place))
        return None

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
            f"{unknown[0][1]}: {cause}{'' if numbers else f' {unknown[0][0]!r}'}. Set {self._option} to "
            f"{{{', '.join(entries)}}}{more}, with each ... one of entailment, neutral, contradiction or "
            "not_entailment, or null to drop those rows"
        )
