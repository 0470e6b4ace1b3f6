"""From a task's items to word pieces, cut without losing a question, an answer or a target span, and to batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import torch
from tokenizers import Encoding
from tokenizers.pre_tokenizers import ByteLevel

from nlilab.errors import InputError
from nlilab.examples import TaskExample
from nlilab.models.length_rule import LengthRule
from nlilab.models.loading import Pretrained
from nlilab.tasks.conventions import Conventions
from nlilab.tasks.task import Item, Segment, Task

_CHUNK = 1000
"""Items that are tokenized at a time."""
_SPECIAL = -1
"""In place of a segment's index, for a special token."""
_POOL = 50
"""Training sorts this many batches at a time: enough to leave little padding, few enough to keep them random."""


@dataclass(frozen=True, slots=True)
class Input:
    """One sequence for the encoder."""

    ids: np.ndarray
    """[positions]"""
    types: np.ndarray
    """[positions]: the token type ids."""
    spans: tuple[np.ndarray, ...]
    """For each target span, the positions of its pieces."""
    cut: bool
    """Whether it was cut for length."""


@dataclass(frozen=True, slots=True)
class Encoded:
    """One item of a task, in word pieces."""

    inputs: tuple[Input, ...]
    """One input, or one for each choice."""
    label: str
    target: np.ndarray | None = None
    """[labels], in the place of the label: see `training.losses`. All of a training's items have one, or none."""

    def __len__(self) -> int:
        return max(len(choice.ids) for choice in self.inputs)


def encode(
    items: Iterable[Item],
    pretrained: Pretrained,
    max_length: int,
    rule: LengthRule,
    conventions: Conventions = "standard",
) -> list[Encoded]:
    encoded: list[Encoded] = []
    remaining = iter(items)
    while chunk := list(islice(remaining, _CHUNK)):
        encoded += _encode_chunk(chunk, pretrained, max_length, rule, conventions)
    longest = max(map(len, encoded))
    limit = pretrained.family.longest_input(pretrained.model.config)
    if longest > limit:
        raise InputError(f"an input has {longest} word pieces and the encoder takes {limit}; lower max_length")
    return encoded


def space_before_segments(pretrained: Pretrained, conventions: Conventions) -> str:
    """Under jiant, a byte-level tokenizer such as RoBERTa's reads a segment's first word as it reads any other."""
    is_byte_level = isinstance(pretrained.tokenizer.backend_tokenizer.pre_tokenizer, ByteLevel)
    return " " if conventions == "jiant" and is_byte_level else ""


def _as_tokenized(segment: Segment, space: str) -> Segment:
    """With `space` before it in place of any that it has, and none after it."""
    text = space + segment.text.strip()
    shift = len(space) - (len(segment.text) - len(segment.text.lstrip()))
    spans = tuple((max(start + shift, 0), end + shift) for start, end in segment.spans)
    return Segment(text, segment.whole, spans)


def _with_jiants_segment_ids(row: Input, pretrained: Pretrained) -> Input:
    separator_type = pretrained.family.jiant_separator_type
    if separator_type is None:
        return row
    types = row.types.copy()
    types[row.ids == pretrained.tokenizer.sep_token_id] = separator_type
    return replace(row, types=types)


def _encode_chunk(
    items: Sequence[Item], pretrained: Pretrained, max_length: int, rule: LengthRule, conventions: Conventions
) -> list[Encoded]:
    space = space_before_segments(pretrained, conventions)
    rows = [[_as_tokenized(segment, space) for segment in segments] for item in items for segments in item.inputs]
    # The tokenizer takes all the first segments, and then any second ones.
    columns = [[segment.text for segment in column] for column in zip(*rows, strict=True)]
    encodings = pretrained.tokenizer(*columns, truncation=False, verbose=False).encodings
    inputs = [_fit(encoding, segments, max_length, rule) for encoding, segments in zip(encodings, rows, strict=True)]
    if conventions == "jiant":
        inputs = [_with_jiants_segment_ids(row, pretrained) for row in inputs]
    remaining = iter(inputs)
    return [Encoded(tuple(islice(remaining, len(item.inputs))), item.label) for item in items]


def encode_examples(
    examples: Iterable[TaskExample],
    task: Task,
    pretrained: Pretrained,
    max_length: int,
    rule: LengthRule = "total",
    conventions: Conventions = "standard",
) -> list[Encoded]:
    items = (item for example in examples for item in task.items(example))
    return encode(items, pretrained, max_length, rule, conventions)


