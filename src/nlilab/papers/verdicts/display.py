"""How verdicts are shown to a reader. Reasons repeat from row to row, so they become footnotes."""

from collections.abc import Iterable
from typing import NamedTuple

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import TASKS, title
from nlilab.papers.verdicts.paper_setting import SYNTHETIC_DATA
from nlilab.records import TidyRow
from nlilab.reporting.names import EVALUATIONS, METRICS, model_title, pairs_title
from nlilab.reporting.table import number

_MU = "\N{GREEK SMALL LETTER MU}"
_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
_COLUMNS = {
    "length_mean": f"Length {_MU}",
    "length_sd": f"Length {_SIGMA}",
    "unique_mean": f"Unique {_MU}",
    "unique_sd": f"Unique {_SIGMA}",
    "pmi": "PMI",
    "count": "Count",
    "total": "Total",
    "mean": f"Avg. {_MU}",
    "sd": f"Avg. {_SIGMA}",
    "accuracy": "Dev matched accuracy",
    "predicted_entailed": "Predicted entailed",
    "predicted_not_entailed": "Predicted not entailed",
    "switch_from_entailed": "Switch from entailed",
    "switch_from_not_entailed": "Switch from not entailed",
}
_GENERAL_NOTES = {
    SYNTHETIC_DATA: caveats.SYNTHETIC,
    Kind.CAPPED: Kind.CAPPED.says("some of the data or the training was left out. The .tsv says what."),
    Kind.PARTIAL: Kind.PARTIAL.says("some of the data or the tasks are incomplete. The .tsv says which."),
    "other settings": "the training settings are not the paper's. The .tsv says which.",
    "only ": "too few distinct premises or passages for an interval.",
}
"""From the start of a note to the one footnote that stands for all such notes."""
_DIGITS = {"points": 1, "ratio": 2}
HOW_CELLS_ARE_JUDGED = (
    "A number matches if its whole 95% interval lies within the tolerance of the paper's, and differs if none of it "
    "does. Without the paper's model, data and settings it is not comparable. Counts of a whole data set have no "
    "interval."
)


class PrintedPlace(NamedTuple):
    """Where a number stands in its printed table."""

    block: str
    row: str
    column: str


def place(cell: TidyRow) -> PrintedPlace:
    """A `cell`, here and below, is a row of `comparison`."""
    item = cell["item"]
    metric = cell["metric"]
    if cell["name"] == "negation_switches":
        return PrintedPlace("", model_title(cell["model"]), _COLUMNS[metric])
    if not cell["model"]:
        return PrintedPlace(title(cell["dataset"]), item, _COLUMNS[metric])
    dataset = f"{cell['dataset']}_two_class" if metric == "two_class_accuracy" else cell["dataset"]
    if cell["name"] != "transfer":
        column = EVALUATIONS[item]
    elif item in TASKS:
        column = f"{TASKS[item]} {METRICS[metric]}"
    else:
        column = _COLUMNS[metric]
    return PrintedPlace(cell["model"], title(dataset), column)


def interval(row: TidyRow, digits: int) -> str:
    """Empty for an exact number, and for one without an interval."""
    if row["low"] < row["high"]:
        return f"[{number(row['low'], digits)}, {number(row['high'], digits)}]"
    return ""


def ours(cell: TidyRow) -> str:
    """Our number, with one more digit where the printed ones can't show which side of the tolerance it is on."""
    digits = cell["digits"]
    last_place = 10**-digits
    if 0 < cell["tolerance"] < 2 * last_place:
        digits += 1
    return number(cell["ours"], digits)


def printed(cell: TidyRow) -> str:
    """The printed number, with the value that it stands for where the paper's arithmetic was wrong."""
    text = number(cell["printed"], cell["digits"])
    if cell["expected"] != cell["printed"]:
        text += f" ({number(cell['expected'], cell['digits'])})"
    return text


def _in_general(note: str) -> str:
    for start, general in _GENERAL_NOTES.items():
        if note.startswith(start):
            return general
    return note


def by_kind(notes: Iterable[str]) -> list[str]:
    """One footnote for each kind of note. An average over eight tasks would otherwise have twenty."""
    return list(dict.fromkeys(map(_in_general, notes)))


def footnotes(reasons: str) -> list[str]:
    return by_kind(f"{reason}." for reason in reasons.split("; "))


def subject(model: str, pairs: str) -> str:
    """What a claim was tested on. It is empty if no model was run."""
    parts = []
    if model:
        parts.append(model_title(model))
    if pairs:
        parts.append(pairs_title(pairs, capital=False))
    return ", ".join(parts)


def effect(test: TidyRow) -> str:
    """The effect in a row of `claims`, with its interval."""
    digits = _DIGITS.get(test["unit"], 3)
    return f"{number(test['effect'], digits)} {interval(test, digits)}".strip()
