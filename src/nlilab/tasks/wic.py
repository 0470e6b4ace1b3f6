"""WiC: whether a word has the same sense in two sentences."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from nlilab.data.releases.rows import json_rows
from nlilab.tasks.metrics import accuracy_only
from nlilab.tasks.task import Item, Segment, Task


class WiCExample(TypedDict):
    id: str
    sentences: list[str]
    spans: list[tuple[int, int]]
    """The characters of the word in each sentence."""
    label: str


def read(path: Path) -> Iterator[WiCExample]:
    for row in json_rows(path):
        sentences = [row.text(f"sentence{number}") for number in (1, 2)]
        # The word can occur twice, so only the offsets say which is meant. The ends are exclusive.
        spans = [(row.number(f"start{number}"), row.number(f"end{number}")) for number in (1, 2)]
        for text, (start, end) in zip(sentences, spans, strict=True):
            if not (0 <= start < end <= len(text) and text[start:end].strip()):
                raise row.error(f"characters {start} to {end} are not a word of {text!r}")
        label = row.label("label", {False: "different", True: "same"})
        yield {"id": str(row.value("idx")), "sentences": sentences, "spans": spans, "label": label}


def items(example: WiCExample) -> list[Item]:
    marked = zip(example["sentences"], example["spans"], strict=True)
    segments = [Segment(text, spans=((start, end),)) for text, (start, end) in marked]
    return [Item([segments], example["label"])]


TASK = Task(("different", "same"), items, accuracy_only, head="span_mean", read=read)
