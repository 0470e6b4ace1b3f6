"""How well the order of a model's outputs fits labelled examples, beside every other order."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.tasks.nli import TASK

_MARGIN = 0.15
"""Of accuracy, by which another order must be better."""
EVIDENT_ON_EASY, EVIDENT_ON_ANY = 0.8, 0.65
"""The mean accuracy over the gold labels that shows a working model. One answer to everything gets 0.5 at most."""


class Fit(NamedTuple):
    """How well the given order of a model's outputs fits some labelled examples, beside the best order."""

    examples: int
    accuracy: float
    best: tuple[str, ...]
    best_accuracy: float
    best_mean_recall: float
    """Zero if the examples all have one label."""
    beaten: bool
    confirmed: bool
    gold_labels: int

    @property
    def is_evidently_wrong(self) -> bool:
        """Whatever the set. On a two-class one that is made to break models, the opposite order can be near perfect."""
        return self.beaten and self.gold_labels == len(TASK.labels) and self.best_mean_recall >= EVIDENT_ON_ANY

    def wording(self, model: str, kind: str) -> str:
        return (
            f"{model} gets {self.accuracy:.0%} of {self.examples:,} {kind} examples right, and would get "
            f"{self.best_accuracy:.0%} if its outputs were {', '.join(self.best)}"
        )

    def caveat(self, model: str, kind: str) -> str:
        return Kind.LABEL_ORDER.says(f"{self.wording(model, kind)}. If they are, say so with labels.")

    def refusal(self, model: str, kind: str) -> InputError:
        return InputError(
            f"{self.wording(model, kind)}. So its outputs are named in the wrong order. Name them with the labels "
            f"option, as in labels: [{', '.join(self.best)}]"
        )


def as_known_to(labels: Sequence[str], gold: str) -> str | None:
    """A gold label as a model with these labels would name it, if it can."""
    if gold != "entailment" and "not_entailment" in labels:
        return "not_entailment"
    return gold if gold in labels else None


def _lead(right: np.ndarray, other: np.ndarray) -> bool:
    """Whether one order is right more often than another, by a sign test at 1%."""
    from scipy.stats import binomtest  # slow to import, and most saved predictions need no check

    wins, losses = int((right & ~other).sum()), int((other & ~right).sum())
    return wins > losses and binomtest(wins, wins + losses, alternative="greater").pvalue < 0.01


def fit_of(logits: np.ndarray, labels: Sequence[str], gold: Sequence[str]) -> Fit | None:
    """From logits [examples, labels]. None if no example has a label that the model could give."""
    names = np.array([label if label == "not_entailment" else as_known_to(labels, label) or "" for label in gold], str)
    if not (known := np.isin(gold, [*TASK.labels, "not_entailment"]) & (names != "")).any():
        return None
    chosen, truth = logits[known].argmax(axis=1), names[known]
    answers = {order: np.array(order)[chosen] for order in permutations(labels)}
    rights = {
        order: np.where(truth == "not_entailment", given != "entailment", given == truth)
        for order, given in answers.items()
    }
    given, best = rights[tuple(labels)], max(rights, key=lambda order: rights[order].sum())
    recalls = [rights[best][truth == label].mean() for label in np.unique(truth)]
    # An order that only swaps labels which these examples don't tell apart changes none of their scores.
    others = [right for right in rights.values() if (right != given).any()]
    return Fit(
        examples=len(truth),
        accuracy=given.mean(),
        best=best,
        best_accuracy=rights[best].mean(),
        best_mean_recall=float(np.mean(recalls)) if len(recalls) > 1 else 0,
        beaten=rights[best].mean() >= given.mean() + _MARGIN and _lead(rights[best], given),
        # One answer to every example fits whichever order gives it the commonest label.
        confirmed=len(set(chosen)) > 1 and bool(others) and all(_lead(given, other) for other in others),
        gold_labels=len(set(truth) - {"not_entailment"}),
    )
