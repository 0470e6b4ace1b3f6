"""BoolQ: a yes-or-no question about a passage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from nlilab.data.releases.rows import json_rows
from nlilab.tasks.metrics import accuracy, accuracy_only, gold_and_predicted, mean_f1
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


def _mean_of_accuracy_and_f1(examples: Sequence[BoolQExample], decisions: Sequence[list[str]]) -> float:
    gold, predicted = gold_and_predicted(examples, decisions)
    return (accuracy(gold, predicted) + mean_f1(gold, predicted, ["yes"])) / 2


TASK = Task(("no", "yes"), items, accuracy_only, read=read)
JIANT_TASK = replace(TASK, chosen_by=_mean_of_accuracy_and_f1)
