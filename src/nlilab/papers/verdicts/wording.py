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

_MU, _SIGMA = "\N{GREEK SMALL LETTER MU}", "\N{GREEK SMALL LETTER SIGMA}"
_COLUMNS = {
    **{"length_mean": f"Length {_MU}", "length_sd": f"Length {_SIGMA}"},
    **{"unique_mean": f"Unique {_MU}", "unique_sd": f"Unique {_SIGMA}"},
    **{"pmi": "PMI", "count": "Count", "total": "Total", "mean": f"Avg. {_MU}", "sd": f"Avg. {_SIGMA}"},
    **{"accuracy": "Dev matched accuracy", "predicted_entailed": "Predicted entailed"},
    **{"predicted_not_entailed": "Predicted not entailed", "switch_from_entailed": "Switch from entailed"},
    "switch_from_not_entailed": "Switch from not entailed",
}
_KINDS = {
    SYNTHETIC_DATA: caveats.SYNTHETIC,
    Kind.CAPPED: Kind.CAPPED.says("some of the data or the training was left out. The .tsv says what."),
    Kind.PARTIAL: Kind.PARTIAL.says("some of the data or the tasks are incomplete. The .tsv says which."),
    "other settings": "the training settings are not the paper's. The .tsv says which.",
    "only ": "too few distinct premises or passages for an interval.",
}
_DIGITS = {"points": 1, "ratio": 2}
HOW_CELLS_ARE_JUDGED = (
    "A number matches if its whole 95% interval lies within the tolerance of the paper's, and differs if none of it "
    "does. Without the paper's model, data and settings it is not comparable. Counts of a whole data set have no "
    "interval."
)


class Place(NamedTuple):
    """Of a number in its printed table."""

    block: str
    row: str
    column: str


def place(cell: TidyRow) -> Place:
    name, item, metric = cell["name"], cell["item"], cell["metric"]
    if name == "negation_switches":
        return Place("", model_title(cell["model"]), _COLUMNS[metric])
    if not cell["model"]:
        return Place(title(cell["dataset"]), item, _COLUMNS[metric])
    row = title(cell["dataset"] + "_two_class" * (metric == "two_class_accuracy"))
    if name != "transfer":
        return Place(cell["model"], row, EVALUATIONS[item])
    return Place(cell["model"], row, f"{TASKS[item]} {METRICS[metric]}" if item in TASKS else _COLUMNS[metric])


def interval(row: TidyRow, digits: int) -> str:
    """Empty for an exact number."""
    return f"[{number(row['low'], digits)}, {number(row['high'], digits)}]" if row["low"] < row["high"] else ""


def ours(cell: TidyRow) -> str:
    """With one more digit where the printed ones are too coarse to show which side of the tolerance it is on."""
    return number(cell["ours"], cell["digits"] + (0 < cell["tolerance"] < 2 * 10 ** -cell["digits"]))


def printed(cell: TidyRow) -> str:
    """With the value that it stands for, where the paper's arithmetic was wrong."""
    meant = f" ({number(cell['expected'], cell['digits'])})" * (cell["expected"] != cell["printed"])
    return number(cell["printed"], cell["digits"]) + meant


def by_kind(notes: Iterable[str]) -> list[str]:
    """An average over eight tasks would otherwise have twenty footnotes."""
    kinds = (next((short for start, short in _KINDS.items() if note.startswith(start)), note) for note in notes)
    return list(dict.fromkeys(kinds))


def footnotes(reasons: str) -> list[str]:
    return by_kind(f"{one}." for one in reasons.split("; "))


def subject(model: str, pairs: str) -> str:
    """What a claim was tested on."""
    return ", ".join(filter(None, [model_title(model), pairs and pairs_title(pairs, capital=False)]))


def effect(test: TidyRow) -> str:
    digits = _DIGITS.get(test["unit"], 3)
    return f"{number(test['effect'], digits)} {interval(test, digits)}".strip()
