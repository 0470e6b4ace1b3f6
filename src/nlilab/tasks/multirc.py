"""MultiRC: which answers to a question about a passage are true. An example is one question."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypedDict

from nlilab.data.releases.rows import json_rows
from nlilab.tasks.metrics import accuracy, mean_f1
from nlilab.tasks.task import Item, Segment, Task

LABELS = ("wrong", "right")


class MultiRCExample(TypedDict):
    id: str
    passage: str
    question: str
    answers: list[str]
    labels: list[str]
    """One for each answer."""


def read(path: Path) -> Iterator[MultiRCExample]:
    for row in json_rows(path):
        passage = row.child("passage")
        for question in passage.children("questions"):
            answers = question.children("answers")
            if not answers:
                raise row.error(f"question {question.value('idx')} has no answers")
            yield {
                "id": f"{row.value('idx')}-{question.value('idx')}",
                "passage": passage.text("text"),
                "question": question.text("question"),
                "answers": [answer.text("text") for answer in answers],
                "labels": [answer.label("label", dict(enumerate(LABELS))) for answer in answers],
            }


def items(example: MultiRCExample) -> list[Item]:
    passage = Segment(example["passage"])
    return [
        Item([[passage, Segment(f"{example['question']} {answer}", whole=True)]], label)
        for answer, label in zip(example["answers"], example["labels"], strict=True)
    ]


def metrics(examples: Sequence[MultiRCExample], decisions: Sequence[list[str]]) -> dict[str, float]:
    gold = [example["labels"] for example in examples]
    f1_over_all_answers = mean_f1(list(chain(*gold)), list(chain(*decisions)), ["right"])
    return {"f1a": f1_over_all_answers, "exact_match": accuracy(gold, decisions)}


TASK = Task(LABELS, items, metrics, read=read)
