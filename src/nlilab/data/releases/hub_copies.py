"""The second source: rewrite a set from the Hugging Face hub in its release format, for the same readers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from nlilab.data.releases.descriptions import Release
from nlilab.records import Origin
from nlilab.storage import write_examples

Fields = dict[str, Any]
Rows = Iterable[Fields]
"""Rows of the hub's copy, with the label as its name."""
_TRUTH = {"True": True, "False": False}


def export(release: Release, destination: Path, cache_dir: Path) -> Origin:
    """Write the hub's copy to `destination`, and return where it came from."""
    from datasets import load_dataset  # slow to import, and rarely needed

    copy = release.hub
    assert copy is not None
    table = load_dataset(copy.repository, copy.subset, split=copy.split, cache_dir=str(cache_dir / "datasets"))
    rows: Rows = table
    if "label" in table.features:
        # The order of the labels differs between sets.
        names = {-1: "-", **dict(enumerate(table.features["label"].names))}
        rows = ({**row, "label": names[row["label"]]} for row in table)
    folder, _, _ = release.path.removeprefix("superglue/").partition("/")
    write_examples(destination, _CONVERTERS[folder](rows))
    return {"hub": copy.repository, "subset": copy.subset, "split": copy.split}


def _mnli(rows: Rows) -> Iterator[Fields]:
    for number, row in enumerate(rows):
        yield {
            "pairID": row.get("pairID", str(number)),  # the hub's SNLI has no ids, genres or parses
            "genre": row.get("genre", ""),
            "sentence1": row["premise"],
            "sentence1_parse": row.get("premise_parse", ""),
            "sentence2": row["hypothesis"],
            "gold_label": row["label"],
        }


def _anli(rows: Rows) -> Iterator[Fields]:
    for row in rows:
        yield {**row, "context": row["premise"], "label": row["label"][0]}


def _true_or_false(rows: Rows) -> Iterator[Fields]:
    for row in rows:
        yield {**row, "label": _TRUTH[row["label"]]}


def _copa(rows: Rows) -> Iterator[Fields]:
    for row in rows:
        yield {**row, "label": ["choice1", "choice2"].index(row["label"])}


def _wsc(rows: Rows) -> Iterator[Fields]:
    for row in _true_or_false(rows):
        target = {key: value for key, value in row.items() if key.startswith("span")}
        yield {**row, "target": target}


def _multirc(rows: Rows) -> Iterator[Fields]:
    """The hub has a row for each answer. This writes a line for each question, with its passage."""
    by_question = defaultdict(list)
    for row in rows:
        by_question[row["idx"]["paragraph"], row["idx"]["question"]].append(row)
    for (passage_id, question_id), answer_rows in by_question.items():
        answers = [
            {"text": row["answer"], "idx": row["idx"]["answer"], "label": int(_TRUTH[row["label"]])}
            for row in answer_rows
        ]
        first = answer_rows[0]
        question = {"question": first["question"], "idx": question_id, "answers": answers}
        yield {"idx": passage_id, "passage": {"text": first["paragraph"], "questions": [question]}}


def _record(rows: Rows) -> Iterator[Fields]:
    for row in rows:
        spans = row["entity_spans"]
        # The hub's ends are exclusive, and the release's inclusive.
        entities = [{"start": start, "end": end - 1} for start, end in zip(spans["start"], spans["end"], strict=True)]
        answers = [{"text": answer} for answer in row["answers"]]
        yield {
            "idx": row["idx"]["passage"],
            "passage": {"text": row["passage"], "entities": entities},
            "qas": [{"idx": row["idx"]["query"], "query": row["query"], "answers": answers}],
        }


_CONVERTERS: dict[str, Callable[[Rows], Rows]] = {
    "multinli_1.0": _mnli,
    "snli_1.0": _mnli,
    "anli_v1.0": _anli,
    "BoolQ": _true_or_false,
    "CB": iter,
    "COPA": _copa,
    "MultiRC": _multirc,
    "ReCoRD": _record,
    "RTE": iter,
    "WiC": _true_or_false,
    "WSC": _wsc,
}
