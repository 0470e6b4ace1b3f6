"""Some architectures read their padding, as ConvBERT's convolutions do. Their predictions can't be made in batches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from nlilab.models.encoding import Encoded, collate
from nlilab.models.loading import Pretrained

_ROUNDING = 1e-4


def alone(model: nn.Module, pretrained: Pretrained, item: Encoded) -> np.ndarray:
    """[labels]: the item's logits, from one call for each of its inputs."""
    device = next(model.parameters()).device
    calls = [model(collate([replace(item, inputs=(choice,))], pretrained, device)) for choice in item.inputs]
    return torch.cat(calls, dim=1)[0].cpu().numpy()


def _shortest_input(item: Encoded) -> int:
    return min(len(choice.ids) for choice in item.inputs)


def padding_is_harmless(
    model: nn.Module,
    pretrained: Pretrained,
    items: Sequence[Encoded],
    batches: Sequence[np.ndarray],
    logits: np.ndarray,
) -> bool:
    """Whether the item with the most padding, and the one that was padded to the greatest width, got their own logits.

    `batches` hold indices into `items`, and `logits` [items, labels] came from those batches.
    """
    widths = np.empty(len(items), int)
    for batch in batches:
        widths[batch] = max(len(items[index]) for index in batch)
    padding = widths - [_shortest_input(item) for item in items]
    if not padding.any():
        return True
    most_padded = int(padding.argmax())
    widest_padded = int(np.where(padding > 0, widths, 0).argmax())
    return all(
        np.allclose(logits[index], alone(model, pretrained, items[index]), rtol=_ROUNDING, atol=_ROUNDING)
        for index in {most_padded, widest_padded}
    )
