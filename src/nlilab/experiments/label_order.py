"""Check whether a ready NLI classifier's outputs have the right names. Published checkpoints often don't."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

from nlilab.bundle import PACKAGE
from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.models.labels import ENTAILMENT
from nlilab.models.scorer import Scorer
from nlilab.storage import read_table
from nlilab.tasks.nli import TASK
from nlilab.training.predicting import score

_MARGIN = 0.15
"""Of accuracy, by which another order must be better."""
_EVIDENT_ON_EASY, _EVIDENT_ON_ANY = 0.8, 0.65
"""The mean accuracy over the gold labels that shows a working model. One answer to everything gets 0.5 at most."""
_EASY_PAIRS = 16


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

    def wording(self, model: str, kind: str) -> str:
        return (
            f"{model} gets {self.accuracy:.0%} of {self.examples:,} {kind} examples right, and would get "
            f"{self.best_accuracy:.0%} if its outputs were {', '.join(self.best)}"
        )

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
    )


def checked_order(scorer: Scorer) -> bool:
    """Whether a few easy examples confirm the order. Refuses a model that they show to have entailment elsewhere.

    They can't convict one of swapping neutral and contradiction, since a weak model calls a negation neutral.
    """
    pairs = read_table(PACKAGE / "pairs/bundled.tsv").head(_EASY_PAIRS)
    gold = {"premise": "entailment", "edited_premise": "contradiction"}
    asked = [pair for column in gold for pair in zip(pairs[column], pairs["hypothesis"], strict=True)]
    labels = [label for label in gold.values() for _ in range(len(pairs))]
    fit = fit_of(score(scorer, asked).values, scorer.labels, labels)
    assert fit
    moves_entailment = fit.best.index(ENTAILMENT) != scorer.labels.index(ENTAILMENT)
    if fit.beaten and moves_entailment and fit.best_mean_recall >= _EVIDENT_ON_EASY:
        raise fit.refusal(scorer.name, "easy")
    return fit.confirmed


def check_label_order(model: str, logits: np.ndarray, labels: Sequence[str], gold: Sequence[str]) -> list[str] | None:
    """From logits [examples, labels] to a caveat if another order fits them better. None if they can't tell."""
    fit = fit_of(logits, labels, gold)
    if fit and fit.beaten:
        return [Kind.LABEL_ORDER.says(f"{fit.wording(model, 'labelled')}. If they are, say so with labels.")]
    return [] if fit and fit.confirmed else None


def order_caveats(scorer: Scorer, logits: np.ndarray, gold: Sequence[str]) -> list[str] | None:
    """As `check_label_order`, but an order that is evidently wrong is refused.

    The easy examples come first, since on a set that is made to break models a wrong order can fit better.
    """
    confirmed = checked_order(scorer)
    fit = fit_of(logits, scorer.labels, gold)
    if fit and fit.beaten and fit.best_mean_recall >= _EVIDENT_ON_ANY:
        if not confirmed:
            raise fit.refusal(scorer.name, "labelled")
        cause = "Easy examples confirm its own order, so these are very hard for it, or their labels are mixed up."
        return [Kind.LABEL_ORDER.says(f"{fit.wording(scorer.name, 'labelled')}. {cause}")]
    return [] if confirmed else check_label_order(scorer.name, logits, scorer.labels, gold)
