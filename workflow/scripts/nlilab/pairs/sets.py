"""The negation pairs of a parsed corpus."""

from collections import Counter
from collections.abc import Iterable

from nlilab.pairs.negation import Lemmatizer, Skipped, is_negated, negate
from nlilab.storage import Record


def negation_pairs(examples: Iterable[Record], lemma: Lemmatizer) -> tuple[list[Record], Counter[str]]:
    """The examples that could be negated, each with an `edited_premise`, and why the others were skipped."""
    pairs = []
    skipped: Counter[str] = Counter()
    for example in examples:
        if is_negated(example["premise"]):
            skipped["negation in the premise"] += 1
        elif is_negated(example["hypothesis"]):
            skipped["negation in the hypothesis"] += 1
        else:
            try:
                pairs.append({**example, "edited_premise": negate(example["premise"], example["parse"], lemma)})
            except Skipped as reason:
                skipped[str(reason)] += 1
    return pairs, skipped
