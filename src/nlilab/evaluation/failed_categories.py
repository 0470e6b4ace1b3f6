"""The categories that a model fails: it gets most of their examples wrong, and does worse there than elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nlilab.data.sets.known_sets import meaning_of
from nlilab.evaluation.boards import Board
from nlilab.stats import proportions, seeds
from nlilab.stats.intervals import FEWEST

_GLARING = 0.2
"""A share of right answers that is worth telling as a count, however few premises the examples have."""


class Place(NamedTuple):
    """One model on one category of one set."""

    model: str
    dataset: str
    by: str
    category: str


def _expected(right: np.ndarray, rows: np.ndarray) -> float:
    """The share of the `rows` that a model must get right, so as not to fail them. `right` is [examples]."""
    return min(0.5, np.delete(right, rows).mean())


def _p_over_examples(right: np.ndarray, rows: np.ndarray, clusters: np.ndarray) -> float:
    """The p-value of getting so few of the `rows` right. `right` and `clusters` are [examples]."""
    is_glaring = right[rows].mean() <= _GLARING
    independent_units = rows if is_glaring else clusters[rows]
    return proportions.p_of_shortfall(right[rows], _expected(right, rows), independent_units)


def _p_of_failure(right: np.ndarray, rows: np.ndarray, clusters: np.ndarray) -> float:
    """Here `right` is [seeds, examples]."""
    p_of_each = [_p_over_examples(of_seed, rows, clusters) for of_seed in right]
    if len(right) == 1:
        return p_of_each[0]
    shortfalls = [_expected(of_seed, rows) - of_seed[rows].mean() for of_seed in right]
    return seeds.p_of_one_model(_p_over_examples(right.mean(axis=0), rows, clusters), p_of_each, shortfalls)


def failed_categories(boards: Sequence[Board], by: Sequence[str]) -> set[Place]:
    """All the run's categories are one family of tests. A collapsed seed is left out, as it has a flag of its own."""
    p_values = {}
    for board in boards:
        right_by_model = {}
        for model in board.models:
            is_sound_seed = [not board.has_collapsed(seed) for seed in model.seeds]
            if any(is_sound_seed):
                right_by_model[model.name] = board.right_by_seed(model)[is_sound_seed]
        for category in board.categories(by):
            if not FEWEST <= len(category.rows) < len(board.examples):
                continue
            for name, right in right_by_model.items():
                place = Place(name, board.name, category.by, category.name)
                p_values[place] = _p_of_failure(right, category.rows, board.clusters)
    return proportions.holm(p_values, proportions.FALSE_ALARMS)


def examples_in_words(dataset: str, by: str, category: str) -> str:
    """What a finding calls the examples of a category, after their number."""
    return meaning_of(dataset, by, category) or f'examples whose {by} is "{category}"'
