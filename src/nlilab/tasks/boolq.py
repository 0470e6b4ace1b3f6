"""BoolQ: a yes-or-no question about a passage."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.rows import json_rows
from nlilab.records import Example
from nlilab.tasks.metrics import accuracy_only
from nlilab.tasks.task import Item, Segment, Task


def read(path: Path) -> Iterator[Example]:
    for row in json_rows(path):
        yield {
            "id": str(row.value("idx")),
            "passage": row.text("passage"),
            "question": row.text("question"),
            "label": row.label("label", {False: "no", True: "yes"}),
        }


def items(example: Example) -> list[Item]:
    return [Item([[Segment(example["passage"]), Segment(example["question"], whole=True)]], example["label"])]


TASK = Task(("no", "yes"), items, accuracy_only, read=read)
