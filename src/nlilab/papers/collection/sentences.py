"""Split paragraphs into sentences with spaCy, note what the similarity search needs, and keep what can be a premise."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nlilab.errors import InputError
from nlilab.papers.collection.corpus import ENDING
from nlilab.records import Example

_START = re.compile(r"[\"'“‘(\[$£€]*(\w)")  # noqa: RUF001


def load_pipeline(name: str) -> Any:
    try:
        import spacy  # only its own environment has it

        return spacy.load(name, exclude=["lemmatizer"])
    except (ImportError, OSError) as error:
        raise InputError(
            f"prompts need spaCy and its pipeline {name}. Add --sdm conda, or install them here: "
            f"pip install spacy faiss-cpu sentence-transformers && python -m spacy download {name}"
        ) from error


def identity(text: str) -> str:
    """The same for texts that differ only in letter case, spacing or punctuation."""
    return hashlib.sha256(" ".join(re.findall(r"\w+", text.casefold())).encode()).hexdigest()[:16]


def _subjects(sentence: Any) -> list[str]:
    """Of the main clause: each noun with the words before it, less articles and punctuation."""
    heads = [token for token in sentence if token.dep_.startswith("nsubj") and token.head.head == token.head]
    phrases = ([t.lower_ for t in h.doc[h.left_edge.i : h.i + 1] if t.dep_ != "det" and not t.is_punct] for h in heads)
    return sorted({" ".join(phrase) for phrase in phrases if phrase})


@dataclass
class Sieve:
    min_words: int
    max_words: dict[str, int]
    """By unit."""
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By unit and outcome."""
    _seen: set[tuple[str, str]] = field(default_factory=set)

    def _outcome(self, unit: str, text: str, sentences: int) -> str:
        start, words = _START.match(text), len(text.split())
        faults = {
            "not whole sentences": not (start and not start[1].islower() and ENDING.search(text)),
            "only one sentence": unit == "paragraph" and sentences < 2,
            "too short": words < self.min_words,
            "too long": words > self.max_words[unit],
            "duplicate": (unit, identity(text)) in self._seen,
        }
        return next((fault for fault, applies in faults.items() if applies), "kept")

    def _passes(self, unit: str, text: str, sentences: int = 1) -> bool:
        self.counts[unit, outcome := self._outcome(unit, text, sentences)] += 1
        if outcome == "kept":
            self._seen.add((unit, identity(text)))
        return outcome == "kept"

    def premises(self, paragraphs: Iterable[Example], pipeline: Any) -> Iterator[Example]:
        """Paragraphs and sentences, told apart by their `unit`."""
        texts = ((paragraph["text"], paragraph["source"]) for paragraph in paragraphs)
        for parsed, source in pipeline.pipe(texts, as_tuples=True, batch_size=64):
            sentences = list(parsed.sents)
            if self._passes("paragraph", parsed.text, len(sentences)):
                yield {"unit": "paragraph", "id": identity(parsed.text), "text": parsed.text, "source": source}
            for sentence in (one for one in sentences if self._passes("sentence", one.text)):
                yield {
                    **{"unit": "sentence", "id": identity(sentence.text), "text": sentence.text, "source": source},
                    "subjects": _subjects(sentence),
                    "tokens": [token.lower_ for token in sentence if not token.is_punct],
                    "entities": [entity.text.casefold() for entity in sentence.ents],
                }
