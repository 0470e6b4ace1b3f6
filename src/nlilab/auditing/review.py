"""The suspect rows as a workbook and as Label Studio tasks, for people to decide on. `decisions` reads those back."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from nlilab.data.label_studio import tasks_as_json
from nlilab.data.tables.remarks import same_text
from nlilab.reporting.table_files import workbook, write_rows

KEEP = "keep the label"
DROP = "drop the row"
_WIDTHS = {
    "id": 12,
    "premise": 55,
    "hypothesis": 45,
    "label": 14,
    "suggested": 14,
    "score": 7,
    "suspect": 8,
    "votes": 18,
    "decision": 16,
    "note": 25,
    "key": 20,
}
"""Of the sheet's columns, in their order."""
_SHOWN_IN_TASKS = ("premise", "hypothesis", "label", "suggested", "votes")
_INSTRUCTIONS = [
    "Each row of the sheet Review has a label that may be wrong. The suggestion is a guess, and is often wrong itself.",
    'The rows with "yes" under "suspect" come first. The others are only the next in the ranking.',
    f'Under "decision", choose the right label, "{KEEP}" or "{DROP}". An empty cell changes nothing.',
    'You can sort, delete rows and write notes. Leave the texts, "key" and "label" as they are.',
    "Then run: nlilab apply THIS_FILE YOUR_DATA_FILES --out corrected",
]


def _key(premise: str, hypothesis: str, label: str) -> str:
    spelled = json.dumps([same_text(premise), same_text(hypothesis), label])
    return "k" + hashlib.sha256(spelled.encode()).hexdigest()[:16]


def keys(rows: pd.DataFrame) -> pd.Series:
    """A row's key follows from its texts and label, so a review outlasts a re-save or a new order of the data."""
    return pd.Series(list(map(_key, rows["premise"], rows["hypothesis"], rows["label"])), rows.index, str)


def chosen_rows(suspects: pd.DataFrame, most: int) -> pd.DataFrame:
    """From one set's `suspect_labels`: those that are called suspect first, and each text and label once."""
    first = suspects.sort_values("suspect", ascending=False, kind="stable").head(10 * most)
    rows = first.assign(key=keys(first), decision="", note="", score=first["score"].round(3)).drop_duplicates("key")
    rows["suspect"] = rows["suspect"].map({True: "yes", False: "no"})
    unused = [column for column in ("premise", "votes") if rows[column].eq("").all()]
    return rows.head(most)[[column for column in _WIDTHS if column not in unused]]


def _write_workbook(path: Path, rows: pd.DataFrame, choices: Sequence[str]) -> None:
    shown = rows if "premise" in rows else rows.rename(columns={"hypothesis": "text"})
    with workbook(path) as book:
        review = book.add_worksheet("Review")
        how_to = book.add_worksheet("How to")
        as_text = book.add_format({"num_format": "@", "quote_prefix": True, "text_wrap": True, "valign": "top"})
        write_rows(review, shown, as_text)
        for number, column in enumerate(rows):
            review.set_column(number, number, _WIDTHS[column])
        review.autofilter(0, 0, len(rows), rows.shape[1] - 1)

        # The choices lie under the instructions, where the decisions' drop-down lists find them.
        lines = [*_INSTRUCTIONS, "", *choices]
        for number, line in enumerate(lines):
            how_to.write_string(number, 0, line)
        cells_of_choices = f"='How to'!$A${len(lines) - len(choices) + 1}:$A${len(lines)}"
        decision = rows.columns.get_loc("decision")
        review.data_validation(1, decision, len(rows), decision, {"validate": "list", "source": cells_of_choices})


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
    """Write the workbook, and the same rows as Label Studio's tasks with their labelling config."""
    rows = chosen_rows(suspects, most)
    labels = sorted({*suspects["label"], *suspects["suggested"]})
    fields = [field for field in _SHOWN_IN_TASKS if field in rows]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "review.xml").write_text(_labelling_config(fields, [*labels, DROP]), encoding="utf-8")
    tasks = rows[["key", "id", *fields]].to_dict("records")
    (folder / "review.json").write_text(tasks_as_json(tasks), encoding="utf-8")
    _write_workbook(folder / "review.xlsx", rows, [*labels, KEEP, DROP])
