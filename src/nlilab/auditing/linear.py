"""Logistic regression, and its predictions for rows that it was not fitted on."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

Inputs: TypeAlias = sparse.csr_array | np.ndarray
"""[rows, features]"""
FOLDS = 5
_UPDATES = 1_000_000
"""About how many rows a fit goes through. A large set needs fewer passes for the same accuracy."""


def _fitted(inputs: Inputs, labels: np.ndarray, is_training: np.ndarray) -> np.ndarray:
    """Probabilities [other rows, labels], from a model of the training rows. `labels` is [rows], numbered from 0."""
    is_other = ~is_training
    probabilities = np.zeros((is_other.sum(), labels.max() + 1), np.float32)
    seen = np.unique(labels[is_training])
    if len(seen) == 1:
        probabilities[:, seen] = 1
        return probabilities
    # On rows of unit length this takes about a dozen passes, and agrees with L-BFGS in a tenth of its time.
    passes = int(np.clip(_UPDATES / is_training.sum(), 4, 30))
    model = LogisticRegression(solver="saga", tol=0.01, max_iter=passes, random_state=0)
    model.fit(inputs[is_training], labels[is_training])
    probabilities[:, seen] = model.predict_proba(inputs[is_other])
    return probabilities


def _stopping_early() -> AbstractContextManager[object]:
    """The passes are capped on purpose. The filter holds for the whole process, so it is set outside any threads."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def held_out(inputs: Inputs, labels: np.ndarray, is_training: np.ndarray) -> np.ndarray:
    """Probabilities [other rows, labels], from a model of the training rows."""
    with _stopping_early():
        return _fitted(inputs, labels, is_training)


def out_of_fold(inputs: Inputs, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Probabilities [rows, labels], each from a model that saw no row of its group. NaN with too few groups."""
    probabilities = np.full((len(labels), labels.max() + 1), np.nan, np.float32)
    distinct_groups, group_numbers = np.unique(groups, return_inverse=True)
    if len(distinct_groups) < FOLDS:
        return probabilities
    folds = group_numbers % FOLDS

    def fill(fold: int) -> None:
        probabilities[folds == fold] = _fitted(inputs, labels, folds != fold)

    threads = min(FOLDS, *(pool["num_threads"] for pool in threadpool_info()))  # as many as the job may use
    with _stopping_early(), ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(FOLDS)))
    return probabilities
