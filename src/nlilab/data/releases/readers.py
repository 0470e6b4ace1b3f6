"""The readers of the NLI releases. A `Split` names one of these functions for each of its files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from nlilab.data.releases.descriptions import LABELS
from nlilab.data.releases.rows import Row, json_rows, tab_rows
from nlilab.examples import Example, MinimalPair

THREE_CLASSES = {label: label for label in LABELS}
"""For a file that writes the labels as we do."""
_NO_CONSENSUS = "-"


def _with_consensus(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if row.value("gold_label") != _NO_CONSENSUS)


def _sentence_pair(row: Row, labels: Mapping[str, str] = THREE_CLASSES, *, has_genre: bool = True) -> Example:
    """The layout of SNLI, which MNLI and the sets made from them share."""
    return {
        "id": str(row.value("pairID")),
        "premise": row.text("sentence1"),
        "hypothesis": row.text("sentence2"),
        "label": row.label("gold_label", labels),
        "genre": row.text("genre") if has_genre else "",
    }


def snli(path: Path) -> Iterator[Example]:
    for row in _with_consensus(json_rows(path)):
        yield _sentence_pair(row, has_genre=False)


def mnli(path: Path) -> Iterator[Example]:
    for row in _with_consensus(json_rows(path)):
        yield _sentence_pair(row)


def mnli_with_parses(path: Path) -> Iterator[Example]:
    for row in _with_consensus(json_rows(path)):
        yield {**_sentence_pair(row), "parse": row.text("sentence1_parse")}


def protocol(path: Path) -> Iterator[Example]:
    for row in _with_consensus(tab_rows(path, quoted=True)):
        yield _sentence_pair(row)


def contrast(path: Path) -> Iterator[Example]:
    for row in _with_consensus(tab_rows(path, quoted=True)):
        yield _sentence_pair(row, {"entailment": "entailment", "contradiction": "contradiction"})


def published_pairs(path: Path) -> Iterator[MinimalPair]:
    for row in _with_consensus(tab_rows(path, quoted=True)):
        yield {**_sentence_pair(row), "edited_premise": row.text("neg_sentence1")}


def anli(path: Path) -> Iterator[Example]:
    by_initial = {label[0]: label for label in LABELS}
    for row in json_rows(path):
        yield {
            "id": row.text("uid"),
            "premise": row.text("context"),
            "hypothesis": row.text("hypothesis"),
            "label": row.label("label", by_initial),
            "genre": "",
        }


def diagnostic(path: Path) -> Iterator[Example]:
    for number, row in enumerate(tab_rows(path, quoted=False)):
        yield {
            "id": str(number),
            "premise": row.text("Premise"),
            "hypothesis": row.text("Hypothesis"),
            "label": row.label("Label", THREE_CLASSES),
            "genre": row.text("Domain"),
        }
