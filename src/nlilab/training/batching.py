"""Batches of similar length, padded on the right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from nlilab.models.loading import Pretrained
from nlilab.training.encoding import Encoded

_POOL = 50
"""Training sorts this many batches at a time: enough to leave little padding, few enough to keep them random."""


@dataclass(frozen=True)
class Batch:
    """A row is one input, so an item has as many rows as choices."""

    inputs: dict[str, torch.Tensor]
    """The encoder's arguments, each [rows, positions]."""
    summary: torch.Tensor
    """[rows]: the position of the summary token."""
    spans: torch.Tensor
    """[rows, spans, positions]: which pieces belong to each target span."""
    items: int


def collate(items: Sequence[Encoded], pretrained: Pretrained, device: torch.device) -> Batch:
    rows = [one for item in items for one in item.inputs]
    lengths = np.array([len(row.ids) for row in rows])
    real = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(real.shape, pretrained.tokenizer.pad_token_id)
    ids[real] = np.concatenate([row.ids for row in rows])
    arrays = {"input_ids": ids, "attention_mask": real}
    if pretrained.family.token_types:
        arrays["token_type_ids"] = np.zeros_like(ids)
        arrays["token_type_ids"][real] = np.concatenate([row.types for row in rows])
    spans = np.zeros((len(rows), len(rows[0].spans), real.shape[1]), dtype=bool)
    for number, row in enumerate(rows):
        for index, positions in enumerate(row.spans):
            spans[number, index, positions] = True
    summary = lengths - 1 if pretrained.family.summary == "last" else np.zeros_like(lengths)
    return Batch(
        {name: torch.tensor(array, dtype=torch.long, device=device) for name, array in arrays.items()},
        torch.tensor(summary, device=device),
        torch.tensor(spans, device=device),
        len(items),
    )


def in_length_order(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Indices into `lengths`, in batches of `size`."""
    order = np.argsort(lengths, kind="stable")
    return [order[start : start + size] for start in range(0, len(order), size)]


def epoch_batches(lengths: np.ndarray, size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Every item once, in an order that depends on the seed and the epoch alone."""
    rng = np.random.default_rng([seed, epoch])
    shuffled = rng.permutation(len(lengths))
    pools = (shuffled[start : start + size * _POOL] for start in range(0, len(shuffled), size * _POOL))
    batches = [pool[batch] for pool in pools for batch in in_length_order(lengths[pool], size)]
    return [batches[index] for index in rng.permutation(len(batches))]
