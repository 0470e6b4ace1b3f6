"""Sparse linear probes that tell edited inputs from original ones, fitted on half the premises and scored on the rest.

Arrays of inputs are [pairs * 2, ...], with each original just before its edited input.

A probe must succeed under two weightings. Balancing on the prediction fails a neuron that only follows the prediction.
But it favours one that only follows the content: an easy entailment that is not predicted entailed was probably
negated. Equal weights fail that neuron, since it is the same on both inputs of a pair.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from nlilab.explanation.ranking import split_half

_MOST_BANDS, _INPUTS_A_BAND = 5, 40
Scored = tuple[dict[str, Any], np.ndarray, np.ndarray]
"""What was probed, and for each input whether the probe was right and its weight."""


@dataclass(frozen=True)
class Problem:
    edited: np.ndarray
    weights: np.ndarray
    held_out: np.ndarray

    @property
    def solvable(self) -> bool:
        return all(self.weights[half].any() for half in (self.held_out, ~self.held_out))


def problems(logits: np.ndarray, held_out: np.ndarray) -> tuple[Problem, Problem]:
    """The real problem, and its control with shuffled labels.

    Inputs are grouped by half, predicted label and band of confidence, and in each group the two classes are given the
    same weight. So a neuron that only follows the prediction scores a half.
    """
    inputs = pd.DataFrame({"half": held_out, "label": logits.argmax(axis=1), "edited": np.arange(len(logits)) % 2 == 1})
    confidence = pd.Series(softmax(logits.astype(np.float64), axis=1).max(axis=1)).groupby(
        [inputs["half"], inputs["label"]]
    )
    bands = (confidence.transform("size") // _INPUTS_A_BAND).clip(1, _MOST_BANDS)
    groups = inputs.groupby(["half", "label", np.ceil(confidence.rank(pct=True) * bands)]).ngroup().to_numpy()
    edited = inputs["edited"].to_numpy()
    counts = pd.crosstab(groups, edited).to_numpy()
    weights = counts.min(axis=1)[groups] / counts[groups, edited.astype(int)]

    source = np.empty(len(groups), dtype=int)
    source[np.argsort(groups, kind="stable")] = np.lexsort((np.random.default_rng(0).random(len(groups)), groups))
    return Problem(edited, weights, held_out), Problem(edited[source], weights[source], held_out)


def _standardised(features: np.ndarray, problem: Problem, fit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features, scaled by the inputs in `fit`, and there each one's difference between the classes' means.

    That is the smaller of the differences under the two weightings, and zero if they disagree in sign.
    """
    weights = problem.weights * fit / problem.weights[fit].sum()
    centred = features - weights @ features
    spread = np.sqrt(weights @ centred**2)
    # A neuron that is constant but for rounding must not be blown up into a signal.
    scaled = centred / np.where(spread > 1e-5 * (1 + np.abs(weights @ features)), spread, np.inf)
    gaps = 2 * (np.stack([weights, fit / fit.sum()]) * np.where(problem.edited, 1, -1)) @ scaled
    return scaled, np.clip(0, gaps.min(axis=0), gaps.max(axis=0))


def sparse_probes(features: np.ndarray, problem: Problem, sizes: Sequence[int]) -> Iterator[Scored]:
    """For each size: take the neurons whose class means differ most, and fit a logistic regression. Both ways round."""
    right, gaps = np.zeros((len(sizes), len(features)), dtype=bool), []
    for fit in (~problem.held_out, problem.held_out) if problem.solvable else ():
        scaled, gap = _standardised(features, problem, fit)
        gaps.append(np.abs(gap))
        for answers, size in zip(right, sizes, strict=True):
            chosen = scaled[:, np.argsort(-gaps[-1], kind="stable")[:size]]
            probe = LogisticRegression(max_iter=1000).fit(chosen[fit], problem.edited[fit], problem.weights[fit])
            answers[~fit] = probe.predict(chosen[~fit]) == problem.edited[~fit]
    about = {"best_unit": int(gaps[0].argmax()), **split_half(*gaps)} if gaps else {"stable": False}
    for answers, size in zip(right, sizes, strict=True):
        yield {"size": size, **about}, answers, problem.weights * problem.solvable


def threshold_probes(features: np.ndarray, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Each neuron alone, split midway between the class means of the first half.

    Returns whether it is right [inputs, neurons], and the inputs' weights.
    """
    if not problem.solvable:
        return np.zeros(features.shape, dtype=bool), np.zeros(len(features))
    scaled, gap = _standardised(features, problem, ~problem.held_out)
    return (scaled * gap > 0) == problem.edited[:, None], problem.weights
