"""Sparse linear probes that tell edited inputs from original ones, fitted on half the premises and scored on the rest.

Arrays of inputs are [pairs * 2, ...], with each original just before its edited input.

A probe must succeed under two weightings. Balancing on the prediction fails a neuron that only follows the prediction.
But it favours one that only follows the content: an easy entailment that is not predicted entailed was probably
negated. Equal weights fail that neuron, since it is the same on both inputs of a pair.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from nlilab.explanation.ranking import split_half

_MOST_BANDS = 5
_INPUTS_A_BAND = 40
_ROUNDING = 1e-5


class ScoredProbe(NamedTuple):
    about: Mapping[str, object]
    """What was probed."""
    right: np.ndarray
    """[inputs]: whether the probe is right on each."""
    weights: np.ndarray
    """[inputs]"""


@dataclass(frozen=True)
class Problem:
    """What a probe is to learn. Each array is [inputs]."""

    edited: np.ndarray
    """The class of each input."""
    weights: np.ndarray
    held_out: np.ndarray

    @property
    def solvable(self) -> bool:
        """Whether the balancing has left inputs in both halves."""
        return bool(self.weights[self.held_out].any() and self.weights[~self.held_out].any())


def _balancing_groups(logits: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """[inputs]: a number that is the same for inputs of one half, one predicted label and one band of confidence."""
    inputs = pd.DataFrame({"half": held_out, "label": logits.argmax(axis=1)})
    inputs["confidence"] = softmax(logits.astype(np.float64), axis=1).max(axis=1)
    confidence = inputs.groupby(["half", "label"])["confidence"]
    band_counts = (confidence.transform("size") // _INPUTS_A_BAND).clip(1, _MOST_BANDS)
    inputs["band"] = np.ceil(confidence.rank(pct=True) * band_counts)
    return inputs.groupby(["half", "label", "band"]).ngroup().to_numpy()


def _shuffled_within(groups: np.ndarray) -> np.ndarray:
    """[inputs]: for each input, the index of a random one of its group."""
    by_group = np.argsort(groups, kind="stable")
    by_group_at_random = np.lexsort((np.random.default_rng(0).random(len(groups)), groups))
    shuffled = np.empty(len(groups), dtype=int)
    shuffled[by_group] = by_group_at_random
    return shuffled


def problems(logits: np.ndarray, held_out: np.ndarray) -> tuple[Problem, Problem]:
    """The real problem, and its control with shuffled labels. `logits` is [inputs, labels].

    Inputs are grouped by half, predicted label and band of confidence, and in each group the two classes are given the
    same weight. So a neuron that only follows the prediction scores a half.
    """
    edited = np.arange(len(logits)) % 2 == 1
    groups = _balancing_groups(logits, held_out)
    class_sizes = pd.crosstab(groups, edited).to_numpy()
    weights = class_sizes.min(axis=1)[groups] / class_sizes[groups, edited.astype(int)]
    shuffled = _shuffled_within(groups)
    return Problem(edited, weights, held_out), Problem(edited[shuffled], weights[shuffled], held_out)


def _standardised(features: np.ndarray, problem: Problem, fitted_on: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features [inputs, neurons], scaled by the inputs that are `fitted_on`, and there each one's gap [neurons].

    The gap is the difference between the classes' means. It is the smaller of those under the two weightings, and zero
    if they disagree in sign.
    """
    balanced = problem.weights * fitted_on / problem.weights[fitted_on].sum()
    means = balanced @ features
    centred = features - means
    spread = np.sqrt(balanced @ centred**2)
    # A neuron that is constant but for rounding must not be blown up into a signal.
    varies = spread > _ROUNDING * (1 + np.abs(means))
    scaled = centred / np.where(varies, spread, np.inf)

    weightings = np.stack([balanced, fitted_on / fitted_on.sum()])
    signs = np.where(problem.edited, 1, -1)
    gaps = 2 * (weightings * signs) @ scaled
    nearest_to_zero = np.clip(0, gaps.min(axis=0), gaps.max(axis=0))
    return scaled, nearest_to_zero


def sparse_probes(features: np.ndarray, problem: Problem, sizes: Sequence[int]) -> Iterator[ScoredProbe]:
    """For each size: take the neurons whose class means differ most, and fit a logistic regression.

    `features` is [inputs, neurons]. Each half is scored by the probe that was fitted on the other.
    """
    right = {size: np.zeros(len(features), dtype=bool) for size in sizes}
    if not problem.solvable:
        for size in sizes:
            yield ScoredProbe({"size": size, "stable": False}, right[size], np.zeros(len(features)))
        return

    gaps_by_half = []
    for fitted_on in (~problem.held_out, problem.held_out):
        scaled, gaps = _standardised(features, problem, fitted_on)
        gaps_by_half.append(np.abs(gaps))
        best_first = np.argsort(-np.abs(gaps), kind="stable")
        for size in sizes:
            chosen = scaled[:, best_first[:size]]
            probe = LogisticRegression(max_iter=1000)
            probe.fit(chosen[fitted_on], problem.edited[fitted_on], problem.weights[fitted_on])
            right[size][~fitted_on] = probe.predict(chosen[~fitted_on]) == problem.edited[~fitted_on]

    about = {"best_unit": int(gaps_by_half[0].argmax()), **split_half(*gaps_by_half)}
    for size in sizes:
        yield ScoredProbe({"size": size, **about}, right[size], problem.weights)


def threshold_probes(features: np.ndarray, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Each neuron alone, split midway between the class means of the first half.

    Returns whether it is right [inputs, neurons], and the inputs' weights.
    """
    if not problem.solvable:
        return np.zeros(features.shape, dtype=bool), np.zeros(len(features))
    scaled, gaps = _standardised(features, problem, ~problem.held_out)
    says_edited = scaled * gaps > 0
    return says_edited == problem.edited[:, None], problem.weights
