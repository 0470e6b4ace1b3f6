"""Which leads of one model over another are more than chance, given how many comparisons a run makes."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from nlilab.evaluation.boards import Board
from nlilab.stats import proportions


class Lead(NamedTuple):
    dataset: str
    ahead: str
    behind: str


def clear_leads(boards: Sequence[Board]) -> set[Lead]:
    """Every two models on every set are one family of tests, so more sets or models bring no more false winners."""
    p_values = {}
    for board in boards:
        for first, second in permutations(board.scorings, 2):
            rights = board.right(first, second), board.right(second, first)
            p_values[Lead(board.name, first.model, second.model)] = proportions.p_of_lead(*rights, board.clusters)
    return proportions.holm(p_values, proportions.FALSE_ALARMS)
