"""Rows that repeat an earlier one, exactly or nearly.

`texts` are the premises and the hypotheses, or just the single texts, each as [rows, phrases].
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.data.tables.remarks import same_text

if TYPE_CHECKING:  # it is slow to import, and exact repeats need no features
    from nlilab.auditing.features import Features

NONE = -1
"""In the place of an earlier row, where there is none."""
SIMILAR = 0.8
"""The Jaccard similarity of two texts' words and phrases, from which they are near-duplicates."""
_BANDS = 16
_HASHES = 4
"""In a band. Two rows at that similarity agree on all the hashes of some band 9,998 times in 10,000."""
_PAIRS_AT_ONCE = 100_000
_SKETCH_BITS = 256


class Search(NamedTuple):
    """One search for near-duplicates."""

    within: np.ndarray
    """[rows]: only rows with the same number are paired."""
    pairs_swapped_texts: bool = False


class _Pairs(NamedTuple):
    """Both are [pairs], of places."""

    rows: np.ndarray
    earlier: np.ndarray

    def where(self, is_chosen: np.ndarray) -> "_Pairs":
        return _Pairs(self.rows[is_chosen], self.earlier[is_chosen])


def earliest(keys: pd.Series | np.ndarray) -> np.ndarray:
    """[rows]: the first row with the same key, or NONE for that row itself."""
    numbers = pd.factorize(keys)[0]
    first = np.unique(numbers, return_index=True)[1][numbers]
    return np.where(first == np.arange(len(first)), NONE, first)


def same_texts(texts: pd.Series) -> np.ndarray:
    """[rows]: numbers that are equal for texts that differ only in letter case or spacing."""
    numbers, distinct = pd.factorize(texts)
    return pd.factorize(distinct.map(same_text))[0][numbers]


def same_pairs(premises: np.ndarray, hypotheses: np.ndarray) -> np.ndarray:
    """[rows]: numbers that are equal for rows with both texts the same. The arguments are from `same_texts`."""
    return pd.factorize(premises * (hypotheses.max() + 1) + hypotheses)[0]


def _similarity(first: sparse.csr_array, second: sparse.csr_array, pairs: _Pairs) -> np.ndarray:
    """[pairs]: Jaccard's, of each row's `first` text with the earlier row's `second` text."""
    shared = np.empty(len(pairs.rows))
    for start in range(0, len(shared), _PAIRS_AT_ONCE):
        batch = slice(start, start + _PAIRS_AT_ONCE)
        shared[batch] = (first[pairs.rows[batch]] * second[pairs.earlier[batch]]).sum(axis=1)
    in_either = np.diff(first.indptr)[pairs.rows] + np.diff(second.indptr)[pairs.earlier] - shared
    return shared / np.maximum(in_either, 1)


def _are_swapped(texts: Sequence[sparse.csr_array], pairs: _Pairs) -> np.ndarray:
    """Whether each row is more like the other with its two texts the other way round. That is another problem."""
    straight = sum(_similarity(text, text, pairs) for text in texts)
    crossed = sum(_similarity(text, other, pairs) for text, other in zip(texts, texts[::-1], strict=True))
    return np.asarray(crossed > straight)


