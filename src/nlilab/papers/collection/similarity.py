"""For a premise, a sentence that could be edited into a hypothesis about it (Bowman et al., section 3.1)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import faiss
import numpy as np

from nlilab.papers.collection.texts import Premise

NO_SUBJECT = "no subject found"
LONE_SUBJECT = "no other sentence has its subject"
NOT_NEAR = "no near neighbour has its subject"
_AT_ONCE = 128


def likeness(premise: Premise, other: Premise) -> float:
    """The distinct tokens and entities in common, times the shorter length over the longer."""
    shared_tokens = set(premise["tokens"]) & set(other["tokens"])
    shared_entities = set(premise["entities"]) & set(other["entities"])
    shorter, longer = sorted([len(premise["tokens"]), len(other["tokens"])])
    return (len(shared_tokens) + len(shared_entities)) * shorter / longer


class Matcher:
    """Finds a premise's match by an exact search. `sentences` must be distinct, and `embeddings` has a row for each."""

    def __init__(self, sentences: Sequence[Premise], embeddings: np.ndarray, neighbours: int) -> None:
        self.sentences = sentences
        self.embeddings = embeddings
        self.neighbours = min(neighbours + 1, len(sentences))  # each is its own nearest
        self.by_subject = defaultdict(list)
        for row, sentence in enumerate(sentences):
            for subject in sentence["subjects"]:
                self.by_subject[subject].append(row)

    def _best(self, row: int, nearest: np.ndarray) -> Premise | str:
        premise = self.sentences[row]
        if not premise["subjects"]:
            return NO_SUBJECT
        sharing = []
        for subject in premise["subjects"]:
            sharing += [other for other in self.by_subject[subject] if other != row]
        if not sharing:
            return LONE_SUBJECT
        candidates = [self.sentences[other] for other in nearest[np.isin(nearest, sharing)]]
        if not candidates:
            return NOT_NEAR
        # Of two that are as alike, the nearer comes first and wins.
        return max(candidates, key=lambda other: likeness(premise, other))

    def matches(self, rows: Sequence[int]) -> Iterator[Premise | str]:
        """For each premise, its match or the reason that it has none. It searches only as far as it is read."""
        remaining = iter(rows)
        while batch := list(islice(remaining, _AT_ONCE)):
            _, nearest = faiss.knn(self.embeddings[batch], self.embeddings, self.neighbours, faiss.METRIC_INNER_PRODUCT)
            yield from map(self._best, batch, nearest)
