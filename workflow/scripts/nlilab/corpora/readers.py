"""Readers of the NLI releases. Each gives examples with an id, premise, hypothesis, label and genre."""

from collections.abc import Callable, Iterator
from pathlib import Path

from nlilab.corpora.rows import Row, json_rows, tab_rows
from nlilab.storage import Record

Reader = Callable[[Path], Iterator[Record]]
LABELS = ("entailment", "neutral", "contradiction")
_BY_NAME = {label: label for label in LABELS}
_BY_INITIAL = {label[0]: label for label in LABELS}
_NO_CONSENSUS = "-"


def _sentence_pairs(rows: Iterator[Row], **extra: str) -> Iterator[Record]:
    """The layout of SNLI, which MNLI and the sets made from them share. `extra` names more fields to keep."""
    for row in rows:
        if row.value("gold_label") != _NO_CONSENSUS:
            yield {
                "id": str(row.value("pairID")),
                "premise": row.text("sentence1"),
                "hypothesis": row.text("sentence2"),
                "label": row.label("gold_label", _BY_NAME),
                "genre": "",
                **{name: row.text(field) for name, field in extra.items()},
            }


def snli(path: Path) -> Iterator[Record]:
    return _sentence_pairs(json_rows(path))


def mnli(path: Path) -> Iterator[Record]:
    return _sentence_pairs(json_rows(path), genre="genre")


def mnli_with_parses(path: Path) -> Iterator[Record]:
    return _sentence_pairs(json_rows(path), genre="genre", parse="sentence1_parse")


def protocol(path: Path) -> Iterator[Record]:
    return _sentence_pairs(tab_rows(path, quoted=True), genre="genre")


def published_pairs(path: Path) -> Iterator[Record]:
    return _sentence_pairs(tab_rows(path, quoted=True), genre="genre", edited_premise="neg_sentence1")


def anli(path: Path) -> Iterator[Record]:
    for row in json_rows(path):
        yield {
            "id": row.text("uid"),
            "premise": row.text("context"),
            "hypothesis": row.text("hypothesis"),
            "label": row.label("label", _BY_INITIAL),
            "genre": "",
        }


def diagnostic(path: Path) -> Iterator[Record]:
    for number, row in enumerate(tab_rows(path, quoted=False)):
        yield {
            "id": str(number),
            "premise": row.text("Premise"),
            "hypothesis": row.text("Hypothesis"),
            "label": row.label("Label", _BY_NAME),
            "genre": row.text("Domain"),
        }