def _least_hash(holds: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """[rows]: the least of a new random hash of each row's phrases."""
    hashes = rng.integers(2**32, size=holds.shape[1], dtype=np.uint32)
    of_entries = np.append(hashes[holds.indices], np.uint32(2**32 - 1))  # for a last row with no phrase
    return np.minimum.reduceat(of_entries, holds.indptr[:-1])


def _buckets(texts: Sequence[sparse.csr_array], rng: np.random.Generator) -> np.ndarray:
    """[rows]: numbers that rows share if they agree on a new band of hashes, for which the texts take turns."""
    band = pd.DataFrame({number: _least_hash(texts[number % len(texts)], rng) for number in range(_HASHES)})
    return pd.factorize(pd.util.hash_pandas_object(band, index=False))[0]


def _candidates(buckets: np.ndarray, within: np.ndarray) -> Iterator[_Pairs]:
    """Rows beside the first one of their bucket, and then beside the last one before them."""
    crowded = np.flatnonzero(np.bincount(buckets)[buckets] > 1)
    alike = pd.Series(crowded).groupby([buckets[crowded], within[crowded]])
    first = alike.transform("first").to_numpy()
    previous = alike.shift(fill_value=len(buckets)).to_numpy()
    for earlier in (first, previous):
        yield _Pairs(crowded, earlier).where(earlier < crowded)


class _Sketches:
    """Each row's phrases as a few hundred bits. Most pairs differ in so many of those that they can't be `SIMILAR`."""

    def __init__(self, holds: sparse.csr_array) -> None:
        self._lengths = np.diff(holds.indptr)
        bits = np.zeros((holds.shape[0], _SKETCH_BITS), bool)
        bits[np.arange(len(bits), dtype=np.int32).repeat(self._lengths), holds.indices % _SKETCH_BITS] = True
        self._bits = np.packbits(bits, axis=1).view(np.uint64)

    def may_be_similar(self, pairs: _Pairs) -> np.ndarray:
        """[pairs]. Each bit in which two rows differ stands for at least one phrase that only one of them has."""
        in_only_one = np.bitwise_count(self._bits[pairs.rows] ^ self._bits[pairs.earlier]).sum(axis=1)
        total = self._lengths[pairs.rows] + self._lengths[pairs.earlier]
        return (total - in_only_one) / np.maximum(total + in_only_one, 1) >= SIMILAR


def _confirmed(texts: Sequence[sparse.csr_array], pairs: _Pairs, search: Search) -> _Pairs:
    for text in texts:
        pairs = pairs.where(_similarity(text, text, pairs) >= SIMILAR)
    if search.pairs_swapped_texts:
        return pairs
    return pairs.where(~_are_swapped(texts, pairs))


def near_duplicates(features: "Features", distinct: np.ndarray, searches: Sequence[Search]) -> np.ndarray:
    """[searches, rows]: an earlier row that is `SIMILAR` in each text, or NONE. Only the `distinct` rows are compared.

    MinHash proposes the pairs, and each is then checked. Each text is hashed by itself, since rows that share a long
    premise would otherwise all look alike. The libraries for this take a row at a time, and minutes for a large set.
    """
    near = np.full((len(searches), len(searches[0].within)), NONE)
    with_words = np.flatnonzero(features.has_words)
    texts = [text[distinct][:, with_words] for text in (features.premises, features.hypotheses)]
    texts = [text for text in texts if text.nnz]
    if not texts:
        return near

    sketches = list(map(_Sketches, texts))
    rng = np.random.default_rng(0)
    not_found = len(distinct)  # after every row, so that any that is found comes before it
    earliest_found = np.full((len(searches), len(distinct)), not_found)
    for _ in range(_BANDS):
        buckets = _buckets(texts, rng)
        for search, found in zip(searches, earliest_found, strict=True):
            for candidates in _candidates(buckets, search.within[distinct]):
                would_be_earliest = candidates.earlier < found[candidates.rows]
                pairs = candidates.where(would_be_earliest)
                for sketch in sketches:
                    pairs = pairs.where(sketch.may_be_similar(pairs))
                pairs = _confirmed(texts, pairs, search)
                found[pairs.rows] = pairs.earlier
    near[:, distinct] = np.append(distinct, NONE)[earliest_found]
    return near


def repeats(rows: pd.DataFrame, features: "Features") -> pd.DataFrame:
    """For each row, the places of earlier ones, or NONE.

    It has the text of `same_as` and the premise of `premise_of`, and nearly the text of `near_to`. `near_in_label`
    has its label too, and `near_in_split` also its split. A copy is near whatever its first occurrence is near.
    `akin_to` is as `near_to`, but may have the two texts swapped.
    """
    premises = same_texts(rows["premise"])
    texts = same_pairs(premises, same_texts(rows["hypothesis"]))
    label_and_split = rows.groupby(["label", "split"]).ngroup().to_numpy()
    all_alike = np.zeros(len(rows), int)
    searches = {
        "akin_to": Search(all_alike, pairs_swapped_texts=True),
        "near_to": Search(all_alike),
        "near_in_label": Search(pd.factorize(rows["label"])[0]),
        "near_in_split": Search(label_and_split),
    }
    original = earliest(texts * len(rows) + label_and_split)
    is_first = original == NONE
    near = near_duplicates(features, np.flatnonzero(is_first), list(searches.values()))
    table = pd.DataFrame(np.where(is_first, near, near[:, original]).T, columns=list(searches))
    return table.assign(same_as=earliest(texts), premise_of=np.where(rows["premise"] == "", NONE, earliest(premises)))
