"""The negated pairs of Ross et al."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.corpora.readers.sentence_pairs import sentence_pairs
from nlilab.corpora.rows import tab_rows
from nlilab.storage import Record


def read(path: Path) -> Iterator[Record]:
    return sentence_pairs(tab_rows(path, quoted=True), genre="genre", edited_premise="neg_sentence1")
