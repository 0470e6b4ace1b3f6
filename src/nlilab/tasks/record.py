"""ReCoRD: which entity of a passage fills the gap in a query. An example is one query."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np

from nlilab.data.releases.rows import json_rows
from nlilab.tasks.task import Item, Segment, Task

GAP = "@placeholder"
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class RecordExample(TypedDict):
    id: str
    passage: str
    query: str
    entities: list[str]
    """The candidates for the gap."""
    answers: list[str]


def read(path: Path) -> Iterator[RecordExample]:
    for row in json_rows(path):
        passage = row.child("passage")
        text = passage.text("text")
        # The release's ends are inclusive.
        spans = sorted((entity.number("start"), entity.number("end") + 1) for entity in passage.children("entities"))
        if not spans or not all(0 <= start < end <= len(text) for start, end in spans):
            raise row.error("the passage has no entities, or one that lies outside it")
        for query in row.children("qas"):
            answers = [answer.text("text") for answer in query.children("answers")]
            if GAP not in query.text("query") or not answers:
                raise row.error(f"query {query.value('idx')} needs a {GAP} and an answer")
            yield {
                "id": f"{row.value('idx')}-{query.value('idx')}",
                "passage": text,
                "query": query.text("query"),
                "entities": list(dict.fromkeys(text[start:end] for start, end in spans)),
                "answers": list(dict.fromkeys(answers)),
            }


def _words(text: str) -> list[str]:
    """The official normalisation: lower case, with no punctuation or articles."""
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def items(example: RecordExample) -> list[Item]:
    """One item for each entity: the query with that entity in its gap."""
    passage = Segment(example["passage"])
    answers = [_words(answer) for answer in example["answers"]]
    candidates = []
    for entity in example["entities"]:
        filled_query = Segment(example["query"].replace(GAP, entity), whole=True)
        label = "right" if _words(entity) in answers else "wrong"
        candidates.append(Item([[passage, filled_query]], label))
    return candidates


def decide(logits: np.ndarray, labels: Sequence[str]) -> list[int]:
    """The position of the most probable entity. Log-odds rank as probabilities do, and don't saturate."""
    log_odds = logits[:, labels.index("right")] - logits[:, labels.index("wrong")]
    return [int(log_odds.argmax())]


def _f1(predicted: list[str], gold: list[str]) -> float:
    shared = (Counter(predicted) & Counter(gold)).total()
    return 2 * shared / (len(predicted) + len(gold)) if shared else 0.0


def metrics(examples: Sequence[RecordExample], decisions: Sequence[list[int]]) -> dict[str, float]:
    f1 = []
    exact = []
    for example, (position,) in zip(examples, decisions, strict=True):
        predicted = _words(example["entities"][position])
        answers = [_words(answer) for answer in example["answers"]]
        f1.append(max(_f1(predicted, answer) for answer in answers))
        exact.append(predicted in answers)
    return {"f1": float(np.mean(f1)), "exact_match": float(np.mean(exact))}


TASK = Task(("wrong", "right"), items, metrics, read=read, decide=decide)
