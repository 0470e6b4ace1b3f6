"""COPA: which of two sentences is the cause, or the result, of a premise."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from nlilab.data.releases.rows import json_rows
from nlilab.tasks.metrics import accuracy_only
from nlilab.tasks.task import Item, Segment, Task

LABELS = ("choice1", "choice2")
_QUESTIONS = {"cause": "What caused this?", "effect": "What was the result?"}
_JIANT_QUESTIONS = {
    _QUESTIONS["cause"]: "What was the cause of this?",
    _QUESTIONS["effect"]: "What happened as a result?",
}


class CopaExample(TypedDict):
    id: str
    premise: str
    question: str
    choices: list[str]
    label: str


def read(path: Path) -> Iterator[CopaExample]:
    for row in json_rows(path):
        yield {
            "id": str(row.value("idx")),
            "premise": row.text("premise"),
            "question": row.label("question", _QUESTIONS),
            "choices": [row.text(key) for key in LABELS],
            "label": row.label("label", dict(enumerate(LABELS))),
        }


def items(example: CopaExample) -> list[Item]:
    endings = [Segment(f"{example['question']} {choice}", whole=True) for choice in example["choices"]]
    return [Item([[Segment(example["premise"]), ending] for ending in endings], example["label"])]


def _items_in_jiants_words(example: CopaExample) -> list[Item]:
    return items({**example, "question": _JIANT_QUESTIONS[example["question"]]})


TASK = Task(LABELS, items, accuracy_only, head="choice", read=read)
JIANT_TASK = replace(TASK, items=_items_in_jiants_words)
