"""Whether a word goes with a label more often than chance allows (Gardner et al. 2021).

Their test takes the rows as independent. Copies, translations and rows of one premise are not, so this one counts
them for what they are worth. On independent rows the two are the same.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc
from scipy.stats import norm

ALPHA = 0.01
FEWEST = 20
"""A word is tested if this many rows hold it, apart from copies."""


@dataclass(frozen=True)
class Dependence:
    """How the rows of a set depend on each other. Each field is [rows]."""

    is_copy: np.ndarray
    """Of an earlier row, in its text and its label. A copy is no further evidence."""
    clusters: np.ndarray
    """The labels of one cluster may go together."""
    strata: np.ndarray
    """Numbered from 0. A label can be commoner in one than in the whole set. No cluster spans two."""


def cells_of(holds: sparse.csr_array, clusters: np.ndarray) -> np.ndarray:
    """For each stored entry of `holds`, [rows, words]: a number for its row's cluster and its word."""
    of_entries = clusters.astype(np.int64).repeat(np.diff(holds.indptr))
    return pd.factorize(of_entries * holds.shape[1] + holds.indices)[0]


def _design_effects(
    holds: sparse.csr_array, labels: np.ndarray, clusters: np.ndarray, strata: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """[words, labels]: how many of the rows that hold a word are worth one independent row (Kish 1965).

    It is one plus the correlation of the label between two such rows of a cluster, times the mean number of others
    that a row has there. `chances` is [strata, labels].
    """
    words = holds.shape[1]
    cells = cells_of(holds, clusters)
    shared = np.bincount(cells)[cells] > 1
    rows = np.arange(holds.shape[0], dtype=np.int32).repeat(np.diff(holds.indptr))[shared]
    _, first, cells, sizes = np.unique(cells[shared], return_index=True, return_inverse=True, return_counts=True)
    word_of, stratum_of = holds.indices[shared][first], strata[rows[first]]
    others = np.bincount(word_of, sizes * (sizes - 1), words) / np.maximum(holds.sum(axis=0), 1)
    effects = np.ones((words, chances.shape[1]))
    for label in range(chances.shape[1]):
        hits, chance = np.bincount(cells, labels[rows] == label, len(sizes)), chances[stratum_of, label]
        squares = hits * (1 - chance) ** 2 + (sizes - hits) * chance**2
        products = np.bincount(word_of, (hits - sizes * chance) ** 2 - squares, words)
        largest = np.bincount(word_of, (sizes - 1) * squares, words)
        effects[:, label] += others * np.maximum(products, 0) / np.maximum(largest, 1e-12)
    return effects


def _counts(holds: sparse.csr_array, numbers: np.ndarray, columns: int) -> np.ndarray:
    """[words, columns]: how many of the rows that hold each word have each number."""
    indicators = sparse.csr_array((np.ones(len(numbers)), (np.arange(len(numbers)), numbers)), (len(numbers), columns))
    return (holds.T @ indicators).toarray()


def z_tests(holds: sparse.csr_array, labels: pd.Series, dependence: Dependence, fewest: int = FEWEST) -> pd.DataFrame:
    """A one-sided test of each word and label, with Bonferroni's correction. `holds` is [rows, words], of ones.

    Chance is a label's share of all rows, so that an unbalanced set is not full of artifacts. `column` is the word's,
    `count` and `total` are of all rows, and `effective_total` is how many independent rows those are worth.
    """
    numbers, names = pd.factorize(labels, sort=True)
    kept = np.flatnonzero(~dependence.is_copy)
    held, totals = np.unique(holds[kept].indices, return_counts=True)
    columns = held[totals >= fewest]
    holds = holds[:, columns]
    counts = _counts(holds, numbers, len(names))
    chance = np.tile(np.bincount(numbers) / len(numbers), len(columns))

    holds, numbers, strata = holds[kept], numbers[kept], dependence.strata[kept]
    chances = np.zeros((dependence.strata.max() + 1, len(names)))
    np.add.at(chances, (strata, numbers), 1)
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
    distinct = totals[totals >= fewest, None]
    share = (_counts(holds, numbers, len(names)) / distinct).ravel()
    # A word must beat its strata too: a set that is mostly one template is little evidence on the template's words.
    in_strata = _counts(holds, strata, len(chances)) @ chances / distinct
    expected = np.maximum(in_strata, np.bincount(numbers) / len(numbers)).ravel().clip(1e-12, 1 - 1e-12)
    size = (distinct / _design_effects(holds, numbers, dependence.clusters[kept], strata, chances)).ravel()
    z = (share - expected) / np.sqrt(expected * (1 - expected) / size)
    # So far out in the tail, the normal curve flatters a rare word or a rare label. This is the binomial's tail.
    p = np.maximum(norm.sf(z), betainc(np.maximum(share * size, 1e-12), (1 - share) * size + 1, expected))

    count, total = counts.ravel().astype(int), counts.sum(axis=1).repeat(len(names)).astype(int)
    p[count / total <= chance] = 1  # as when the copies have other labels than most distinct rows
    return pd.DataFrame(
        {
            "column": columns.repeat(len(names)),
            "label": np.tile(names, len(columns)),
            "count": count,
            "total": total,
            "share": count / total,
            "chance": chance,
            "effective_total": size,
            "z": z,
            "critical_z": norm.isf(ALPHA / max(len(z), 1)),
            "adjusted_p": np.minimum(p * len(z), 1),
            "significant": p * len(z) < ALPHA,
        }
    )
