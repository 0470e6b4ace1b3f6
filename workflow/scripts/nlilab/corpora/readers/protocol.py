"""The five protocol sets of Bowman et al."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.corpora.readers.sentence_pairs import sentence_pairs
from nlilab.corpora.rows import tab_rows
from nlilab.storage import Record


def read(path: Path) -> Iterator[Record]:
    return sentence_pairs(tab_rows(path, quoted=True), genre="genre")
