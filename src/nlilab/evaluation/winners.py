"""Which leads of one model over another are more than chance, given how many comparisons a run makes."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from nlilab.evaluation.boards import Board, Model
from nlilab.stats import proportions, seeds


class Lead(NamedTuple):
    dataset: str
    ahead: str
    behind: str


def _p_of_lead(board: Board, first: Model, second: Model) -> float:
    rows = board.unseen(first, second)
    if not (len(rows) and board.can_judge(first) and board.can_judge(second)):
        return 1.0
    first_is_right = board.right_by_seed(first, second)[:, rows]
    second_is_right = board.right_by_seed(second, first)[:, rows]
    return seeds.p_of_lead(first_is_right, second_is_right, board.clusters[rows])


def clear_leads(boards: Sequence[Board]) -> set[Lead]:
    """The leads that pass a paired test, on the rows that neither model was trained on.

    Every two models on every set are one family of tests, so more sets or models bring no more false winners.
    """
    p_values = {}
    for board in boards:
        for first, second in permutations(board.models, 2):
            p_values[Lead(board.name, ahead=first.name, behind=second.name)] = _p_of_lead(board, first, second)
    return proportions.holm(p_values, proportions.FALSE_ALARMS)