class _PlacedSegment:
    """Where a segment's pieces are in an uncut input."""

    def __init__(self, segment: Segment, positions: np.ndarray, encoding: Encoding) -> None:
        self.positions = positions
        self.spans = [_covering(encoding.offsets, positions, segment.text, span) for span in segment.spans]
        """For each target span, the positions of its pieces."""
        self.floor = len(positions) if segment.whole else len(set(chain(*self.spans)))
        """The fewest pieces that it may be cut to."""

    def beyond(self, budget: int) -> np.ndarray:
        """The positions that go if `budget` may stay: the last, or those that are farthest from a target span."""
        if not self.spans:
            return self.positions[budget:]
        distances = np.abs(self.positions[:, None] - np.concatenate(self.spans)).min(axis=1)
        nearest_first = self.positions[np.argsort(distances, kind="stable")]
        return nearest_first[budget:]


def _fit(encoding: Encoding, segments: Sequence[Segment], max_length: int, rule: LengthRule) -> Input:
    """Cut one tokenized input to the length limit."""
    segment_at = np.array([_SPECIAL if index is None else index for index in encoding.sequence_ids])
    placed = [
        _PlacedSegment(segment, np.flatnonzero(segment_at == index), encoding) for index, segment in enumerate(segments)
    ]
    lengths = [len(segment.positions) for segment in placed]
    floors = [segment.floor for segment in placed]
    if rule == "segment":
        # The limit counts two special tokens with each segment.
        budgets = [max(min(length, max_length - 2), floor) for length, floor in zip(lengths, floors, strict=True)]
    else:
        special_tokens = int((segment_at == _SPECIAL).sum())
        budgets = share_room(lengths, floors, max_length - special_tokens)

    keep = np.ones(len(segment_at), dtype=bool)
    for segment, budget in zip(placed, budgets, strict=True):
        keep[segment.beyond(budget)] = False
    new_positions = np.cumsum(keep) - 1
    return Input(
        ids=np.array(encoding.ids, dtype=np.int32)[keep],
        types=np.array(encoding.type_ids, dtype=np.int8)[keep],
        spans=tuple(new_positions[span] for segment in placed for span in segment.spans),
        cut=budgets != lengths,
    )


def _covering(
    offsets: Sequence[tuple[int, int]], positions: np.ndarray, text: str, span: tuple[int, int]
) -> np.ndarray:
    """Those of a segment's `positions` whose pieces overlap the span's characters."""
    start, end = span
    overlapping = [position for position in positions if offsets[position][0] < end and offsets[position][1] > start]
    if not overlapping:
        raise InputError(f"the tokenizer gives no piece for {text[start:end]!r} in {text!r}")
    return np.array(overlapping)


def share_room(lengths: Sequence[int], floors: Sequence[int], room: int) -> list[int]:
    """Shorten the longest segment that may be cut until all fit, breaking ties as tokenizers' longest_first does."""
    budgets = list(lengths)
    for _ in range(sum(lengths) - room):
        cuttable = [index for index, budget in enumerate(budgets) if budget > floors[index]]
        if not cuttable:
            break
        longest = max(cuttable, key=lambda index: (budgets[index], -lengths[index], -index))
        budgets[longest] -= 1
    return budgets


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
    """One batch, padded to the longest input, or to `width` if that is more."""
    rows = [row for item in items for row in item.inputs]
    lengths = np.array([len(row.ids) for row in rows])
    real = np.arange(max(lengths.max(), width)) < lengths[:, None]  # [rows, positions]: false in the padding
    ids = np.full(real.shape, pretrained.tokenizer.pad_token_id or 0)
    ids[real] = np.concatenate([row.ids for row in rows])
    arrays = {"input_ids": ids, "attention_mask": real}
    if pretrained.family.token_types:
        arrays["token_type_ids"] = np.zeros_like(ids)
        arrays["token_type_ids"][real] = np.concatenate([row.types for row in rows])
    spans = np.zeros((len(rows), len(rows[0].spans), real.shape[1]), dtype=bool)
    for row_index, row in enumerate(rows):
        for span_index, positions in enumerate(row.spans):
            spans[row_index, span_index, positions] = True
    summary = lengths - 1 if pretrained.family.summary == "last" else np.zeros_like(lengths)
    return Batch(
        inputs={name: to_device(torch.tensor(array, dtype=torch.long), device) for name, array in arrays.items()},
        summary=to_device(torch.tensor(summary), device),
        spans=to_device(torch.tensor(spans), device),
        items=len(items),
    )


def in_length_order(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Indices into `lengths`, in batches of `size`."""
    order = np.argsort(lengths, kind="stable")
    return [order[start : start + size] for start in range(0, len(order), size)]


def epoch_batches(lengths: np.ndarray, size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Every item once, in an order that depends on the seed and the epoch alone."""
    rng = np.random.default_rng([seed, epoch])
    shuffled = rng.permutation(len(lengths))
    batches = []
    for start in range(0, len(shuffled), size * _POOL):
        pool = shuffled[start : start + size * _POOL]
        batches += [pool[batch] for batch in in_length_order(lengths[pool], size)]
    return [batches[index] for index in rng.permutation(len(batches))]
