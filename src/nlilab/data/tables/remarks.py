"""Rows that a user should know of: repeated ones, those whose two texts are alike, and those in two splits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nlilab.caveats import Kind
from nlilab.data.tables.how_read import compared
from nlilab.data.tables.table_reader import Contents, Remark
from nlilab.examples import Example, TableExample
from nlilab.examples import same_text as same_text
from nlilab.storage import write_table
from nlilab.wording import counted


class _Texts(NamedTuple):
    """An example's, each as `same_text` gives it."""

    premise: str
    hypothesis: str
    edited_premise: str
    edited_hypothesis: str


def first_text(example: Example) -> str:
    """Its premise, or its single text, as `same_text` gives it. Examples that share it belong in one split."""
    return same_text(example["premise"] or example["hypothesis"])


def _texts(example: TableExample) -> _Texts:
    return _Texts(
        same_text(example.get("premise", "")),
        same_text(example.get("hypothesis", "")),
        same_text(example.get("edited_premise", "")),
        same_text(example.get("edited_hypothesis", "")),
    )


def duplicates(contents: Contents) -> list[Remark]:
    remarks = []
    first_labels: dict[_Texts, str] = {}
    for place, example in contents.placed():
        texts = _texts(example)
        if texts in first_labels:
            which = "the same" if first_labels[texts] == example["label"] else "another"
            remarks.append(Remark(contents.file, place, f"an earlier example's text and {which} label"))
        else:
            first_labels[texts] = example["label"]
    return remarks


def identical(contents: Contents) -> list[Remark]:
    """The minimal pairs that have no edit, or the other examples whose hypothesis is their premise."""
    first, second = compared(contents.taken)
    remarks = []
    for place, example in contents.placed():
        # The reader gives every kind of minimal pair an edited_premise.
        counterpart = example.get("hypothesis") if second == "hypothesis" else example.get("edited_premise")
        if example["premise"] == counterpart and example.get("edited_hypothesis") in (None, example["hypothesis"]):
            remarks.append(Remark(contents.file, place, f"the same {first} and {second}"))
    return remarks


def overlap(train: Contents, validation: Contents) -> list[Remark]:
    trained_texts = set(map(_texts, train.examples))
    trained_premises = {texts.premise or texts.hypothesis for texts in trained_texts}
    remarks = []
    for place, example in validation.placed():
        texts = _texts(example)
        if (texts.premise or texts.hypothesis) in trained_premises:
            shared = "text" if texts in trained_texts else "premise"
            remarks.append(Remark(validation.file, place, f"a training example's {shared}"))
    return remarks


def summary(subject: str, kind: Kind, remarks: Sequence[Remark]) -> list[str]:
    """A caveat, if there are any remarks. It names no file or row, as those change with a re-save."""
    if not remarks:
        return []
    counts = Counter(remark.finding for remark in remarks)
    parts = [f"{counted(count, 'row')} with {finding}" for finding, count in sorted(counts.items())]
    kept = "" if kind is Kind.DROPPED else ", kept as they are"
    return [kind.says(f"{subject} has {' and '.join(parts)}{kept}.")]


def save_remarks(path: Path, remarks: Iterable[Remark]) -> None:
    write_table(path, pd.DataFrame(map(asdict, remarks), columns=["file", "place", "finding"]))
