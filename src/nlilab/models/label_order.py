"""Check whether a ready NLI classifier's outputs have the right names. Published checkpoints often don't."""

from collections.abc import Sequence

import numpy as np

from nlilab.bundle import PACKAGE
from nlilab.caveats import Kind
from nlilab.models.label_fit import EVIDENT_ON_ANY, EVIDENT_ON_EASY, Fit, fit_of
from nlilab.models.output_names import ENTAILMENT
from nlilab.models.predicting import score
from nlilab.models.scorer import Scorer
from nlilab.storage import read_table

_EASY_PAIRS = 16


def fit_on_easy_examples(scorer: Scorer) -> Fit:
    """Refuses a model that a few easy examples show to have entailment elsewhere.

    They can't convict one of swapping neutral and contradiction, since a weak model calls a negation neutral.
    """
    pairs = read_table(PACKAGE / "pairs/bundled.tsv").head(_EASY_PAIRS)
    entailed = list(zip(pairs["premise"], pairs["hypothesis"], strict=True))
    contradicted = list(zip(pairs["edited_premise"], pairs["hypothesis"], strict=True))
    gold = [ENTAILMENT] * len(entailed) + ["contradiction"] * len(contradicted)
    fit = fit_of(score(scorer, entailed + contradicted).values, scorer.labels, gold)
    assert fit
    moves_entailment = fit.best.index(ENTAILMENT) != scorer.labels.index(ENTAILMENT)
    if fit.beaten and moves_entailment and fit.best_mean_recall >= EVIDENT_ON_EASY:
        raise fit.refusal(scorer.name, "easy")
    return fit


def check_label_order(model: str, logits: np.ndarray, labels: Sequence[str], gold: Sequence[str]) -> list[str] | None:
    """From logits [examples, labels] to a caveat if another order fits them better. None if they can't tell."""
    fit = fit_of(logits, labels, gold)
    if fit and fit.beaten:
        return [fit.caveat(model, "labelled")]
    if fit and fit.confirmed:
        return []
    return None


def order_caveats(scorer: Scorer, logits: np.ndarray, gold: Sequence[str]) -> list[str] | None:
    """As `check_label_order`, but an order that is evidently wrong is refused.

    The easy examples come first, since on a set that is made to break models a wrong order can fit better.
    """
    confirmed = fit_on_easy_examples(scorer).confirmed
    fit = fit_of(logits, scorer.labels, gold)
    if fit and fit.beaten and fit.best_mean_recall >= EVIDENT_ON_ANY:
        if not confirmed:
            raise fit.refusal(scorer.name, "labelled")
        cause = "Easy examples confirm its own order, so these are very hard for it, or their labels are mixed up."
        return [Kind.LABEL_ORDER.says(f"{fit.wording(scorer.name, 'labelled')}. {cause}")]
    if confirmed:
        return []
    return check_label_order(scorer.name, logits, scorer.labels, gold)
