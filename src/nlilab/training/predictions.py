"""A trained model's logits for encoded items: in batches of like length, in fp32, and resumably."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import nn

from nlilab.errors import InputError
from nlilab.models.encoding import Encoded, collate, in_length_order
from nlilab.models.loading import Pretrained
from nlilab.progress import progress
from nlilab.runtime.devices import within_memory
from nlilab.runtime.onednn import fast_linear
from nlilab.runtime.resume import Resume, optionally_saving
from nlilab.training.padding import alone, padding_is_harmless

log = logging.getLogger(__name__)
PREDICTION_BATCH = 32


def _batch_by_batch(
    logits_of: Callable[[np.ndarray], np.ndarray], batches: Sequence[np.ndarray], labels: int, resume: Resume | None
) -> np.ndarray:
    """Logits [items, labels]. `batches` hold the index of every item once, and a row that is still to do holds NaN."""
    saved = resume.load() if resume else None
    items = sum(map(len, batches))
    logits = saved["logits"].numpy() if saved else np.full((items, labels), np.nan, np.float32)
    with optionally_saving(resume, lambda: {"logits": torch.from_numpy(logits)}) as between_batches:
        for indices in progress(batches, len(batches), "predicting"):
            if np.isnan(logits[indices]).any():
                logits[indices] = logits_of(indices)
                between_batches()
    if not np.isfinite(logits).all():
        raise InputError(
            "the model's logits are not finite. Its weights are damaged, or its learning_rate was too high"
        )
    return logits


@torch.inference_mode()
def predict(
    model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded], resume: Resume | None = None
) -> np.ndarray:
    """Logits [items, labels], in fp32 whatever the training used. They are those that each input gets alone."""
    device = next(model.parameters()).device
    model.eval()
    items_at_once = PREDICTION_BATCH

    def in_parts(indices: np.ndarray, size: int) -> np.ndarray:
        parts = []
        for start in range(0, len(indices), size):
            batch = collate([items[index] for index in indices[start : start + size]], pretrained, device)
            parts.append(model(batch).cpu().numpy())
        return np.concatenate(parts)

    def together(indices: np.ndarray) -> np.ndarray:
        nonlocal items_at_once
        with fast_linear(device):
            logits, items_at_once = within_memory(partial(in_parts, indices), items_at_once)
        return logits

    def one_by_one(indices: np.ndarray) -> np.ndarray:
        return np.stack([alone(model, pretrained, items[index]) for index in indices])

    batches = in_length_order(np.array([len(item) for item in items]), PREDICTION_BATCH)
    logits = _batch_by_batch(together, batches, len(model.labels), resume)
    if padding_is_harmless(model, pretrained, items, batches, logits):
        return logits
    log.info("This model's outputs depend on its padding, so each input is run alone, more slowly.")
    return _batch_by_batch(one_by_one, batches, len(model.labels), resume and resume.part("alone"))
