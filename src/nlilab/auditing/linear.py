"""Logistic regression, and its predictions for rows that it was not fitted on."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

FOLDS = 5
_UPDATES = 1_000_000
"""About how many rows a fit goes through. A large set needs fewer passes for the same accuracy."""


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
