"""What a training aims at: an item's label, or else its `target`, which has a number for each label.

A target of ones and zeros marks the labels that are right, as neutral and contradiction both are for "not entailed".
Any other holds probabilities to learn.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from nlilab.models.encoding import Encoded

_TEMPERATURE = 2
"""Softer probabilities still pull a model back where it is sure of the answer, and the plain loss is nearly flat."""


def targets_of(items: Sequence[Encoded], labels: Sequence[str]) -> torch.Tensor:
    """Either the index [items] of each label, or the targets [items, labels]."""
    if items[0].target is None:
        return torch.tensor([labels.index(item.label) for item in items])
    return torch.tensor(np.array([item.target for item in items]), dtype=torch.float32)


def mean_loss_of(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """For labels, the cross-entropy of the sum of their probabilities. For probabilities, Hinton et al.'s (2015)."""
    if targets.ndim == 1:
        return functional.cross_entropy(logits, targets)
    log_targets = targets.log()
    of_labels = -(logits.log_softmax(dim=1) + log_targets).logsumexp(dim=1)
    softened = (log_targets / _TEMPERATURE).softmax(dim=1)
    of_probabilities = functional.kl_div((logits / _TEMPERATURE).log_softmax(dim=1), softened, reduction="none")
    has_labels = ((targets == 0) | (targets == 1)).all(dim=1)
    return torch.where(has_labels, of_labels, _TEMPERATURE**2 * of_probabilities.sum(dim=1)).mean()
