"""Tell which tokens of a pair's two inputs are the same ones, and what kind each token is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import pairwise, takewhile

import numpy as np

from nlilab.examples import both_inputs
from nlilab.explanation.mediation.sites import AFTER, BEFORE, EDIT, HYPOTHESIS, SEPARATOR, SUMMARY, TOKENS
from nlilab.models.encoding import share_room
from nlilab.models.subjects import Piece, Subject

Both = Sequence[np.ndarray]
"""[positions] for the original input, and then for the edited one."""


@dataclass(frozen=True, slots=True)
class Aligned:
    """The nth token of one input that is not of the kind EDIT is the nth such token of the other."""

    ids: Both
    types: Both
    kinds: Both
    """Indices into TOKENS."""
    shortened: bool = False

    def __len__(self) -> int:
        return max(map(len, self.ids))

    @property
    def unchanged(self) -> int:
        """How many tokens come before any difference. The last one is never among them."""
        rows = zip(*(side[:-1] for side in (*self.ids, *self.kinds)), strict=False)
        return len(list(takewhile(lambda row: row[0] == row[1] and row[2] == row[3] != EDIT, rows)))


def _common(first: Sequence[Piece], second: Sequence[Piece]) -> int:
    return len(list(takewhile(lambda both: both[0][:-1] == both[1][:-1], zip(first, second, strict=False))))


def _edited(first: list[Piece], second: list[Piece]) -> list[np.ndarray]:
    """The two share their common start, their common end, and whole words between those."""
    before = _common(first, second)
    after = _common(first[before:][::-1], second[before:][::-1])
    edited, words, starts = [], [], []
    for pieces in (first, second):
        middle = range(before, len(pieces) - after)
        edited.append(np.isin(range(len(pieces)), middle))
        starts.append(bounds := [*(n for n in middle if pieces[n].opens or n == before), middle.stop])
        words.append([tuple(pieces[start:end]) for start, end in pairwise(bounds)])
    for *places, size in SequenceMatcher(None, words[0], words[1], autojunk=False).get_matching_blocks():
        for marks, bounds, place in zip(edited, starts, places, strict=True):
            marks[bounds[place] : bounds[place + size]] = False
    return edited


def with_summary(kinds: Both, place: int) -> list[np.ndarray]:
    """The first or the last tokens are read as the summary. So they stand for each other, even if they differ."""
    marked = [side.copy() for side in kinds]
    for own, other in zip(marked, kinds[::-1], strict=True):
        if own[place] == EDIT != other[place]:
            own[np.flatnonzero(own != EDIT)[place]] = EDIT
        own[place] = SUMMARY
    return marked


def align(pair: Mapping[str, str], subject: Subject) -> Aligned | None:
    """None if the length limit cuts into the edit. If it cuts elsewhere, both inputs lose the same pieces."""
    pieces = [subject.pieces(texts) for texts in both_inputs(pair)]
    edited, columns = _edited(*pieces), [np.array([piece[:3] for piece in side]).T for side in pieces]
    # Tokens of the premise are "after" the edit from its first place there.
    firsts = [
        (~marks)[: marks.argmax()].sum()
        for marks, (_, _, segments) in zip(edited, columns, strict=True)
        if marks.any() and segments[marks.argmax()] == 0
    ]
    lengths = [[int((segments == part).sum()) for part in (0, 1, -1)] for _, _, segments in columns]
    lost = np.max([np.subtract(n[:2], share_room(n[:2], [0, 0], subject.scorer.limit - n[2])) for n in lengths], axis=0)
    sides = []
    for marks, (ids, types, segments) in zip(edited, columns, strict=True):
        later = (~marks).cumsum() > min(firsts, default=len(ids))
        kinds = np.select([marks, segments < 0, segments == 1, later], [EDIT, SEPARATOR, HYPOTHESIS, AFTER], BEFORE)
        cut = np.concatenate([np.flatnonzero(segments == part)[::-1][:count] for part, count in enumerate(lost)])
        if marks[cut].any() or len(cut) < lost.sum():
            return None
        sides.append(np.delete([ids, types, kinds], cut, axis=1))
    rows = list(zip(*sides, strict=True))
    both = Aligned(rows[0], rows[1], rows[2], shortened=bool(lost.any()))
    if subject.model.config.is_encoder_decoder:
        return both
    return replace(both, kinds=with_summary(both.kinds, -1 if subject.causal else 0))


def mismatched(pair: Aligned, other: Aligned) -> Aligned:
    """The two original inputs, as though one were an edit of the other. Each kind of token is matched in order."""
    kinds = [pair.kinds[0].copy(), other.kinds[0].copy()]
    for kind in range(len(TOKENS)):
        places = [np.flatnonzero(side == kind) for side in kinds]
        for side, own in zip(kinds, places, strict=True):
            side[own[min(map(len, places)) :]] = EDIT
    return Aligned((pair.ids[0], other.ids[0]), (pair.types[0], other.types[0]), kinds)
