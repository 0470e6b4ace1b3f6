"""The suspect rows as a workbook and as Label Studio tasks, for people to decide on, and their decisions read back."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from nlilab.data.label_studio import tasks_as_json
from nlilab.data.tables.json_rows import json_items
from nlilab.data.tables.reading import Reading, ending
from nlilab.data.tables.splits import same_text
from nlilab.data.tables.table_reader import lines_of
from nlilab.errors import InputError
from nlilab.reporting.table_files import workbook, write_rows

KEEP, DROP = "keep the label", "drop the row"
_LONGEST_CELL = 30_000
"""Characters. Excel cuts a text off soon after."""
_WIDTHS = {"id": 12, "premise": 55, "hypothesis": 45, "label": 14, "suggested": 14, "score": 7, "suspect": 8}
_WIDTHS |= {"votes": 18, "decision": 16, "note": 25, "key": 20}
_HOW = [
    "Each row of the sheet Review has a label that may be wrong. The suggestion is a guess, and is often wrong itself.",
    'The rows with "yes" under "suspect" come first. The others are only the next in the ranking.',
    f'Under "decision", choose the right label, "{KEEP}" or "{DROP}". An empty cell changes nothing.',
    'You can sort, delete rows and write notes. Leave the texts, "key" and "label" as they are.',
    "Then run: nlilab apply THIS_FILE YOUR_DATA_FILES --out corrected",
]


class Decision(NamedTuple):
    place: str
    key: str
    label: str
    """As the review shows it."""
    choice: str
    texts: dict[str, str]
    """The premise and the hypothesis, as far as the review shows them."""


def keys(rows: pd.DataFrame) -> pd.Series:
    """They follow from a row's texts and label, so a review outlasts a re-save or a new order of the data."""
    parts = zip(rows["premise"].map(same_text), rows["hypothesis"].map(same_text), rows["label"], strict=True)
    return pd.Series(
        ["k" + hashlib.sha256(json.dumps(one).encode()).hexdigest()[:16] for one in parts], rows.index, str
    )


def chosen_rows(suspects: pd.DataFrame, most: int) -> pd.DataFrame:
    """From one set's `suspect_labels`: those that are called suspect first, and each text and label once."""
    first = suspects.sort_values("suspect", ascending=False, kind="stable").head(10 * most)
    rows = first.assign(key=keys(first), decision="", note="", score=first["score"].round(3)).drop_duplicates("key")
    rows["suspect"] = rows["suspect"].map({True: "yes", False: "no"})
    unused = [column for column in ("premise", "votes") if rows[column].eq("").all()]
    return rows.head(most)[[column for column in _WIDTHS if column not in unused]]


def _write_sheet(path: Path, rows: pd.DataFrame, choices: Sequence[str]) -> None:
    with workbook(path) as book:
        sheet, how = book.add_worksheet("Review"), book.add_worksheet("How to")
        write_rows(
            sheet,
            rows if "premise" in rows else rows.rename(columns={"hypothesis": "text"}),
            book.add_format({"num_format": "@", "quote_prefix": True, "text_wrap": True, "valign": "top"}),
        )
        for number, column in enumerate(rows):
            sheet.set_column(number, number, _WIDTHS[column])
        sheet.autofilter(0, 0, len(rows), rows.shape[1] - 1)
        for number, line in enumerate([*_HOW, "", *choices]):
            how.write_string(number, 0, line)
        listed, column = (
            f"='How to'!$A${len(_HOW) + 2}:$A${len(_HOW) + 1 + len(choices)}",
            rows.columns.get_loc("decision"),
        )
        sheet.data_validation(1, column, len(rows), column, {"validate": "list", "source": listed})


def _labelling_config(fields: Iterable[str], choices: Sequence[str]) -> str:
    view = Element("View")
    for field in fields:
        SubElement(view, "Header", value=field.capitalize(), size="5")
        SubElement(view, "Text", name=field, value=f"${field}", valueType="text")
    SubElement(view, "Header", value="Which label is right?")
    box = SubElement(view, "Choices", name="decision", toName="hypothesis", choice="single", required="true")
    for choice in choices:
        SubElement(box, "Choice", value=choice)
    indent(view)
    return tostring(view, encoding="unicode") + "\n"


def write_review(folder: Path, suspects: pd.DataFrame, most: int) -> None:
    """The workbook, and the same rows as Label Studio's tasks with their labelling config."""
    rows, labels = chosen_rows(suspects, most), sorted({*suspects["label"], *suspects["suggested"]})
    fields = [field for field in ("premise", "hypothesis", "label", "suggested", "votes") if field in rows]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "review.xml").write_text(_labelling_config(fields, [*labels, DROP]), encoding="utf-8")
    tasks = rows[["key", "id", *fields]].to_dict("records")
    (folder / "review.json").write_text(tasks_as_json(tasks), encoding="utf-8")
    _write_sheet(folder / "review.xlsx", rows, [*labels, KEEP, DROP])


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip().removesuffix(".0" if isinstance(value, float) else "")


