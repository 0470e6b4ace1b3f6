"""MNLI, with the parse of each premise."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.corpora.readers.sentence_pairs import sentence_pairs
from nlilab.corpora.rows import json_rows
from nlilab.storage import Record


def read(path: Path) -> Iterator[Record]:
    return sentence_pairs(json_rows(path), genre="genre", parse="sentence1_parse")
