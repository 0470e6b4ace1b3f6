"""The GLUE diagnostic."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.corpora.labels import BY_NAME
from nlilab.corpora.rows import tab_rows
from nlilab.storage import Record


def read(path: Path) -> Iterator[Record]:
    for number, row in enumerate(tab_rows(path, quoted=False)):
        yield {
            "id": str(number),
            "premise": row.text("Premise"),
            "hypothesis": row.text("Hypothesis"),
            "label": row.label("Label", BY_NAME),
            "genre": row.text("Domain"),
        }
