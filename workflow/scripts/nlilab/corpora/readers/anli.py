"""ANLI."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.corpora.labels import LABELS
from nlilab.corpora.rows import json_rows
from nlilab.storage import Record


def read(path: Path) -> Iterator[Record]:
    by_initial = {label[0]: label for label in LABELS}
    for row in json_rows(path):
        yield {
            "id": row.text("uid"),
            "premise": row.text("context"),
            "hypothesis": row.text("hypothesis"),
            "label": row.label("label", by_initial),
            "genre": "",
        }
