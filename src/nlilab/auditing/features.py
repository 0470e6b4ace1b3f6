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
    "overlap of words",  # the share of the hypothesis's that the premise has
    "overlap of words",  # the share of the premise's that the hypothesis has
    "overlap of phrases",
    "overlap of phrases",
    "overlap of words",  # whether the premise has them all
    "length of the premise",
    "length",
    "length",  # squared
    "difference in length",
)
"""What each column of `Features.overlap` is a measure of."""


@lru_cache(maxsize=2**18)
def is_word(token: str) -> bool:
    """Whether a token is more than punctuation. NLTK writes an opening quotation mark as two grave accents."""
    return any(unicodedata.category(character)[0] != "P" and character != "`" for character in token)


def phrases(text: str) -> list[str]:
    """A text's tokens, and then each two words that follow one another, whatever punctuation lies between them."""
    single = tokens(text)
    word_pairs = pairwise(filter(is_word, single))
    return [*single, *map(" ".join, word_pairs)]


def weighted(holds: sparse.csr_array) -> sparse.csr_array:
    """The TF-IDF of [rows, phrases]. A phrase that only one row holds can predict no other, and is left out."""
    shared = holds[:, np.flatnonzero(holds.sum(axis=0) > 1)]
    if not shared.shape[1]:
        return holds[:, :1] * 0  # a model needs some column
    return sparse.csr_array(TfidfTransformer().fit_transform(shared))


def _are_single_tokens(vocabulary: np.ndarray) -> np.ndarray:
    return np.array([" " not in phrase for phrase in vocabulary])


@dataclass(frozen=True)
class Features:
    vocabulary: np.ndarray
    """[phrases]"""
    premises: sparse.csr_array
    """[rows, phrases]: 1 where the premise holds the phrase."""
    hypotheses: sparse.csr_array
    """Likewise."""
    premise_lengths: np.ndarray
    """[rows], in tokens."""
    hypothesis_lengths: np.ndarray
    """Likewise."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        text_numbers, texts = pd.factorize(pd.concat([rows["premise"], rows["hypothesis"]]))
        premises, hypotheses = np.split(text_numbers, 2)
        counter = CountVectorizer(analyzer=phrases, dtype=np.float32)
        counts = sparse.csr_array(counter.fit_transform([*texts, "."]))  # so that there is some token
        vocabulary = counter.get_feature_names_out()
        lengths = (counts @ _are_single_tokens(vocabulary)).astype(int)
        counts.data[:] = 1
        return cls(vocabulary, counts[premises], counts[hypotheses], lengths[premises], lengths[hypotheses])

    def part(self, rows: np.ndarray) -> "Features":
        """`rows` are places in order, each once."""
        if len(rows) == len(self.premise_lengths):
            return self
        return Features(
            self.vocabulary,
            self.premises[rows],
            self.hypotheses[rows],
            self.premise_lengths[rows],
            self.hypothesis_lengths[rows],
        )

    @cached_property
    def has_words(self) -> np.ndarray:
        """[phrases]: which are not punctuation."""
        return np.array([" " in phrase or is_word(phrase) for phrase in self.vocabulary])

    @cached_property
    def is_single_token(self) -> np.ndarray:
        """[phrases]"""
        return _are_single_tokens(self.vocabulary)

    @cached_property
    def _in_both(self) -> sparse.csr_array:
        return self.premises * self.hypotheses

    def _shared(self, text: sparse.csr_array, is_counted: np.ndarray) -> np.ndarray:
        """[rows]: the share of one text's counted phrases that the other text has too."""
        return (self._in_both @ is_counted) / np.maximum(text @ is_counted, 1)

    @property
    def hypothesis_words_in_premise(self) -> np.ndarray:
        """[rows]: as a share of the hypothesis's distinct words."""
        return self._shared(self.hypotheses, self.is_single_token & self.has_words)

    @cached_property
    def overlap(self) -> np.ndarray:
        """[rows, 9]: the shares of each text's words and phrases that the other has too, and lengths.

        They are scaled so that a row's length is about 1, as under TF-IDF, which the solver needs to be quick.
        """
        words = self.is_single_token & self.has_words
        word_pairs = ~self.is_single_token
        of_hypothesis = self.hypothesis_words_in_premise
        length = np.log1p(self.hypothesis_lengths)
        columns = [
            of_hypothesis,
            self._shared(self.premises, words),
            self._shared(self.hypotheses, word_pairs),
            self._shared(self.premises, word_pairs),
            of_hypothesis == 1,
            np.log1p(self.premise_lengths),
            length,
            length**2,
            np.log1p(abs(self.premise_lengths - self.hypothesis_lengths)),
        ]
        return StandardScaler().fit_transform(np.column_stack(columns).astype(float)).astype(np.float32) / 3

    def beside_overlap(self, *blocks: sparse.csr_array) -> sparse.csr_array:
        return sparse.hstack([*blocks, sparse.csr_array(self.overlap)], format="csr")
