"""What the cheap models see of a set: the words and two-word phrases of each text, its length, and the overlap."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import StandardScaler

from nlilab.data.words import tokens

OVERLAP = (
    *(f"overlap of {kind}" for kind in ("words", "words", "phrases", "phrases", "words")),
    *("length of the premise", "length", "length", "difference in length"),
)
"""What each column of `Features.overlap` is a measure of."""


@lru_cache(maxsize=2**18)
def is_word(token: str) -> bool:
    """And not punctuation. NLTK writes an opening quotation mark as two grave accents."""
    return any(unicodedata.category(character)[0] != "P" and character != "`" for character in token)


def phrases(text: str) -> list[str]:
    """Its tokens, and then each two words that follow one another, whatever punctuation lies between them."""
    single = tokens(text)
    return [*single, *map(" ".join, pairwise(filter(is_word, single)))]


def weighted(holds: sparse.csr_array) -> sparse.csr_array:
    """TF-IDF. A phrase that only one row holds can predict no other."""
    shared = holds[:, np.flatnonzero(holds.sum(axis=0) > 1)]
    return sparse.csr_array(TfidfTransformer().fit_transform(shared)) if shared.shape[1] else holds[:, :1] * 0


@dataclass(frozen=True)
class Features:
    vocabulary: np.ndarray
    """[phrases]"""
    premises: sparse.csr_array
    """[rows, phrases]: 1 where the text holds the phrase."""
    hypotheses: sparse.csr_array
    lengths: np.ndarray
    """[rows, 2], in tokens: of the premise, and of the hypothesis."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        numbers, texts = pd.factorize(pd.concat([rows["premise"], rows["hypothesis"]]))
        counter = CountVectorizer(analyzer=phrases, dtype=np.float32)
        counts = sparse.csr_array(counter.fit_transform([*texts, "."]))  # so that there is some token
        vocabulary = counter.get_feature_names_out()
        lengths = (counts @ np.array([" " not in phrase for phrase in vocabulary]))[numbers].astype(int)
        counts.data[:] = 1
        return cls(vocabulary, counts[numbers[: len(rows)]], counts[numbers[len(rows) :]], lengths.reshape(2, -1).T)

    def part(self, rows: np.ndarray) -> "Features":
        """`rows` are places in order, each once."""
        if len(rows) == len(self.lengths):
            return self
        return Features(self.vocabulary, self.premises[rows], self.hypotheses[rows], self.lengths[rows])

    @cached_property
    def worded(self) -> np.ndarray:
        """[phrases]: which are not punctuation."""
        return np.array([" " in phrase or is_word(phrase) for phrase in self.vocabulary])

    @cached_property
    def single(self) -> np.ndarray:
        """[phrases]: which are one token."""
        return np.array([" " not in phrase for phrase in self.vocabulary])

    @cached_property
    def overlap(self) -> np.ndarray:
        """[rows, 9]: lengths, and the shares of each text's words and phrases that the other has too.

        They are scaled so that a row's length is about 1, as under TF-IDF, which the solver needs to be quick.
        """
        both, (first, second) = self.premises * self.hypotheses, self.lengths.T
        shares = [
            (both @ kind) / np.maximum(text @ kind, 1)
            for kind in (self.single & self.worded, ~self.single)
            for text in (self.hypotheses, self.premises)
        ]
        lengths = [np.log1p(first), np.log1p(second), np.log1p(second) ** 2, np.log1p(abs(first - second))]
        columns = np.column_stack([*shares, shares[0] == 1, *lengths]).astype(float)
        return StandardScaler().fit_transform(columns).astype(np.float32) / 3

    def beside_overlap(self, *blocks: sparse.csr_array) -> sparse.csr_array:
        return sparse.hstack([*blocks, sparse.csr_array(self.overlap)], format="csr")
