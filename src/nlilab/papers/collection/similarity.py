"""For a premise, a sentence that could be edited into a hypothesis about it (Bowman et al., section 3.1)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import faiss
import numpy as np

from nlilab.records import Example

NO_SUBJECT, LONE_SUBJECT = "no subject found", "no other sentence has its subject"
NOT_NEAR = "no near neighbour has its subject"
_AT_ONCE = 128


def likeness(premise: Example, other: Example) -> float:
    """The distinct tokens and entities in common, times the shorter length over the longer."""
    shared = sum(len(set(premise[kind]) & set(other[kind])) for kind in ("tokens", "entities"))
    shorter, longer = sorted(len(one["tokens"]) for one in (premise, other))
    return shared * shorter / longer


class Matcher:
    """The search is exact. `sentences` must be distinct, and `embeddings` has a row for each."""

    def __init__(self, sentences: Sequence[Example], embeddings: np.ndarray, neighbours: int) -> None:
        self.sentences, self.embeddings = sentences, embeddings
        self.neighbours = min(neighbours + 1, len(sentences))  # each is its own nearest
        self.by_subject = defaultdict(list)
        for row, sentence in enumerate(sentences):
            for subject in sentence["subjects"]:
                self.by_subject[subject].append(row)

    def _best(self, row: int, nearest: np.ndarray) -> Example | str:
        premise = self.sentences[row]
        sharing = [other for subject in premise["subjects"] for other in self.by_subject[subject] if other != row]
        if not sharing:
            return LONE_SUBJECT if premise["subjects"] else NO_SUBJECT
        candidates = [self.sentences[other] for other in nearest[np.isin(nearest, sharing)]]
        # Of two that are as alike, the nearer comes first and wins.
        return max(candidates, key=lambda other: likeness(premise, other)) if candidates else NOT_NEAR

    def matches(self, rows: Sequence[int]) -> Iterator[Example | str]:
        """For each premise, its match or the reason that it has none. It searches only as far as it is read."""
        remaining = iter(rows)
        while batch := list(islice(remaining, _AT_ONCE)):
            _, nearest = faiss.knn(self.embeddings[batch], self.embeddings, self.neighbours, faiss.METRIC_INNER_PRODUCT)
            yield from map(self._best, batch, nearest)
