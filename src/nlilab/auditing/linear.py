"""Logistic regression, and its predictions for rows that it was not fitted on."""

import hashlib
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

FOLDS = 5
_UPDATES = 1_000_000
"""About how many rows a fit goes through. A large set needs fewer passes for the same accuracy."""


def groups_of(keys: pd.Series, *links: np.ndarray) -> np.ndarray:
    """[rows]: a number that rows share if they have the same key, or one is in a link of the other.

    A link is [rows], with -1 for none. The numbers follow a hash of the keys, so they are in no order of the file's.
    """
    hashes = keys.map(lambda key: hashlib.sha256(key.encode()).digest()[:8].hex())
    own, distinct = pd.factorize(hashes, sort=True)
    ends = np.hstack([np.empty((2, 0), int), *([own[link >= 0], own[link[link >= 0]]] for link in links)])
    joined = sparse.coo_array((np.ones(ends.shape[1]), ends), shape=(len(distinct),) * 2)
    return connected_components(joined, directed=False)[1][own]


def fitted(inputs: Any, labels: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Probabilities [test rows, labels]. `labels` is [rows], numbered from 0, and `train` and `test` choose rows."""
    probabilities = np.zeros((len(labels[test]), labels.max() + 1), np.float32)
    if len(seen := np.unique(labels[train])) == 1:
        probabilities[:, seen] = 1
        return probabilities
    # On rows of unit length this takes about a dozen passes, and agrees with L-BFGS in a tenth of its time.
    passes = int(np.clip(_UPDATES / train.sum(), 4, 30))
    model = LogisticRegression(solver="saga", tol=0.01, max_iter=passes, random_state=0)
    probabilities[:, seen] = model.fit(inputs[train], labels[train]).predict_proba(inputs[test])
    return probabilities


def out_of_fold(inputs: Any, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Probabilities [rows, labels], each from a model that saw no row of its group. NaN with too few groups."""
    folds = np.unique(groups, return_inverse=True)[1] % FOLDS
    probabilities = np.full((len(labels), labels.max() + 1), np.nan, np.float32)

    def fill(fold: int) -> None:
        probabilities[folds == fold] = fitted(inputs, labels, folds != fold, folds == fold)

    threads = min(FOLDS, *(pool["num_threads"] for pool in threadpool_info()))  # as many as the job may use
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(FOLDS) if folds.max() == FOLDS - 1 else ()))
    return probabilities
