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
    """The leads that pass a paired test.

    Every two models on every set are one family of tests, so more sets or models bring no more false winners.
    """
    p_values = {}
    for board in boards:
        for first, second in permutations(board.scorings, 2):
            lead = Lead(board.name, ahead=first.model, behind=second.model)
            first_is_right = board.right(first, second)
            second_is_right = board.right(second, first)
            p_values[lead] = proportions.p_of_lead(first_is_right, second_is_right, board.clusters)
    return proportions.holm(p_values, proportions.FALSE_ALARMS)
