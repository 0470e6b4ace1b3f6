"""Whether a word goes with a label more often than chance allows (Gardner et al. 2021).

Their test takes the rows as independent. Copies, translations and rows of one premise are not, so this one counts
them for what they are worth. On independent rows the two are the same.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc
from scipy.stats import norm

ALPHA = 0.01
FEWEST_ROWS = 20
"""A word is tested if this many rows hold it, apart from copies."""


@dataclass(frozen=True)
class Dependence:
    """How the rows of a set depend on each other. Each field is [rows]."""

    is_copy: np.ndarray
    """Whether a row repeats an earlier one, in its text and its label. A copy is no further evidence."""
    clusters: np.ndarray
    """The labels of one cluster may go together."""
    strata: np.ndarray
    """Numbered from 0. A label can be commoner in one than in the whole set. No cluster spans two."""


def cells_of(holds: sparse.csr_array, clusters: np.ndarray) -> np.ndarray:
    """For each stored entry of `holds`, [rows, words]: a number for its row's cluster and its word."""
    cluster_of_entry = clusters.astype(np.int64).repeat(np.diff(holds.indptr))
    return pd.factorize(cluster_of_entry * holds.shape[1] + holds.indices)[0]


def _design_effects(
    holds: sparse.csr_array, labels: np.ndarray, clusters: np.ndarray, strata: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """[words, labels]: how many of the rows that hold a word are worth one independent row (Kish 1965).

    It is one plus the correlation of the label between two such rows of a cluster, times the mean number of others
    that a row has there. `chances` is [strata, labels].
    """
    words = holds.shape[1]
    # A cell is the rows of one cluster that hold one word. Only cells of several rows can show a correlation.
    cell_of_entry = cells_of(holds, clusters)
    has_company = np.bincount(cell_of_entry)[cell_of_entry] > 1
    row_of_entry = np.arange(holds.shape[0], dtype=np.int32).repeat(np.diff(holds.indptr))[has_company]
    _, first_entry, cell_of_entry, sizes = np.unique(
        cell_of_entry[has_company], return_index=True, return_inverse=True, return_counts=True
    )
    word_of_cell = holds.indices[has_company][first_entry]
    stratum_of_cell = strata[row_of_entry[first_entry]]

    def sum_by_word(by_cell: np.ndarray) -> np.ndarray:
        return np.bincount(word_of_cell, by_cell, words)

    mean_others = sum_by_word(sizes * (sizes - 1)) / np.maximum(holds.sum(axis=0), 1)
    effects = np.ones((words, chances.shape[1]))
    for label in range(chances.shape[1]):
        hits = np.bincount(cell_of_entry, labels[row_of_entry] == label, len(sizes))
        chance = chances[stratum_of_cell, label]
        # A row's residual is whether it has the label, less the chance of that.
        squared_residuals = hits * (1 - chance) ** 2 + (sizes - hits) * chance**2
        cross_products = sum_by_word((hits - sizes * chance) ** 2 - squared_residuals)
        if_all_agreed = sum_by_word((sizes - 1) * squared_residuals)
        effects[:, label] += mean_others * np.maximum(cross_products, 0) / np.maximum(if_all_agreed, 1e-12)
    return effects


def _counts(holds: sparse.csr_array, classes: np.ndarray, class_count: int) -> np.ndarray:
    """[words, classes]: how many of the rows that hold each word are in each class. `classes` is [rows]."""
    rows = len(classes)
    one_hot = sparse.csr_array((np.ones(rows), (np.arange(rows), classes)), (rows, class_count))
    return (holds.T @ one_hot).toarray()


class _Evidence(NamedTuple):
    """What the rows that are no copies say of each word and label. Each field is [words * labels]."""

    share: np.ndarray
    """Of the rows that hold the word, the share that have the label."""
    expected: np.ndarray
    """That share, if the word told nothing."""
    size: np.ndarray
    """How many independent rows those that hold the word are worth."""


def _evidence(holds: sparse.csr_array, labels: np.ndarray, label_count: int, dependence: Dependence) -> _Evidence:
    """`holds` is [rows, words], and `labels` is [rows], numbered from 0."""
    kept = np.flatnonzero(~dependence.is_copy)
    holds = holds[kept]
    labels = labels[kept]
    strata = dependence.strata[kept]
    chances = np.zeros((dependence.strata.max() + 1, label_count))  # of each label in each stratum
    np.add.at(chances, (strata, labels), 1)
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
    totals = np.bincount(holds.indices, minlength=holds.shape[1])[:, None]
    share = _counts(holds, labels, label_count) / totals
    # A word must beat its strata too: a set that is mostly one template is little evidence on the template's words.
    chance_in_strata = _counts(holds, strata, len(chances)) @ chances / totals
    chance_in_set = np.bincount(labels) / len(labels)
    expected = np.maximum(chance_in_strata, chance_in_set).clip(1e-12, 1 - 1e-12)
    size = totals / _design_effects(holds, labels, dependence.clusters[kept], strata, chances)
    return _Evidence(share.ravel(), expected.ravel(), size.ravel())


def z_tests(
    holds: sparse.csr_array, labels: pd.Series, dependence: Dependence, fewest: int = FEWEST_ROWS
) -> pd.DataFrame:
    """A one-sided test of each word and label, with Bonferroni's correction. `holds` is [rows, words], of ones.

    Chance is a label's share of all rows, so that an unbalanced set is not full of artifacts. `column` is the word's,
    `count` and `total` are of all rows, and `effective_total` is how many independent rows those are worth.
    """
    label_numbers, names = pd.factorize(labels, sort=True)
    held, distinct_totals = np.unique(holds[np.flatnonzero(~dependence.is_copy)].indices, return_counts=True)
    columns = held[distinct_totals >= fewest]
    holds = holds[:, columns]

    share, expected, size = _evidence(holds, label_numbers, len(names), dependence)
    z = (share - expected) / np.sqrt(expected * (1 - expected) / size)
    # So far out in the tail, the normal curve flatters a rare word or a rare label.
    binomial_tail = betainc(np.maximum(share * size, 1e-12), (1 - share) * size + 1, expected)
    p = np.maximum(norm.sf(z), binomial_tail)

    counts = _counts(holds, label_numbers, len(names))
    count = counts.ravel().astype(int)
    total = counts.sum(axis=1).repeat(len(names)).astype(int)
    chance = np.tile(np.bincount(label_numbers) / len(label_numbers), len(columns))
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
