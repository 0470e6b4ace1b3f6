"""The categories that a model fails: it gets most of their examples wrong, and does worse there than elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nlilab.data.sets.known_sets import meaning_of
from nlilab.evaluation.boards import Board
from nlilab.stats import proportions
from nlilab.stats.intervals import FEWEST

_GLARING = 0.2
"""A share of right answers that is worth telling as a count, however few premises the examples have."""


class Place(NamedTuple):
    """One model on one category of one set."""

    model: str
    dataset: str
    by: str
    category: str


def _p_of_failure(right: np.ndarray, rows: np.ndarray, clusters: np.ndarray) -> float:
    """The p-value of getting so few of the `rows` right. `right` and `clusters` are [examples]."""
    accuracy_elsewhere = np.delete(right, rows).mean()
    expected = min(0.5, accuracy_elsewhere)
    is_glaring = right[rows].mean() <= _GLARING
    independent_units = rows if is_glaring else clusters[rows]
    return proportions.p_of_shortfall(right[rows], expected, independent_units)


def failed_categories(boards: Sequence[Board], by: Sequence[str]) -> set[Place]:
    """All the run's categories are one family of tests. A collapsed model is left out, as it has a flag of its own."""
    p_values = {}
    for board in boards:
        tested = [scoring for scoring in board.scorings if not board.has_collapsed(scoring)]
        right_by_model = {scoring.model: board.right(scoring) for scoring in tested}
        for category in board.categories(by):
            if not FEWEST <= len(category.rows) < len(board.examples):
                continue
            for model, right in right_by_model.items():
                place = Place(model, board.name, category.by, category.name)
                p_values[place] = _p_of_failure(right, category.rows, board.clusters)
    return proportions.holm(p_values, proportions.FALSE_ALARMS)


def examples_in_words(dataset: str, by: str, category: str) -> str:
    """What a finding calls the examples of a category, after their number."""
    return meaning_of(dataset, by, category) or f'examples whose {by} is "{category}"'
