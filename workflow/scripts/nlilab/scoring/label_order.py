"""Whether a ready model's outputs seem to have the right names. Published checkpoints often don't."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

_MARGIN = 0.15


def label_order_caveats(model: str, logits: np.ndarray, labels: Sequence[str], gold: Sequence[str]) -> list[str]:
    """`logits` is [examples, labels]."""
    scores = {order: np.mean(np.array(order)[logits.argmax(axis=1)] == gold) for order in permutations(labels)}
    best, given = max(scores, key=scores.__getitem__), scores[tuple(labels)]
    if scores[best] < given + _MARGIN:
        return []
    return [
        f"label order: {model} gets {given:.0%} of dev matched right, and would get {scores[best]:.0%} if its outputs "
        f"were {', '.join(best)}. If they are, say so in neuron_study.labels."
    ]
