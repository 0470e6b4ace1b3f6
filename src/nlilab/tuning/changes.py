"""One test set before and after a training: what each seed gets right, and which changes are more than chance."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from nlilab.caveats import Kind
from nlilab.evaluation.boards import Board, CategoryRows
from nlilab.outputs import Scoring
from nlilab.stats import proportions, seeds
from nlilab.stats.logits import has_collapsed
from nlilab.tuning.head_choice import kind_of_set, plain_label
from nlilab.tuning.steps import STARTING_MODEL


class Change:
    def __init__(self, scorings: Sequence[Scoring]) -> None:
        """The scorings of any starting model, and then of each seed."""
        self.board = Board(list(scorings))
        self.before = scorings[0] if scorings[0].model == STARTING_MODEL else None
        self.after = [scoring for scoring in scorings if scoring.model != STARTING_MODEL]
        self.right_before = self._right(self.before) if self.before else None
        """[examples]. None if the starting model can't answer this set."""
        self.right_after = np.array([self._right(scoring) for scoring in self.after])
        """[seeds, examples]"""
        self.trained_on = np.any([scoring.trained_on for scoring in scorings], axis=0)
        """[examples]"""

    def _right(self, scoring: Scoring) -> np.ndarray:
        if kind_of_set(self.board.record) == "nli":
            return self.board.right(scoring, *self.board.scorings)
        answers = zip(scoring.predictions["predicted"], self.board.gold, strict=True)
        return np.array([plain_label(answer) == plain_label(label) for answer, label in answers])

    @property
    def has_two_labels(self) -> bool:
        """Whether it is for the model's sake that neutral and contradiction count as one."""
        return kind_of_set(self.board.record) == "nli" and self.board.has_two_labels(self.after[0])

    def unseen(self, rows: np.ndarray) -> np.ndarray:
        return rows[~self.trained_on[rows]]

    def collapsed_seeds(self) -> list[str]:
        """Those that give nearly every example one answer, although the labels differ."""
        if has_collapsed([self.board.gold]):
            return []
        if kind_of_set(self.board.record) == "nli":
            return [scoring.model for scoring in self.after if self.board.has_collapsed(scoring)]
        return [scoring.model for scoring in self.after if has_collapsed([scoring.predictions["predicted"].tolist()])]

    def caveats(self) -> list[str]:
        title = self.board.title
        notes = [*self.board.record["caveats"], *self.after[0].cut_caveats()]
        if self.before:
            notes += Kind.LABEL_ORDER.among(self.before.record["caveats"])
        for seed in self.collapsed_seeds():
            notes.append(Kind.COLLAPSED.says(f"{seed} gives nearly every example of {title} the same answer."))
        if self.has_two_labels:
            wording = f"the model has two labels, so all scores on {title} take neutral and contradiction as one."
            notes.append(Kind.TWO_CLASSES.says(wording))
        return notes


def changes(scorings: Iterable[Scoring]) -> list[Change]:
    """`scorings` come set by set."""
    made = (scoring for scoring in scorings if len(scoring.predictions))
    return [Change(list(on_set)) for _, on_set in groupby(made, lambda scoring: scoring.dataset)]


class Place(NamedTuple):
    dataset: str
    by: str
    category: str

    @classmethod
    def of(cls, change: Change, category: CategoryRows) -> "Place":
        return cls(change.board.name, category.by, category.name)


class Verdicts(NamedTuple):
    worse: set[Place]
    better: set[Place]


def _p_of_loss(before: np.ndarray, after: np.ndarray, clusters: np.ndarray) -> float:
    """It counts once these very models show it, on average or in the one that is published.

    Seeds that are damaged by unlike amounts must not make the damage look uncertain.
    """
    models = [after.mean(axis=0), after[0]] if len(after) > 1 else [after[0]]
    smallest = min(proportions.p_of_lead(before, model, clusters) for model in models)
    return min(len(models) * smallest, 1)


def verdicts(all_changes: Sequence[Change], by: Sequence[str]) -> Verdicts:
    """All the losses are one family of tests, and all the gains another. No example that was trained on counts."""
    losses = {}
    gains = {}
    for change in all_changes:
        if change.right_before is None:
            continue
        for category in change.board.categories(by):
            rows = change.unseen(category.rows)
            if not len(rows):
                continue
            place = Place.of(change, category)
            before = change.right_before[rows]
            after = change.right_after[:, rows]
            clusters = change.board.clusters[rows]
            gains[place] = seeds.p_of_own_lead(after, before, clusters)
            losses[place] = _p_of_loss(before, after, clusters)
    level = proportions.FALSE_ALARMS
    return Verdicts(proportions.holm(losses, level), proportions.holm(gains, level))