def _texts(fields: Mapping[str, Any]) -> dict[str, str]:
    return {role: text for role in ("premise", "hypothesis") if (text := _cell(fields.get(role)))}


def _from_table(path: Path) -> list[Decision]:
    columns = {"id": "key", "label": "label", "predicted": "decision"}
    decisions = []
    with lines_of(path, Reading("", tuple(columns), columns, keeps_others=True)) as lines:
        for line in lines:
            key, label, choice = (_cell(line.values[role]) for role in columns)
            shown = _texts({"hypothesis": line.others.get("text"), **line.values})
            decisions.append(Decision(line.place, key, label, choice, shown))
    return decisions


def _from_tasks(items: Iterable[tuple[str, Any]]) -> Iterator[Decision]:
    for place, task in items:
        # A task that nobody decided on still shows which label its row had.
        yield Decision(place, task["data"]["key"], task["data"]["label"], "", _texts(task["data"]))
        done = (one for one in task.get("annotations", ()) if not one.get("was_cancelled"))
        for result in (result for one in done for result in one["result"] if result["from_name"] == "decision"):
            for choice in result["value"]["choices"]:
                yield Decision(place, task["data"]["key"], task["data"]["label"], choice, _texts(task["data"]))


def read_decisions(path: Path) -> list[Decision]:
    """From the workbook, a table that was saved from it, or Label Studio's export. A row may have several."""
    if not path.is_file() or ending(path) not in (".xlsx", ".csv", ".tsv", ".json"):
        raise InputError(f"{path} is not a review. Give review.xlsx, or Label Studio's export as JSON, before the data")
    if ending(path) != ".json":
        try:
            return _from_table(path)
        except InputError as error:
            raise InputError(
                f"{str(error).partition('. Name it in')[0]}. A review has a key, a label and a decision"
            ) from None
    try:
        return list(_from_tasks(json_items(path.read_text(encoding="utf-8-sig"))))
    except (AttributeError, InputError, KeyError, TypeError, UnicodeError) as error:
        raise InputError(f"{path} is not Label Studio's JSON export of a review ({error!r})") from error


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
    if all(decision.key in present for decision in decisions):
        return
    texts = zip(rows["premise"].map(_letters), rows["hypothesis"].map(_letters), strict=True)
    label_of = dict(zip(texts, rows["label"], strict=True))
    matching = Counter(decision.label for decision in decisions if decision.key in present)
    differing = Counter[str]()
    for place, key, label, _, shown in decisions:
        read_as = label_of.get((_letters(shown.get("premise", "")), _letters(shown.get("hypothesis", ""))))
        if key in present or read_as is None or same_text(read_as) == same_text(label):
            continue
        differing[label] += 1
        if differing[label] > matching[label]:  # a few may have been corrected by hand since
            raise InputError(
                f"{name}, {place}: it has the label {label}, but the data gives that row {read_as}. Give the same "
                "labels option as for the audit, and the files as they were before any correction"
            )


def settled(name: str, decisions: Sequence[Decision], rows: pd.DataFrame) -> pd.DataFrame:
    """The `rows` that were decided on, each with its `decision`: a label, KEEP or DROP, or empty if people disagree."""
    rows = rows.assign(key=keys(rows))
    _check_labels(name, decisions, rows)
    by_key = rows.drop_duplicates("key").set_index("key")
    label_of = by_key["label"].to_dict()
    known = {"keep": KEEP, "drop": DROP} | {
        same_text(one): one for one in (*sorted(rows["label"].unique()), KEEP, DROP)
    }
    choices: dict[str, set[str]] = {}
    for decision in decisions:
        place, key, label, choice, _ = decision
        if key in label_of and same_text(label) != same_text(label_of[key]):
            raise InputError(
                f"{name}, {place}: its label was changed from {label_of[key]}. Write the new one under decision"
            )
        if not choice:
            continue
        if key not in label_of:
            raise InputError(
                f"{name}, {place}: no row of the data has its key, which stands for its text and label. Give all "
                "the files that were audited, with the same options, and as they were before any correction"
            )
        _check_texts(name, decision, by_key.loc[key])
        if not (chosen := known.get(same_text(choice))):
            raise InputError(
                f"{name}, {place}: the decision {choice!r} is none of {', '.join(dict.fromkeys(known.values()))}"
            )
        choices.setdefault(key, set()).add(KEEP if chosen == label_of[key] else chosen)
    if not choices:
        raise InputError(f"{name} holds no decisions yet")
    decided = rows[rows["key"].isin(choices)]
    return decided.assign(decision=[min(choices[key]) if len(choices[key]) == 1 else "" for key in decided["key"]])
