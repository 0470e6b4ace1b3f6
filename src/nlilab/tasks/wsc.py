"""WSC: whether a pronoun refers to a noun phrase."""

import re
from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.rows import Row, json_rows
from nlilab.records import Example
from nlilab.tasks.metrics import accuracy_only
from nlilab.tasks.task import Item, Segment, Task


def _locate(text: str, target: Row, name: str) -> tuple[int, int]:
    """The characters of a span that the release gives as a text and the index of a whitespace word.

    That text can differ from the sentence in case, spacing and punctuation, and an index can be a word
    off. So this takes the occurrence of its words at the index, or else next to it.
    """
    index, wanted = target.number(f"{name}_index"), target.text(f"{name}_text")
    words = re.findall(r"\w+", wanted)
    matches = re.finditer(r"\b" + r"\W+".join(words) + r"\b", text, re.IGNORECASE) if words else ()
    by_distance = sorted((abs(len(text[: m.start() + 1].split()) - 1 - index), m.span()) for m in matches)
    if not by_distance or by_distance[0][0] > 1:
        raise target.error(f"{name}_text {wanted!r} is not at word {index} of the text")
    return by_distance[0][1]


def read(path: Path) -> Iterator[Example]:
    for row in json_rows(path):
        text = row.text("text")
        yield {
            "id": str(row.value("idx")),
            "text": text,
            "spans": [_locate(text, row.child("target"), name) for name in ("span1", "span2")],
            "label": row.label("label", {False: "different", True: "same"}),
        }


def items(example: Example) -> list[Item]:
    spans = tuple((start, end) for start, end in example["spans"])
    return [Item([[Segment(example["text"], spans=spans)]], example["label"])]


TASK = Task(("different", "same"), items, accuracy_only, head="span_attention", read=read)
