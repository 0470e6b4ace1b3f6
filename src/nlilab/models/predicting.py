"""Run a scorer on many pairs: in batches of like length, within the device's memory, and resumably."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import torch

from nlilab.errors import InputError
from nlilab.models.fast_paths import checked_inputs
from nlilab.models.scorer import Pair, Scorer, Tokens
from nlilab.progress import progress
from nlilab.runtime import freed_memory
from nlilab.runtime.devices import within_memory
from nlilab.runtime.onednn import fast_linear
from nlilab.runtime.resume import Resume, optionally_saving

_WINDOW = 8192
"""Pairs that are tokenized and sorted at a time."""
_BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16_384}
_MOST_PADDING = {"cpu": 0.1, "mps": 0.3, "cuda": 0.5}
"""The share of a batch's width that may be padding in its shortest input."""
_TRIM_EVERY = 10
"""Batches. Each has a shape of its own, so glibc seldom reuses the memory of the last, and keeps it until asked."""


class Scores(NamedTuple):
    values: np.ndarray
    """[pairs, labels]"""
    cut: np.ndarray
    """[pairs]: whether each was cut for length."""


@contextmanager
def scoring(scorer: Scorer) -> Iterator[None]:
    """Set the model up for fast inference. Afterwards, every part of the model is in the mode that it had."""
    with ExitStack() as undo, torch.no_grad(), fast_linear(scorer.model.device):
        for module in scorer.model.modules():
            undo.callback(setattr, module, "training", module.training)
        scorer.model.eval()
        yield


def _can_join(tokens: Tokens, longest: Tokens, count: int, scorer: Scorer, device: str) -> bool:
    """Whether an input can join a batch that has `count` inputs so far, none of them longer than `longest`."""
    is_alike_in_length = len(tokens) + 2 >= (1 - _MOST_PADDING[device]) * len(longest)
    has_room = (count + 1) * scorer.size(longest) <= _BATCH_TOKENS[device]
    return scorer.batched and is_alike_in_length and has_room


def batches(inputs: Sequence[Tokens], scorer: Scorer) -> list[list[int]]:
    """Indices into `inputs`, the longest first, so that a lack of memory shows at once."""
    device = scorer.model.device.type
    all_batches: list[list[int]] = []
    open_batches: dict[Hashable, list[int]] = {}
    for index in sorted(range(len(inputs)), key=lambda index: -len(inputs[index])):
        tokens = inputs[index]
        batch = open_batches.get(tokens.batch_key)
        if batch is None or not _can_join(tokens, inputs[batch[0]], len(batch), scorer, device):
            batch = []
            all_batches.append(batch)
            open_batches[tokens.batch_key] = batch
        batch.append(index)
    return all_batches


class _ScoreTable:
    """The scores of distinct pairs, filled in batch by batch. A row that is still to do holds NaN."""

    def __init__(self, scorer: Scorer, pairs: list[Pair], saved_values: torch.Tensor | None) -> None:
        self._scorer = scorer
        self._pairs = pairs
        self._trims_memory = scorer.model.device.type == "cpu"
        self.values = torch.full((len(pairs), len(scorer.labels)), torch.nan) if saved_values is None else saved_values
        """[pairs, labels]"""
        self.cut = np.zeros(len(pairs), bool)
        """[pairs]"""

    def fill(self, between_batches: Callable[[], None]) -> Iterator[int]:
        """Score the rows that are still to do. Yields every row as it is done, for a progress bar."""
        for start in range(0, len(self._pairs), _WINDOW):
            inputs = self._encode(self._pairs[start : start + _WINDOW])
            self.cut[start : start + _WINDOW] = [tokens.cut for tokens in inputs]
            for number, batch in enumerate(batches(inputs, self._scorer), 1):
                rows = [start + index for index in batch]
                if self.values[rows].isnan().any():
                    self._score_batch(rows, [inputs[index] for index in batch])
                    between_batches()
                    if self._trims_memory and number % _TRIM_EVERY == 0:
                        freed_memory.hand_back()
                yield from rows

    def _encode(self, pairs: list[Pair]) -> list[Tokens]:
        # Checking the fast paths runs the model, so it too can run out of memory, and has no size to halve.
        inputs, _ = within_memory(lambda _size: checked_inputs(self._scorer, pairs), 1)
        return inputs

    def _score_batch(self, rows: list[int], inputs: list[Tokens]) -> None:
        def score_in_parts(size: int) -> None:
            for start in range(0, len(rows), size):
                part = slice(start, start + size)
                self.values[rows[part]] = self._scorer.scores(inputs[part]).cpu()

        within_memory(score_in_parts, len(rows))
        if not self.values[rows].isfinite().all():
            raise InputError(f"the scores of {self._scorer.name} are not finite. Its weights may be damaged")


def score(scorer: Scorer, pairs: Sequence[Pair], resume: Resume | None = None, description: str = "scoring") -> Scores:
    """Score every pair. Pairs that are the same are scored once."""
    distinct = list(dict.fromkeys(pairs))
    saved = resume.load() if resume else None
    table = _ScoreTable(scorer, distinct, saved["values"] if saved else None)
    with scoring(scorer), optionally_saving(resume, lambda: {"values": table.values}) as between_batches:
        for _ in progress(table.fill(between_batches), len(distinct), description):
            pass
    row_of = {pair: row for row, pair in enumerate(distinct)}
    rows = [row_of[pair] for pair in pairs]
    return Scores(table.values.numpy()[rows], table.cut[rows])
