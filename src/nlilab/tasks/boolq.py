"""BoolQ: a yes-or-no question about a passage."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from nlilab.data.releases.rows import json_rows
from nlilab.tasks.metrics import accuracy_only
from nlilab.tasks.task import Item, Segment, Task


class BoolQExample(TypedDict):
    id: str
    passage: str
    question: str
    label: str


def read(path: Path) -> Iterator[BoolQExample]:
    for row in json_rows(path):
        yield {
            "id": str(row.value("idx")),
            "passage": row.text("passage"),
            "question": row.text("question"),
            "label": row.label("label", {False: "no", True: "yes"}),
        }


def items(example: BoolQExample) -> list[Item]:
    return [Item([[Segment(example["passage"]), Segment(example["question"], whole=True)]], example["label"])]


TASK = Task(("no", "yes"), items, accuracy_only, read=read)
