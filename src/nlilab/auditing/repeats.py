"""Rows that repeat an earlier one, exactly or nearly."""

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing.features import Features
from nlilab.corpora.own.splits import same_text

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


def similarity(holds: sparse.csr_array, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Jaccard's, of some rows with as many others."""
    sizes, starts = np.diff(holds.indptr), range(0, len(one), _AT_ONCE)
    shared = [(holds[one[n : n + _AT_ONCE]] * holds[other[n : n + _AT_ONCE]]).sum(axis=1) for n in starts]
    both = np.concatenate([np.empty(0), *shared])
    return both / np.maximum(sizes[one] + sizes[other] - both, 1)


def _least_hash(holds: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    hashes = rng.integers(2**32, size=holds.shape[1], dtype=np.uint32)
    return np.minimum.reduceat(np.append(hashes[holds.indices], np.uint32(2**32 - 1)), holds.indptr[:-1])


def near_duplicates(features: Features, distinct: np.ndarray) -> np.ndarray:
    """[rows]: an earlier row that is `SIMILAR` in each text, or -1. Only the `distinct` rows are compared.

    MinHash proposes the pairs, and each is then checked. Each text is hashed by itself, since rows that share a long
    premise would otherwise all look alike. The libraries for this take a row at a time, and minutes for a large set.
    """
    texts = [text[distinct][:, np.flatnonzero(features.worded)] for text in (features.premises, features.hypotheses)]
    texts, rng = [text for text in texts if text.nnz], np.random.default_rng(0)
    nearest = np.full(len(distinct), len(distinct))
    for _ in range(_BANDS * bool(texts)):
        band = pd.DataFrame({number: _least_hash(texts[number % len(texts)], rng) for number in range(_HASHES)})
        alike = pd.Series(np.arange(len(band))).groupby(pd.util.hash_pandas_object(band, index=False).to_numpy())
        for earlier in (alike.transform("first").to_numpy(), alike.shift(fill_value=len(band)).to_numpy()):
            rows = np.flatnonzero((earlier < np.arange(len(band))) & (earlier < nearest))
            for text in texts:
                rows = rows[similarity(text, rows, earlier[rows]) >= SIMILAR]
            nearest[rows] = earlier[rows]
    near = np.full(len(features.lengths), -1)
    near[distinct] = np.append(distinct, -1)[nearest]
    return near


def repeats(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """For each row, by place: the first with the `same` text, an earlier one `near` it, and the first of its `premise`.

    An exact repeat is near whatever its first occurrence is near.
    """
    premises, hypotheses = same_texts(rows["premise"]), same_texts(rows["hypothesis"])
    same = earliest(premises * len(rows) + hypotheses)
    near = near_duplicates(features, np.flatnonzero(same < 0))
    first_of_premise = np.where(rows["premise"] == "", -1, earliest(premises))
    return pd.DataFrame(
        {"same_as": same, "near_to": np.where(same < 0, near, near[same]), "premise_of": first_of_premise}
    )
