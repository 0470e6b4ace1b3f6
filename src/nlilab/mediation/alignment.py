"""Lay a pair's two inputs over the same positions: the common start, both edited spans, and the common end.

Each run masks the other's span and keeps its own position ids, so it computes just what it would alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from tokenizers import Encoding

from nlilab.mediation.sites import EDIT, TOKENS
from nlilab.models.loading import Pretrained
from nlilab.training.encoding import share_room


@dataclass(frozen=True, slots=True)
class Aligned:
    ids: np.ndarray
    types: np.ndarray
    kinds: np.ndarray
    """Indices into TOKENS. Like the two above, [positions]."""
    present: np.ndarray
    """[2, positions]: which belong to the original input, and which to the edited."""
    shortened: bool

    def __len__(self) -> int:
        return len(self.ids)


def _common(first: Sequence[object], second: Sequence[object]) -> int:
    return len(list(takewhile(lambda both: both[0] == both[1], zip(first, second, strict=False))))


def _premise(pieces: Encoding, origin: int) -> list[tuple[int, int]]:
    """Each piece of the premise, and where it ends, in characters from `origin`."""
    rows = zip(pieces.ids, pieces.offsets, pieces.sequence_ids, strict=True)
    return [(piece, end - origin) for piece, (_, end), segment in rows if segment == 0]


def _losses(pieces: Encoding, limit: int) -> list[int]:
    """How many pieces the length limit takes off the premise, and off the hypothesis."""
    lengths = [pieces.sequence_ids.count(segment) for segment in (0, 1)]
    budgets = share_room(lengths, [0, 0], limit - pieces.sequence_ids.count(None))
    return [length - budget for length, budget in zip(lengths, budgets, strict=True)]


def align(pair: Mapping[str, str], pretrained: Pretrained) -> Aligned | None:
    """None if the length limit cuts into the edit. If it cuts elsewhere, both inputs lose the same pieces."""
    premises = [pair["premise"].strip(), pair["edited_premise"].strip()]
    tokenizer = pretrained.tokenizer
    both = tokenizer(premises, [pair["hypothesis"].strip()] * 2, truncation=False, verbose=False).encodings
    before = _common(*(_premise(pieces, 0) for pieces in both))
    rests = [_premise(pieces, len(text))[before:] for pieces, text in zip(both, premises, strict=True)]
    after = _common(rests[0][::-1], rests[1][::-1])
    own, other = (len(rest) - after for rest in rests)
    lost = np.max([_losses(pieces, tokenizer.model_max_length) for pieces in both], axis=0)
    if lost[0] > after:
        return None

    start = 1 + before  # the summary token comes first
    ids = np.insert(both[0].ids, start + own, both[1].ids[start : start + other])
    types = np.insert(both[0].type_ids, start + own, both[1].type_ids[start : start + other])
    counts = {"summary": 1, "premise_before": before, "edit": own + other, "premise_after": after}
    names = [name for name, count in counts.items() for _ in range(count)]
    names += ["hypothesis" if segment else "separators" for segment in both[0].sequence_ids[start + own + after :]]
    kinds = np.array([TOKENS.index(name) for name in names])
    present = np.stack([kinds != EDIT] * 2)
    present[0, start : start + own] = present[1, start + own : start + own + other] = True

    keep = np.ones(len(ids), dtype=bool)
    for name, count in zip(("premise_after", "hypothesis"), lost, strict=True):
        keep[np.flatnonzero(kinds == TOKENS.index(name))[::-1][:count]] = False
    return Aligned(ids[keep], types[keep], kinds[keep], present[:, keep], shortened=not keep.all())
