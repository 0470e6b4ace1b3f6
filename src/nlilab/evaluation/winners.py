"""Which leads of one model over another are more than chance, given how many comparisons a run makes."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from nlilab.evaluation.boards import Board, Model
from nlilab.stats import proportions, seeds
from nlilab.stats.intervals import FEWEST, Interval

Key = TypeVar("Key", bound=Hashable)


class Lead(NamedTuple):
    dataset: str
    ahead: str
    behind: str


class PairedTest(NamedTuple):
    p: float
    """Two-sided. It is NaN where there is too little to test."""
    first_leads: bool
    p_corrected: float = np.nan

    @property
    def is_clear(self) -> bool:
        return self.p_corrected <= proportions.FALSE_ALARMS


class Match:
    """Two models on one set, each marked as it must be to be compared with the other."""

    def __init__(self, board: Board, first: Model, second: Model) -> None:
        self.board = board
        self.first = first
        self.second = second
        self.first_is_right = board.right_by_seed(first, second)
        self.second_is_right = board.right_by_seed(second, first)
        """Each is [seeds, examples]."""
        self.is_merged = board.is_merged(*first.seeds, *second.seeds)
        self.trained_on = first.trained_on | second.trained_on
        self._can_be_judged = board.can_judge(first) and board.can_judge(second)

    def lead(self, rows: np.ndarray) -> Interval:
        """Of the first model over the second on these rows, in points of accuracy."""
        return seeds.difference(self.first_is_right[:, rows], self.second_is_right[:, rows], self.board.clusters[rows])

    def test(self, rows: np.ndarray) -> PairedTest:
        """On those of the rows that neither model was trained on."""
        rows = rows[~self.trained_on[rows]]
        if not self._can_be_judged or self.board.count_clusters(rows) < FEWEST:
            return PairedTest(np.nan, first_leads=False)
        first, second = self.first_is_right[:, rows], self.second_is_right[:, rows]
        first_leads = bool(first.mean() > second.mean())
        ahead, behind = (first, second) if first_leads else (second, first)
        return PairedTest(min(1.0, 2 * seeds.p_of_lead(ahead, behind, self.board.clusters[rows])), first_leads)


def matches(board: Board) -> list[Match]:
    return [Match(board, first, second) for first, second in combinations(board.models, 2)]


def as_one_family(tests: Mapping[Key, PairedTest]) -> dict[Key, PairedTest]:
    """The tests with Holm's correction, over all that could be made."""
    corrected = proportions.holm_corrected({key: test.p for key, test in tests.items() if not np.isnan(test.p)})
    return {key: test._replace(p_corrected=corrected.get(key, np.nan)) for key, test in tests.items()}


def tests_on_whole_sets(boards: Sequence[Board]) -> dict[Match, PairedTest]:
    """Every two models on every set are one family of tests, so more sets or models bring no more false winners."""
    return as_one_family({match: match.test(board.all_rows) for board in boards for match in matches(board)})


def clear_leads(boards: Sequence[Board]) -> set[Lead]:
    leads = set()
    for match, test in tests_on_whole_sets(boards).items():
        if test.is_clear:
            ahead, behind = (match.first, match.second) if test.first_leads else (match.second, match.first)
            leads.add(Lead(match.board.name, ahead.name, behind.name))
    return leads
