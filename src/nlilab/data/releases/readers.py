"""The readers of the NLI releases. A `Split` names one of these functions for each of its files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nlilab.data.releases.descriptions import LABELS
from nlilab.data.releases.rows import Row, json_rows, tab_rows
from nlilab.records import Example

_NO_CONSENSUS = "-"


def _sentence_pairs(rows: Iterator[Row], labels: Sequence[str] = LABELS, **extra: str) -> Iterator[Example]:
    """The layout of SNLI, which MNLI and the sets made from them share. `extra` names more fields to keep."""
    names = {label: label for label in labels}
    for row in rows:
        if row.value("gold_label") != _NO_CONSENSUS:
            yield {
                "id": str(row.value("pairID")),
                "premise": row.text("sentence1"),
                "hypothesis": row.text("sentence2"),
                "label": row.label("gold_label", names),
                "genre": "",
                **{name: row.text(field) for name, field in extra.items()},
            }


def snli(path: Path) -> Iterator[Example]:
    return _sentence_pairs(json_rows(path))


def mnli(path: Path) -> Iterator[Example]:
    return _sentence_pairs(json_rows(path), genre="genre")


def mnli_with_parses(path: Path) -> Iterator[Example]:
    return _sentence_pairs(json_rows(path), genre="genre", parse="sentence1_parse")


def protocol(path: Path) -> Iterator[Example]:
    return _sentence_pairs(tab_rows(path, quoted=True), genre="genre")


def contrast(path: Path) -> Iterator[Example]:
    return _sentence_pairs(tab_rows(path, quoted=True), ("entailment", "contradiction"), genre="genre")


def published_pairs(path: Path) -> Iterator[Example]:
    return _sentence_pairs(tab_rows(path, quoted=True), genre="genre", edited_premise="neg_sentence1")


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
            "label": row.label("Label", {label: label for label in LABELS}),
            "genre": row.text("Domain"),
        }
