"""The places in a whole model that can be patched, and the kinds of token."""

from typing import NamedTuple

RESIDUAL, HEAD, CROSS_HEAD, FEED_FORWARD = KINDS = ("residual", "head", "cross_head", "feed_forward")
"""In the order of a block: its input, its heads' outputs, those of a decoder's heads that read the encoder, and its
feed-forward layer's activations."""
HEADS = (HEAD, CROSS_HEAD)
INDIRECT, ABLATION = "indirect", "ablation"
"""On the shared tokens, a unit can take its value from the other run. On the edited span it has none there."""
TOKENS = ("summary", "premise_before", "edit", "premise_after", "separators", "hypothesis")
SUMMARY, BEFORE, EDIT, AFTER, SEPARATOR, HYPOTHESIS = range(len(TOKENS))
NO_TOP_LAYERS = "the paper's three top layers are those of a BERT or RoBERTa classifier, whose pooler ends in a tanh"


class Site(NamedTuple):
    kind: str
    block: int
    """Counted from 1, and on through a decoder."""

    def key(self, what: str) -> str:
        """The name of one of its arrays in a file."""
        return f"{what}.{self.kind}.{self.block}"


def sites_under(what: str, keys: list[str]) -> list[Site]:
    """The sites that have an array of `what`, in the order of the keys."""
    parts = (key.split(".") for key in keys if key.startswith(f"{what}."))
    return [Site(kind, int(block)) for _, kind, block in parts]
