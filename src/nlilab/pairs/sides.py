"""Which side of a user's pairs is the edited one."""

from collections.abc import Sequence

from nlilab.errors import InputError
from nlilab.examples import MinimalPair, both_inputs
from nlilab.pairs.negation import is_negated


def check_sides(name: str, pairs: Sequence[MinimalPair], phenomenon: str) -> None:
    """Refuses pairs that are said to negate, and mostly take a negation away. Each effect would be reversed."""
    if phenomenon.casefold() != "negation":
        return
    added = 0
    removed = 0
    for pair in pairs:
        original, edited = (sum(map(is_negated, texts)) for texts in both_inputs(pair))
        if edited > original:
            added += 1
        elif edited < original:
            removed += 1
    if removed > added:
        raise InputError(
            f"{name}: the phenomenon is negation, but the edit removes a negation in {removed:,} of the "
            f"{len(pairs):,} pairs, and adds one in {added:,}. Swap the original and the edited column, or give the "
            "phenomenon another name, such as 'removing negation'"
        )
