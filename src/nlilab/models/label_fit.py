"""How well the order of a model's outputs fits labelled examples, beside every other order."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.tasks.nli import TASK

_MARGIN = 0.15
"""The accuracy by which another order must be better."""
# The mean accuracy over the gold labels that shows a working model. One answer to everything gets 0.5 at most.
EVIDENT_ON_EASY = 0.8
EVIDENT_ON_ANY = 0.65


class Fit(NamedTuple):
    """How well the given order of a model's outputs fits some labelled examples, beside the best order."""

    examples: int
    accuracy: float
    best: tuple[str, ...]
    best_accuracy: float
    best_mean_recall: float
    """Zero if the examples all have one label."""
    beaten: bool
    """Whether the best order is clearly better than the given one."""
    confirmed: bool
    """Whether the given order is clearly better than every other."""
    gold_labels: int
    """How many of NLI's three labels the examples have."""

    @property
    def is_evidently_wrong(self) -> bool:
        """It takes three labels: on a two-class set made to break models, the opposite order can be near perfect."""
        return self.beaten and self.gold_labels == len(TASK.labels) and self.best_mean_recall >= EVIDENT_ON_ANY

    def wording(self, model: str, adjective: str) -> str:
        return (
            f"{model} gets {self.accuracy:.0%} of {self.examples:,} {adjective} examples right, and would get "
            f"{self.best_accuracy:.0%} if its outputs were {', '.join(self.best)}"
        )

    def caveat(self, model: str, adjective: str) -> str:
        return Kind.LABEL_ORDER.says(f"{self.wording(model, adjective)}. If they are, say so with labels.")

    def refusal(self, model: str, adjective: str) -> InputError:
        return InputError(
            f"{self.wording(model, adjective)}. So its outputs are named in the wrong order. Name them with the labels "
            f"option, as in labels: [{', '.join(self.best)}]"
        )


def as_known_to(labels: Sequence[str], gold: str) -> str | None:
    """A gold label as a model with these labels would name it, if it can."""
    if gold != "entailment" and "not_entailment" in labels:
        return "not_entailment"
    return gold if gold in labels else None


def _leads(right: np.ndarray, other: np.ndarray) -> bool:
    """Whether one order is right more often than another, by a sign test at 1%."""
    from scipy.stats import binomtest  # slow to import, and most saved predictions need no check

    wins = int((right & ~other).sum())
    losses = int((other & ~right).sum())
    return wins > losses and binomtest(wins, wins + losses, alternative="greater").pvalue < 0.01


def _comparable(labels: Sequence[str], gold: str) -> str:
    """The gold label with which a model's answer is compared, or "" if the example can't test the model."""
    if gold == "not_entailment":
        return gold
    if gold not in TASK.labels:
        return ""
    return as_known_to(labels, gold) or ""


def _right_under(order: tuple[str, ...], chosen: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """[examples]: whether each `chosen` output is right, if the outputs have the names in `order`."""
    answers = np.array(order)[chosen]
    return np.where(truth == "not_entailment", answers != "entailment", answers == truth)


def fit_of(logits: np.ndarray, labels: Sequence[str], gold: Sequence[str]) -> Fit | None:
    """From logits [examples, labels]. None if no example has a label that the model could give."""
    comparable = np.array([_comparable(labels, label) for label in gold], str)
    usable = comparable != ""
    if not usable.any():
        return None
    chosen = logits[usable].argmax(axis=1)
    truth = comparable[usable]
    right_by_order = {order: _right_under(order, chosen, truth) for order in permutations(labels)}
    best = max(right_by_order, key=lambda order: right_by_order[order].sum())
    right_as_given = right_by_order[tuple(labels)]
    right_at_best = right_by_order[best]
    recalls = [right_at_best[truth == label].mean() for label in np.unique(truth)]
    # An order that only swaps labels which these examples don't tell apart changes none of their scores.
    rivals = [right for right in right_by_order.values() if (right != right_as_given).any()]
    # One answer to every example fits whichever order gives it the commonest label.
    answers_vary = len(set(chosen)) > 1
    return Fit(
        examples=len(truth),
        accuracy=right_as_given.mean(),
        best=best,
        best_accuracy=right_at_best.mean(),
        best_mean_recall=float(np.mean(recalls)) if len(recalls) > 1 else 0,
        beaten=right_at_best.mean() >= right_as_given.mean() + _MARGIN and _leads(right_at_best, right_as_given),
        confirmed=answers_vary and bool(rivals) and all(_leads(right_as_given, rival) for rival in rivals),
        gold_labels=len(set(truth) - {"not_entailment"}),
    )
