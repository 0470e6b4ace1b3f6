"""Run a scorer on many pairs: in batches of like length, within the device's memory, and resumably."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import torch

from nlilab.errors import InputError
from nlilab.models.fast_paths import CheckedInputs, checked_inputs, in_fp32, largest_shift
from nlilab.models.scorer import Pair, Scorer, Tokens
from nlilab.progress import progress
from nlilab.runtime import freed_memory
from nlilab.runtime.devices import within_memory
from nlilab.runtime.onednn import fast_linear
from nlilab.runtime.resume import Resume, State, optionally_saving

_WINDOW = 8192
"""Pairs that are tokenized and sorted at a time."""
_BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16_384}
_MOST_PADDING = {"cpu": 0.1, "mps": 0.3, "cuda": 0.5}
"""The share of a batch's width that may be padding in its shortest input."""
_PACKED_TOKENS = 2048
_CLOSE_CALL = 0.25
"""In bf16, a pair is scored again in fp32 if its best label leads by no more than this, in logits."""
_SAFETY = 3
"""Or by no more than this many times the most that rounding has been seen to move a lead."""
_TRIM_EVERY = 10
"""Batches. Each has a shape of its own, so glibc seldom reuses the memory of the last, and keeps it until asked."""


class Scores(NamedTuple):
    values: np.ndarray
    """[pairs, labels]"""
    cut: np.ndarray
    """[pairs]: whether each was cut for length."""
    rescored: int | None = None
    """If half precision was asked for, and fp32 can be had: how many pairs were close calls, and have fp32's scores."""


@contextmanager
def scoring(scorer: Scorer) -> Iterator[None]:
    """Set the model up for fast inference. Afterwards, every part of the model is in the mode that it had."""
    with ExitStack() as undo, torch.no_grad(), fast_linear(scorer.device):
        for module in scorer.model.modules():
            undo.callback(setattr, module, "training", module.training)
        scorer.model.eval()
        yield


def _can_join(tokens: Tokens, longest: Tokens, count: int, scorer: Scorer, device: str) -> bool:
    """Whether an input can join a batch that has `count` inputs so far, none of them longer than `longest`."""
    if scorer.packed:
        return (count + 1) * len(longest) <= _PACKED_TOKENS
    is_alike_in_length = len(tokens) + 2 >= (1 - _MOST_PADDING[device]) * len(longest)
    has_room = (count + 1) * scorer.size(longest) <= _BATCH_TOKENS[device]
    return scorer.batched and is_alike_in_length and has_room


def batches(inputs: Sequence[Tokens], scorer: Scorer) -> list[list[int]]:
    """Indices into `inputs`, the longest first, so that a lack of memory shows at once."""
    device = scorer.device.type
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

    def __init__(self, scorer: Scorer, pairs: list[Pair], saved: State | None) -> None:
        self._scorer = scorer
        self._pairs = pairs
        empty = torch.full((len(pairs), len(scorer.labels)), torch.nan)
        self.state = {"values": empty, "in_fp32": empty.clone()} | (saved or {})
        """Each is [pairs, labels]. Only close calls have a second score `in_fp32`."""
        self.cut = np.zeros(len(pairs), bool)
        """[pairs]"""
        self.settles_close_calls = scorer.rounded_on_request
        self._margin = _CLOSE_CALL

    def fill(self, between_batches: Callable[[], None]) -> Iterator[int]:
        """Score the rows that are still to do. Yields every row as it is done, for a progress bar."""
        for start in range(0, len(self._pairs), _WINDOW):
            window = range(start, min(start + _WINDOW, len(self._pairs)))
            inputs, rounding = self._encode(self._pairs[window.start : window.stop])
            self.cut[window] = [tokens.cut for tokens in inputs]
            by_row = dict(zip(window, inputs, strict=True))
            yield from self._score_into(self.state["values"], by_row, between_batches)
            if rounding is None:
                self.settles_close_calls = False
            elif self.settles_close_calls:
                with in_fp32(self._scorer):
                    self._settle_close_calls(by_row, rounding, between_batches)

    def _encode(self, pairs: list[Pair]) -> CheckedInputs:
        # Checking the fast paths runs the model, so it too can run out of memory, and has no size to halve.
        checked, _ = within_memory(lambda _size: checked_inputs(self._scorer, pairs), 1)
        return checked

    def _settle_close_calls(
        self, inputs: dict[int, Tokens], rounding: float, between_batches: Callable[[], None]
    ) -> None:
        """Score again each row whose two best labels are close. What is close widens with the rounding that is seen."""
        rounded, exact = self.state["values"], self.state["in_fp32"]
        best, second = rounded[list(inputs)].topk(2).values.T
        open_leads = dict(zip(inputs, (best - second).tolist(), strict=True))
        while True:
            self._margin = max(self._margin, _SAFETY * rounding)
            close = [row for row, lead in open_leads.items() if lead <= self._margin]
            if not close:
                return
            for row in self._score_into(exact, {row: inputs[row] for row in close}, between_batches):
                del open_leads[row]
            rounding = largest_shift(rounded[close], exact[close])

    def _score_into(
        self, values: torch.Tensor, inputs: dict[int, Tokens], between_batches: Callable[[], None]
    ) -> Iterator[int]:
        """`inputs` are by their row of `values`. Yields each row when it has its scores."""
        all_rows = list(inputs)
        for number, batch in enumerate(batches(list(inputs.values()), self._scorer), 1):
            rows = [all_rows[index] for index in batch]
            if values[rows].isnan().any():
                values[rows] = self._batch_scores([inputs[row] for row in rows]).to(values.dtype)
                between_batches()
                if number % _TRIM_EVERY == 0 and self._scorer.device.type == "cpu":
                    freed_memory.hand_back()
            yield from rows

    def _batch_scores(self, inputs: list[Tokens]) -> torch.Tensor:
        def in_parts(size: int) -> torch.Tensor:
            parts = [self._scorer.scores(inputs[start : start + size]) for start in range(0, len(inputs), size)]
            return torch.cat(parts).cpu()

        scores, _ = within_memory(in_parts, len(inputs))
        if not scores.isfinite().all():
            raise InputError(f"the scores of {self._scorer.name} are not finite. Its weights may be damaged")
        return scores


def score(scorer: Scorer, pairs: Sequence[Pair], resume: Resume | None = None, description: str = "scoring") -> Scores:
    """Score every pair. Pairs that are the same are scored once."""
    distinct = list(dict.fromkeys(pairs))
    table = _ScoreTable(scorer, distinct, resume.load() if resume else None)
    with scoring(scorer), optionally_saving(resume, lambda: table.state) as between_batches:
        for _ in progress(table.fill(between_batches), len(distinct), description):
            pass
    row_of = {pair: row for row, pair in enumerate(distinct)}
    rows = [row_of[pair] for pair in pairs]
    rounded, exact = table.state["values"].numpy()[rows], table.state["in_fp32"].numpy()[rows]
    has_second_score = ~np.isnan(exact)
    rescored = int(has_second_score[:, 0].sum()) if table.settles_close_calls else None
    return Scores(np.where(has_second_score, exact, rounded), table.cut[rows], rescored)
