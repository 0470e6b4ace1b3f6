"""Rows that repeat an earlier one, exactly or nearly."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing.features import Features
from nlilab.data.tables.splits import same_text

SIMILAR = 0.8
"""The Jaccard similarity of two texts' words and phrases, from which they are near-duplicates."""
_BANDS, _HASHES = 16, 4
"""Two rows at that similarity agree on all the hashes of some band 9,998 times in 10,000."""
_AT_ONCE = 100_000


def earliest(keys: pd.Series | np.ndarray) -> np.ndarray:
    """[rows]: the first row with the same key, or -1 for that row itself."""
    numbers = pd.factorize(keys)[0]
    first = np.unique(numbers, return_index=True)[1][numbers]
    return np.where(first == np.arange(len(first)), -1, first)


def same_texts(texts: pd.Series) -> np.ndarray:
    """[rows]: numbers that are equal for texts that differ only in letter case or spacing."""
    numbers, distinct = pd.factorize(texts)
    return pd.factorize(distinct.map(same_text))[0][numbers]


def similarity(first: sparse.csr_array, second: sparse.csr_array, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Jaccard's, of the `first` text of some rows with the `second` text of as many others."""
    starts = range(0, len(rows), _AT_ONCE)
    shared = [(first[rows[n : n + _AT_ONCE]] * second[others[n : n + _AT_ONCE]]).sum(axis=1) for n in starts]
    both = np.concatenate([np.empty(0), *shared])
    return both / np.maximum(np.diff(first.indptr)[rows] + np.diff(second.indptr)[others] - both, 1)


def _are_swapped(texts: list[sparse.csr_array], rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each row is more like the other with its two texts the other way round. That is another problem."""
    straight = sum(similarity(text, text, rows, others) for text in texts)
    crossed = sum(similarity(text, other, rows, others) for text, other in zip(texts, texts[::-1], strict=True))
    return np.asarray(crossed > straight)


def _least_hash(holds: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    hashes = rng.integers(2**32, size=holds.shape[1], dtype=np.uint32)
    return np.minimum.reduceat(np.append(hashes[holds.indices], np.uint32(2**32 - 1)), holds.indptr[:-1])


def _candidates(buckets: np.ndarray, kinds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows beside the first one of their bucket and kind, and then beside the last one before them."""
    crowded = np.flatnonzero(np.bincount(buckets)[buckets] > 1)
    alike = pd.Series(crowded).groupby([buckets[crowded], kinds[crowded]])
    for earlier in (alike.transform("first").to_numpy(), alike.shift(fill_value=len(buckets)).to_numpy()):
        yield crowded[earlier < crowded], earlier[earlier < crowded]


def near_duplicates(features: Features, distinct: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """[searches, rows]: an earlier row that is `SIMILAR` in each text, or -1. Only the `distinct` rows are compared.

    `kinds` is [searches, rows], and a search pairs only rows of the same kind. Only the first search also pairs rows
    whose two texts are swapped.

    MinHash proposes the pairs, and each is then checked. Each text is hashed by itself, since rows that share a long
    premise would otherwise all look alike. The libraries for this take a row at a time, and minutes for a large set.
    """
    texts = [text[distinct][:, np.flatnonzero(features.worded)] for text in (features.premises, features.hypotheses)]
    texts, rng = [text for text in texts if text.nnz], np.random.default_rng(0)
    nearest = np.full((len(kinds), len(distinct)), len(distinct))
    for _ in range(_BANDS if texts else 0):
        band = pd.DataFrame({number: _least_hash(texts[number % len(texts)], rng) for number in range(_HASHES)})
        buckets = pd.factorize(pd.util.hash_pandas_object(band, index=False))[0]
        for search, (found, kind) in enumerate(zip(nearest, kinds[:, distinct], strict=True)):
            for rows, earlier in _candidates(buckets, kind):
                pairs = np.flatnonzero(earlier < found[rows])
                for text in texts:
                    pairs = pairs[similarity(text, text, rows[pairs], earlier[pairs]) >= SIMILAR]
                if search > 0:
                    pairs = pairs[~_are_swapped(texts, rows[pairs], earlier[pairs])]
                found[rows[pairs]] = earlier[pairs]
    near = np.full(kinds.shape, -1)
    near[:, distinct] = np.append(distinct, -1)[nearest]
    return near


def repeats(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """For each row, the places of earlier ones, or -1.

    It has the text of `same_as` and the premise of `premise_of`, and nearly the text of `near_to`. `near_in_label`
    has its label too, and `near_in_split` also its split. A copy is near whatever its first occurrence is near.
    `akin_to` is as `near_to`, but may have the two texts swapped.
    """
    premises, hypotheses = same_texts(rows["premise"]), same_texts(rows["hypothesis"])
    texts = pd.factorize(premises * len(rows) + hypotheses)[0]
    kinds = {
        "akin_to": np.zeros(len(rows), int),
        "near_to": np.zeros(len(rows), int),
        "near_in_label": pd.factorize(rows["label"])[0],
        "near_in_split": rows.groupby(["label", "split"]).ngroup().to_numpy(),
    }
    original = earliest(texts * len(rows) + kinds["near_in_split"])
    near = near_duplicates(features, np.flatnonzero(original < 0), np.array(list(kinds.values())))
    table = pd.DataFrame(np.where(original < 0, near, near[:, original]).T, columns=list(kinds))
    return table.assign(same_as=earliest(texts), premise_of=np.where(rows["premise"] == "", -1, earliest(premises)))
