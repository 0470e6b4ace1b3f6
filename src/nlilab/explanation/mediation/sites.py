"""The places in a whole model that can be patched, and the kinds of token."""

from collections.abc import Iterable
from typing import NamedTuple

RESIDUAL = "residual"
"""A block's input."""
HEAD = "head"
"""The outputs of its attention heads."""
CROSS_HEAD = "cross_head"
"""In a decoder, the outputs of the heads that read the encoder."""
FEED_FORWARD = "feed_forward"
"""The activations of its feed-forward layer."""
SITE_KINDS = (RESIDUAL, HEAD, CROSS_HEAD, FEED_FORWARD)
"""In the order in which a block computes them."""
HEADS = (HEAD, CROSS_HEAD)

INDIRECT = "indirect"
"""The effect of giving a unit, on the tokens that both inputs share, its value from the other input's run."""
ABLATION = "ablation"
"""The effect of giving a unit its mean on the edited span, which has no counterpart in the other input."""

TOKENS = ("summary", "premise_before", "edit", "premise_after", "separators", "hypothesis")
"""The kinds of token. The prediction is read from the summary token, such as [CLS]."""
SUMMARY, BEFORE, EDIT, AFTER, SEPARATOR, HYPOTHESIS = range(len(TOKENS))
PADDING = -1

ORIGINAL = 0
EDITED = 1
SIDES = (ORIGINAL, EDITED)
"""The two inputs of a minimal pair, in the order in which they are always listed."""

NO_TOP_LAYERS = "the paper's three top layers are those of a BERT or RoBERTa classifier, whose pooler ends in a tanh"
NO_POOLER = "the paper's top layers lie around a trained pooler, and this model's head is one linear layer, with none"


class Site(NamedTuple):
    kind: str
    block: int
    """Counted from 1, and on through a decoder."""

    def key(self, what: str) -> str:
        """The name of one of its arrays in a file."""
        return f"{what}.{self.kind}.{self.block}"


def sites_under(what: str, keys: Iterable[str]) -> list[Site]:
    """The sites that have an array of `what`, in the order of the keys."""
    parts = (key.split(".") for key in keys if key.startswith(f"{what}."))
    return [Site(kind, int(block)) for _, kind, block in parts]
