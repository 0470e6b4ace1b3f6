"""The release format and the inputs that RTE and CB share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nlilab.data.releases.rows import json_rows
from nlilab.examples import Example
from nlilab.tasks.task import Item, Segment


def read(path: Path, labels: Sequence[str]) -> Iterator[Example]:
    for row in json_rows(path):
        yield {
            "id": str(row.value("idx")),
            "premise": row.text("premise"),
            "hypothesis": row.text("hypothesis"),
            "label": row.label("label", {label: label for label in labels}),
        }


def items(example: Example) -> list[Item]:
    return [Item([[Segment(example["premise"]), Segment(example["hypothesis"], whole=True)]], example["label"])]
