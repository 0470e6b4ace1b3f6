"""Caveats: sentences that travel with a number from the job that gave cause for them to the rendered table.

A caveat is stored as its kind, a colon, and its wording. Code looks only at the kind, so the wording is free to change.
"""

from collections.abc import Iterable
from enum import StrEnum


class Kind(StrEnum):
    """docs/results.md says what each means. The values are in stored results, so they never change."""

    SYNTHETIC = "Synthetic data"
    CAPPED = "capped"
    PARTIAL = "partial"
    ALTERED = "altered"
    COLLAPSED = "collapsed"
    IDENTICAL = "identical"
    EMPTY_GROUP = "empty group"
    LEFT_OUT = "left out"
    NO_TOTAL_EFFECT = "no total effect"
    FEW_INPUTS = "few inputs"
    LABEL_ORDER = "label order"
    UNCHECKED = "label order not checked"
    WEAK = "weak model"
    TOO_FEW = "too few"
    HELD_OUT = "held out"
    DROPPED = "dropped"
    DUPLICATES = "duplicates"
    OVERLAP = "overlap"
    PARSED = "parsed"
    ONE_RESTART = "one restart"
    CHOSEN_WORDS = "chosen words"
    ILLUSTRATION = "illustration"
    MODEL_WRITTEN = "model-written"
    NOT_AVAILABLE = "not available"
    CUT = "cut"
    STAND_IN = "not the release"
    TWO_CLASSES = "two classes"
    UNUSED_LABEL = "unused label"
    BY_ORDER = "matched by order"
    QUOTES = "quotation marks"
    SEEN = "ready model"
    VOTES = "unused votes"
    FILTERED = "filtered"
    CONTRADICTED = "unused probabilities"
    NO_ANSWER = "no answer"
    TRAINED_ON = "trained on"
    UNKNOWN_TRAINING = "unknown training rows"
    POOLED = "pooled files"
    OTHER_LABELS = "other labels"
    UNEQUAL_SIZES = "unequal sizes"
    UNLIKELY_ANSWERS = "unlikely answers"
    OWN_CODE = "own code"
    MIXED_MODELS = "mixed models"
    MAY_BE_WRONG = "may be wrong"

    def says(self, wording: str) -> str:
        return f"{self}: {wording}"

    def among(self, caveats: Iterable[str]) -> list[str]:
        return [caveat for caveat in caveats if kind_of(caveat) is self]


COLLAPSE_SHARE = 0.98
"""Of its predictions: a model that gives one label to so many has collapsed."""
_KINDS = {kind.value: kind for kind in Kind}
SYNTHETIC = Kind.SYNTHETIC.says("these numbers say nothing about the papers.")
UNLIKE_THE_RELEASE = (Kind.PARTIAL, Kind.ALTERED)
"""The kinds that say that a data file is not as it was published."""
DITTO = "as in the first row"
"""In a table that has a line for each row of a data set, where the caveats would be most of the file."""
_NONE = "none"
_SEPARATOR = " | "


def renamed(caveat: str, name: str, new_name: str) -> str:
    """It changes only if its wording opens with the model's name."""
    kind, _, wording = caveat.partition(": ")
    return f"{kind}: {new_name}{wording.removeprefix(name)}" if wording.startswith(name) else caveat


def kind_of(caveat: str) -> Kind | None:
    return _KINDS.get(caveat.partition(": ")[0])


def join(*groups: Iterable[str]) -> str:
    """The value of a table's `caveats` column: each caveat once, in order."""
    # A model's or a file's name could hold the separator.
    caveats = (caveat.replace(" |", "\N{NO-BREAK SPACE}|") for group in groups for caveat in group)
    return _SEPARATOR.join(dict.fromkeys(caveats)) or _NONE


def split(values: Iterable[str]) -> list[str]:
    """The distinct caveats in some values of a `caveats` column."""
    caveats = []
    for value in dict.fromkeys(values):
        if value not in (_NONE, DITTO):
            caveats += value.split(_SEPARATOR)
    return list(dict.fromkeys(caveats))


def unlike_the_release(caveats: Iterable[str]) -> list[str]:
    """The wordings of those that say that some data is partial or altered."""
    return [caveat.partition(": ")[2] for caveat in caveats if kind_of(caveat) in UNLIKE_THE_RELEASE]


def sentence(caveat: str) -> str:
    return caveat[0].upper() + caveat[1:]
