"""Time a few steps of a real model on real batches."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from nlilab.models.loading import Pretrained
from nlilab.training.batching import epoch_batches, in_length_order
from nlilab.training.devices import uses_bf16
from nlilab.training.encoding import Encoded
from nlilab.training.loop import PREDICTION_BATCH, History, new_optimizer, predict, take_step
from nlilab.training.settings import Settings

_WARM_UP, _TIMED = 1, 3


def seconds(work: Callable[[], object]) -> float:
    """The median of a few calls. The work must end by reading a result, so that a GPU has finished it."""
    times = []
    for _ in range(_WARM_UP + _TIMED):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[_WARM_UP:]))


def _pieces(batch: Sequence[Encoded]) -> int:
    """With padding."""
    return sum(len(item.inputs) for item in batch) * max(map(len, batch))


class Stopwatch:
    """For one encoder. It times the batch of typical size, unless it has timed one much like it."""

    def __init__(self) -> None:
        self._seconds_a_piece: dict[tuple[Any, ...], float] = {}

    def _an_item(self, kind: str, batches: list[list[Encoded]], work: Callable[[list[Encoded]], object]) -> float:
        pieces = np.array([_pieces(batch) for batch in batches])
        typical = batches[np.abs(pieces - pieces.mean()).argmin()]
        key = (kind, round(math.log(_pieces(typical), 1.5)))
        if key not in self._seconds_a_piece:
            self._seconds_a_piece[key] = seconds(lambda: work(typical)) / _pieces(typical)
        return self._seconds_a_piece[key] * pieces.sum() / sum(map(len, batches))

    def training(self, model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded], settings: Settings) -> float:
        """Seconds an item. It changes the model's weights a little."""
        device: torch.device = next(model.parameters()).device
        history = History(0, uses_bf16(settings.precision, device), settings.batch_size)
        optimizer = new_optimizer(model.train(), settings)
        for group in optimizer.param_groups:
            group["lr"] *= 1e-3  # as early in the warm-up: at the full rate, steps on one batch could diverge
        order = epoch_batches(np.array([len(item) for item in items]), settings.batch_size, 0, 0)
        return self._an_item(
            "bf16" if history.bf16 else "fp32",
            [[items[index] for index in indices] for indices in order],
            lambda batch: take_step(model, pretrained, optimizer, batch, settings.clip_norm, history),
        )

    def predicting(self, model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded]) -> float:
        """Seconds an item."""
        order = in_length_order(np.array([len(item) for item in items]), PREDICTION_BATCH)
        batches = [[items[index] for index in indices] for indices in order]
        return self._an_item("predicting", batches, lambda batch: predict(model, pretrained, batch))
