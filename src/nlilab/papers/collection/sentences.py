"""Split paragraphs into sentences with spaCy, note what the similarity search needs, and keep what can be a premise."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from nlilab.errors import InputError
from nlilab.papers.collection.corpus import ENDING
from nlilab.papers.collection.texts import Paragraph, Premise

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Span

_START = re.compile(r"[\"'“‘(\[$£€]*(\w)")  # noqa: RUF001


def load_pipeline(name: str) -> "Language":
    try:
        import spacy  # only its own environment has it

        return spacy.load(name, exclude=["lemmatizer"])
    except (ImportError, OSError) as error:
        raise InputError(
            f"prompts need spaCy and its pipeline {name}. Add --sdm conda, or install them here: "
            f"pip install spacy faiss-cpu sentence-transformers && python -m spacy download {name}"
        ) from error


def identity(text: str) -> str:
    """An id that is the same for texts that differ only in letter case, spacing or punctuation."""
    words = re.findall(r"\w+", text.casefold())
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]


def _subjects(sentence: "Span") -> list[str]:
    """The subjects of the main clause: each noun with the words before it, less articles and punctuation."""
    subjects = set()
    for noun in sentence:
        depends_on_root = noun.head.head == noun.head
        if noun.dep_.startswith("nsubj") and depends_on_root:
            phrase = noun.doc[noun.left_edge.i : noun.i + 1]
            words = [token.lower_ for token in phrase if token.dep_ != "det" and not token.is_punct]
            if words:
                subjects.add(" ".join(words))
    return sorted(subjects)


def _is_whole_sentences(text: str) -> bool:
    start = _START.match(text)
    return start is not None and not start[1].islower() and ENDING.search(text) is not None


@dataclass
class Sieve:
    """Keeps the texts that can be premises, and counts why the others can't."""

    min_words: int
    max_words: dict[str, int]
    """By unit."""
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By unit and outcome."""
    _seen: set[tuple[str, str]] = field(default_factory=set)

    def _outcome(self, unit: str, text: str, sentences: int) -> str:
        words = len(text.split())
        if not _is_whole_sentences(text):
            return "not whole sentences"
        if unit == "paragraph" and sentences < 2:
            return "only one sentence"
        if words < self.min_words:
            return "too short"
        if words > self.max_words[unit]:
            return "too long"
        if (unit, identity(text)) in self._seen:
            return "duplicate"
        return "kept"

    def _passes(self, unit: str, text: str, sentences: int = 1) -> bool:
        outcome = self._outcome(unit, text, sentences)
        self.counts[unit, outcome] += 1
        if outcome == "kept":
            self._seen.add((unit, identity(text)))
        return outcome == "kept"

    def premises(self, paragraphs: Iterable[Paragraph], pipeline: "Language") -> Iterator[Premise]:
        """Paragraphs and sentences, told apart by their `unit`."""
        texts = ((paragraph["text"], paragraph["source"]) for paragraph in paragraphs)
        for parsed, source in pipeline.pipe(texts, as_tuples=True, batch_size=64):
            sentences = list(parsed.sents)
            if self._passes("paragraph", parsed.text, len(sentences)):
                yield {"unit": "paragraph", "id": identity(parsed.text), "text": parsed.text, "source": source}
            for sentence in sentences:
                if not self._passes("sentence", sentence.text):
                    continue
                yield {
                    "unit": "sentence",
                    "id": identity(sentence.text),
                    "text": sentence.text,
                    "source": source,
                    "subjects": _subjects(sentence),
                    "tokens": [token.lower_ for token in sentence if not token.is_punct],
                    "entities": [entity.text.casefold() for entity in sentence.ents],
                }
