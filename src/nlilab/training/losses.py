"""What a training aims at: an item's label, or else its `target`, which has a number for each label.

A target that sums to one holds the probabilities to learn. One with several ones says only that the right label is
among those, as "not entailed" is neutral or contradiction.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from nlilab.models.encoding import Encoded


def targets_of(items: Sequence[Encoded], labels: Sequence[str]) -> torch.Tensor:
    """Either the index [items] of each label, or the targets [items, labels]."""
    if items[0].target is None:
        return torch.tensor([labels.index(item.label) for item in items])
    return torch.tensor(np.array([item.target for item in items]), dtype=torch.float32)


def mean_loss_of(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Cross-entropy. For an item with several right labels, it is that of the sum of their probabilities."""
    if targets.ndim == 1:
        return functional.cross_entropy(logits, targets)
    log_probabilities = logits.log_softmax(dim=1)
    of_probabilities = -(targets * log_probabilities).sum(dim=1)
    of_any_label = -(log_probabilities + targets.log()).logsumexp(dim=1)
    has_several_labels = targets.sum(dim=1) > 1.5
    return torch.where(has_several_labels, of_any_label, of_probabilities).mean()
