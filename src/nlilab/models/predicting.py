"""Run a scorer on many pairs: in batches of like length, within the device's memory, and resumably."""

import ctypes
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from nlilab.errors import InputError
from nlilab.models.fast_paths import checked_inputs
from nlilab.models.scorer import Pair, Scorer, Tokens
from nlilab.progress import progress
from nlilab.runtime.devices import within_memory
from nlilab.runtime.onednn import fast_linear
from nlilab.runtime.resume import Resume

_WINDOW = 8192
"""Pairs that are tokenized and sorted at a time."""
_BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16_384}
_MOST_PADDING = {"cpu": 0.1, "mps": 0.3, "cuda": 0.5}
_TRIM_EVERY = 10
"""Batches. Each has a shape of its own, so glibc seldom reuses the memory of the last, and keeps it until asked."""


class Scores(NamedTuple):
    values: np.ndarray
    """[pairs, labels]"""
    cut: np.ndarray
    """[pairs]: whether each was cut for length."""


@contextmanager
def scoring(scorer: Scorer) -> Iterator[None]:
    """Afterwards, every part of the model is in the mode that it had."""
    with ExitStack() as undo, torch.no_grad(), fast_linear(scorer.model.device):
        for module in scorer.model.modules():
            undo.callback(setattr, module, "training", module.training)
        scorer.model.eval()
        yield


def batches(inputs: Sequence[Tokens], scorer: Scorer) -> list[list[int]]:
    """Indices into `inputs`, the longest first, so that a lack of memory shows at once."""
    device = scorer.model.device.type
    made: list[list[int]] = []
    filling: dict[Any, list[int]] = {}
    for index in sorted(range(len(inputs)), key=lambda index: -len(inputs[index])):
        one, batch = inputs[index], filling.get(inputs[index].kind)
        longest = inputs[batch[0]] if batch else one
        fits = scorer.batched and len(one) + 2 >= (1 - _MOST_PADDING[device]) * len(longest)
        if not (batch and fits and (len(batch) + 1) * scorer.size(longest) <= _BATCH_TOKENS[device]):
            made.append(batch := [])
            filling[one.kind] = batch
        batch.append(index)
    return made


def score(scorer: Scorer, pairs: Sequence[Pair], resume: Resume | None = None, description: str = "scoring") -> Scores:
    """Pairs that are the same are scored once."""
    numbers = {pair: number for number, pair in enumerate(dict.fromkeys(pairs))}
    distinct, cut = list(numbers), np.zeros(len(numbers), bool)
    state = (resume and resume.load()) or {"values": torch.full((len(distinct), len(scorer.labels)), torch.nan)}
    values = state["values"]
    trims = scorer.model.device.type == "cpu" and platform.libc_ver()[0] == "glibc"

    def encode(window: list[Pair], _: int) -> list[Tokens]:
        return checked_inputs(scorer, window)

    def fill(rows: list[int], inputs: list[Tokens], size: int) -> None:
        for start in range(0, len(rows), size):
            values[rows[start : start + size]] = scorer.scores(inputs[start : start + size]).cpu()

    def each(between_batches: Callable[[], None]) -> Iterator[int]:
        for start in range(0, len(distinct), _WINDOW):
            inputs, _ = within_memory(partial(encode, distinct[start : start + _WINDOW]), 1)
            cut[start : start + _WINDOW] = [one.cut for one in inputs]
            for number, batch in enumerate(batches(inputs, scorer), 1):
                if values[rows := [start + index for index in batch]].isnan().any():
                    within_memory(partial(fill, rows, [inputs[index] for index in batch]), len(rows))
                    if not values[rows].isfinite().all():
                        raise InputError(f"the scores of {scorer.name} are not finite. Its weights may be damaged")
                    between_batches()
                    if trims and number % _TRIM_EVERY == 0:
                        ctypes.CDLL(None).malloc_trim(0)
                yield from rows

    with scoring(scorer), resume.saving(lambda: state) if resume else nullcontext(lambda: None) as between_batches:
        for _ in progress(each(between_batches), len(distinct), description):
            pass
    order = [numbers[pair] for pair in pairs]
    return Scores(values.numpy()[order], cut[order])
