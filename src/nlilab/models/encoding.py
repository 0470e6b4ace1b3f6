"""From a task's items to word pieces, cut without losing a question, an answer or a target span, and to batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from tokenizers import Encoding

from nlilab.errors import InputError
from nlilab.models.length_rule import LengthRule
from nlilab.models.loading import Pretrained
from nlilab.records import Example
from nlilab.tasks.task import Item, Segment, Task

_CHUNK = 1000


@dataclass(frozen=True, slots=True)
class Input:
    ids: np.ndarray
    types: np.ndarray
    spans: tuple[np.ndarray, ...]
    """For each target span, the positions of its pieces."""
    cut: bool


@dataclass(frozen=True, slots=True)
class Encoded:
    inputs: tuple[Input, ...]
    """One, or one a choice."""
    label: str

    def __len__(self) -> int:
        return max(len(one.ids) for one in self.inputs)


def encode(items: Iterable[Item], pretrained: Pretrained, max_length: int, rule: LengthRule) -> list[Encoded]:
    encoded: list[Encoded] = []
    remaining = iter(items)
    while chunk := list(islice(remaining, _CHUNK)):
        segments = [one for item in chunk for one in item.inputs]
        texts = [[segment.text.strip() for segment in column] for column in zip(*segments, strict=True)]
        pieces = pretrained.tokenizer(*texts, truncation=False, verbose=False).encodings
        inputs = (_fit(*pair, max_length, rule) for pair in zip(pieces, segments, strict=True))
        encoded += [Encoded(tuple(islice(inputs, len(item.inputs))), item.label) for item in chunk]
    longest, limit = max(map(len, encoded)), pretrained.family.longest_input(pretrained.model.config)
    if longest > limit:
        raise InputError(f"an input has {longest} word pieces and the encoder takes {limit}; lower max_length")
    return encoded


def encode_examples(
    examples: Iterable[Example], task: Task, pretrained: Pretrained, max_length: int, rule: LengthRule = "total"
) -> list[Encoded]:
    return encode((item for example in examples for item in task.items(example)), pretrained, max_length, rule)


def _fit(pieces: Encoding, segments: Sequence[Segment], max_length: int, rule: LengthRule) -> Input:
    owner = np.array([-1 if index is None else index for index in pieces.sequence_ids])
    positions = [np.flatnonzero(owner == index) for index in range(len(segments))]
    spans = [
        [_covering(pieces.offsets, own, segment.text, span) for span in segment.spans]
        for segment, own in zip(segments, positions, strict=True)
    ]
    lengths = [len(own) for own in positions]
    floors = [
        length if segment.whole else len({position for span in targets for position in span})
        for segment, length, targets in zip(segments, lengths, spans, strict=True)
    ]
    if rule == "segment":
        # The limit counts two special tokens with each segment.
        budgets = [max(min(length, max_length - 2), floor) for length, floor in zip(lengths, floors, strict=True)]
    else:
        budgets = share_room(lengths, floors, max_length - int((owner == -1).sum()))

    keep = np.ones(len(owner), dtype=bool)
    for own, targets, budget in zip(positions, spans, budgets, strict=True):
        if targets:  # keep what is nearest to them, and not the start
            distance = np.abs(own[:, None] - np.concatenate(targets)).min(axis=1)
            own = own[np.argsort(distance, kind="stable")]
        keep[own[budget:]] = False
    moved = np.cumsum(keep) - 1
    return Input(
        np.array(pieces.ids, dtype=np.int32)[keep],
        np.array(pieces.type_ids, dtype=np.int8)[keep],
        tuple(moved[span] for targets in spans for span in targets),
        cut=budgets != lengths,
    )


def _covering(offsets: Sequence[tuple[int, int]], own: np.ndarray, text: str, span: tuple[int, int]) -> np.ndarray:
    """The positions, among a segment's `own`, of the pieces that overlap the span's characters."""
    stripped = len(text) - len(text.lstrip())
    start, end = span[0] - stripped, span[1] - stripped
    overlapping = [position for position in own if offsets[position][0] < end and offsets[position][1] > start]
    if not overlapping:
        raise InputError(f"the tokenizer gives no piece for {text[span[0] : span[1]]!r} in {text!r}")
    return np.array(overlapping)


def share_room(lengths: Sequence[int], floors: Sequence[int], room: int) -> list[int]:
    """Shorten the longest segment that may be cut until all fit, breaking ties as tokenizers' longest_first does."""
    budgets = list(lengths)
    for _ in range(sum(lengths) - room):
        cuttable = [index for index, budget in enumerate(budgets) if budget > floors[index]]
        if cuttable:
            budgets[max(cuttable, key=lambda index: (budgets[index], -lengths[index], -index))] -= 1
    return budgets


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


def to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """A copy from ordinary memory would wait for all that a GPU has queued."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def collate(items: Sequence[Encoded], pretrained: Pretrained, device: torch.device, width: int = 0) -> Batch:
    """Padded to the longest input, or to `width` if that is more."""
    rows = [one for item in items for one in item.inputs]
    lengths = np.array([len(row.ids) for row in rows])
    real = np.arange(max(lengths.max(), width)) < lengths[:, None]
    ids = np.full(real.shape, pretrained.tokenizer.pad_token_id or 0)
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
        {name: to_device(torch.tensor(array, dtype=torch.long), device) for name, array in arrays.items()},
        to_device(torch.tensor(summary), device),
        to_device(torch.tensor(spans), device),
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
