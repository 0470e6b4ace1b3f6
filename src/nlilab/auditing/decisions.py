"""Read the decisions that people made in a review, and find the rows that they are about."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from nlilab.auditing.review import DROP, KEEP, keys
from nlilab.data.tables.columns import MissingColumn
from nlilab.data.tables.json_rows import json_items
from nlilab.data.tables.reading import Reading, ending
from nlilab.data.tables.remarks import same_text
from nlilab.data.tables.table_reader import lines_of
from nlilab.errors import InputError

DISPUTED = ""
"""The decision on a row on which people disagree."""
_LONGEST_CELL = 30_000
"""Characters. Excel cuts a text off soon after."""
_COLUMNS = {"id": "key", "label": "label", "predicted": "decision"}
"""A review is read as a table of predictions is. These are its names for that table's columns."""


class Decision(NamedTuple):
    place: str
    key: str
    label: str
    """As the review shows it."""
    choice: str
    """Empty if nobody has decided. Such a row still shows which label it had."""
    texts: dict[str, str]
    """The premise and the hypothesis, as far as the review shows them."""


def _as_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):  # a spreadsheet has made a number of it
        return str(cell).removesuffix(".0")
    return str(cell).strip()


def _texts(fields: Mapping[str, object]) -> dict[str, str]:
    texts = {role: _as_text(fields.get(role)) for role in ("premise", "hypothesis")}
    return {role: text for role, text in texts.items() if text}


def _from_table(path: Path) -> list[Decision]:
    decisions = []
    with lines_of(path, Reading("", tuple(_COLUMNS), _COLUMNS, keeps_others=True)) as lines:
        for line in lines:
            key, label, choice = (_as_text(line.values[role]) for role in _COLUMNS)
            shown = _texts({"hypothesis": line.others.get("text"), **line.values})
            decisions.append(Decision(line.place, key, label, choice, shown))
    return decisions


def _choices_in(task: Mapping[str, Any]) -> Iterator[str]:
    for annotation in task.get("annotations", ()):
        if annotation.get("was_cancelled"):
            continue
        for result in annotation["result"]:
            if result["from_name"] == "decision":
                yield from result["value"]["choices"]


def _from_export(path: Path) -> list[Decision]:
    decisions = []
    for place, task in json_items(path.read_text(encoding="utf-8-sig")):
        shown = task["data"]
        undecided = Decision(place, shown["key"], shown["label"], "", _texts(shown))
        decisions.append(undecided)
        decisions += [undecided._replace(choice=choice) for choice in _choices_in(task)]
    return decisions


def read_decisions(path: Path) -> list[Decision]:
    """From the workbook, a table that was saved from it, or Label Studio's export. A row may have several."""
    if not path.is_file() or ending(path) not in (".xlsx", ".csv", ".tsv", ".json"):
        raise InputError(f"{path} is not a review. Give review.xlsx, or Label Studio's export as JSON, before the data")
    if ending(path) == ".json":
        try:
            return _from_export(path)
        except (AttributeError, InputError, KeyError, TypeError, UnicodeError) as error:
            raise InputError(f"{path} is not Label Studio's JSON export of a review ({error!r})") from error
    try:
        return _from_table(path)
    except InputError as error:
        # The reader's advice on a missing column is to name it in an option, which a review doesn't have.
        problem = f"{path} lacks a column" if isinstance(error.__cause__, MissingColumn) else error
        raise InputError(f"{problem}. A review has a key, a label and a decision") from None


def _letters(text: str) -> str:
    """What a spreadsheet leaves of a text when it saves it again."""
    return re.sub(r"\W+", "", unicodedata.normalize("NFC", text[:_LONGEST_CELL]).casefold())


def _check_texts(name: str, decision: Decision, row: pd.Series) -> None:
    """A person decides on the text that they see, which must be the text of the row that the decision changes."""
    for role, shown in decision.texts.items():
        if _letters(shown) != _letters(row[role]):
            raise InputError(
                f"{name}, {decision.place}: it shows {shown!r:.60}, but its key is that of {row[role]!r:.60}. If some "
                "columns were sorted without the others, undo that. If the text was edited, correct it in the data "
                "afterwards, and empty that cell here"
            )


def _check_labels(name: str, decisions: Sequence[Decision], rows: pd.DataFrame) -> None:
    """If the data's labels are read otherwise than for the audit, a decision would be written as another class.

    The rows that were decided on may all have a label that both readings share, so the others have to tell.
    """
    present = set(rows["key"])
    unmatched = [decision for decision in decisions if decision.key not in present]
    if not unmatched:
        return
    texts = zip(rows["premise"].map(_letters), rows["hypothesis"].map(_letters), strict=True)
    label_of_texts = dict(zip(texts, rows["label"], strict=True))
    matching = Counter(decision.label for decision in decisions if decision.key in present)
    differing: Counter[str] = Counter()
    for decision in unmatched:
        premise = _letters(decision.texts.get("premise", ""))
        hypothesis = _letters(decision.texts.get("hypothesis", ""))
        read_as = label_of_texts.get((premise, hypothesis))
        if read_as is None or same_text(read_as) == same_text(decision.label):
            continue
        differing[decision.label] += 1
        if differing[decision.label] > matching[decision.label]:  # a few may have been corrected by hand since
            raise InputError(
                f"{name}, {decision.place}: it has the label {decision.label}, but the data gives that row {read_as}. "
                "Give the same labels option as for the audit, and the files as they were before any correction"
            )


def _choices_by_key(name: str, decisions: Sequence[Decision], rows: pd.DataFrame) -> dict[str, set[str]]:
    """What people chose for each row that anyone decided on: labels, KEEP or DROP."""
    by_key = rows.drop_duplicates("key").set_index("key")
    label_of = by_key["label"].to_dict()
    allowed = {"keep": KEEP, "drop": DROP}
    allowed |= {same_text(choice): choice for choice in (*sorted(rows["label"].unique()), KEEP, DROP)}
    choices = defaultdict(set)
    for decision in decisions:
        place = f"{name}, {decision.place}"
        label = label_of.get(decision.key)
        if label is not None and same_text(decision.label) != same_text(label):
            raise InputError(f"{place}: its label was changed from {label}. Write the new one under decision")
        if not decision.choice:
            continue
        if label is None:
            raise InputError(
                f"{place}: no row of the data has its key, which stands for its text and label. Give all "
                "the files that were audited, with the same options, and as they were before any correction"
            )
        _check_texts(name, decision, by_key.loc[decision.key])
        choice = allowed.get(same_text(decision.choice))
        if choice is None:
            listed = ", ".join(dict.fromkeys(allowed.values()))
            raise InputError(f"{place}: the decision {decision.choice!r} is none of {listed}")
        choices[decision.key].add(KEEP if choice == label else choice)
    return choices


def settled(name: str, decisions: Sequence[Decision], rows: pd.DataFrame) -> pd.DataFrame:
    """The `rows` that were decided on, each with its `decision`: a label, KEEP, DROP or DISPUTED."""
    rows = rows.assign(key=keys(rows))
    _check_labels(name, decisions, rows)
    choices = _choices_by_key(name, decisions, rows)
    if not choices:
        raise InputError(f"{name} holds no decisions yet")
    agreed = {key: chosen.pop() for key, chosen in choices.items() if len(chosen) == 1}
    decided = rows[rows["key"].isin(choices)]
    return decided.assign(decision=[agreed.get(key, DISPUTED) for key in decided["key"]])
