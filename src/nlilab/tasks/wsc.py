"""WSC: whether a pronoun refers to a noun phrase."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from nlilab.data.releases.rows import Row, json_rows
from nlilab.tasks.metrics import accuracy_only
from nlilab.tasks.task import Item, Segment, Task


class WscExample(TypedDict):
    id: str
    text: str
    spans: list[tuple[int, int]]
    """The characters of the noun phrase, and of the pronoun."""
    label: str


def _locate(text: str, target: Row, name: str) -> tuple[int, int]:
    """The characters of a span that the release gives as a text and the index of a whitespace word.

    That text can differ from the sentence in case, spacing and punctuation, and an index can be a word
    off. So this takes the occurrence of its words at the index, or else next to it.
    """
    index = target.number(f"{name}_index")
    wanted = target.text(f"{name}_text")

    def words_away(match: re.Match[str]) -> int:
        word_index = len(text[: match.start() + 1].split()) - 1
        return abs(word_index - index)

    words = re.findall(r"\w+", wanted)
    pattern = r"\b" + r"\W+".join(words) + r"\b"
    matches = re.finditer(pattern, text, re.IGNORECASE) if words else ()
    nearest = min(matches, key=words_away, default=None)
    if nearest is None or words_away(nearest) > 1:
        raise target.error(f"{name}_text {wanted!r} is not at word {index} of the text")
    return nearest.span()


def read(path: Path) -> Iterator[WscExample]:
    for row in json_rows(path):
        text = row.text("text")
        yield {
            "id": str(row.value("idx")),
            "text": text,
            "spans": [_locate(text, row.child("target"), name) for name in ("span1", "span2")],
            "label": row.label("label", {False: "different", True: "same"}),
        }


def items(example: WscExample) -> list[Item]:
    spans = tuple((start, end) for start, end in example["spans"])
    return [Item([[Segment(example["text"], spans=spans)]], example["label"])]


TASK = Task(("different", "same"), items, accuracy_only, head="span_attention", read=read)
