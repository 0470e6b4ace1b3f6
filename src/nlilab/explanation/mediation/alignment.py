"""Tell which tokens of a pair's two inputs are the same ones, and what kind each token is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nlilab.examples import MinimalPair, both_inputs
from nlilab.explanation.mediation.sites import (
    AFTER,
    BEFORE,
    EDIT,
    EDITED,
    HYPOTHESIS,
    ORIGINAL,
    SEPARATOR,
    SUMMARY,
    TOKENS,
)
from nlilab.models.encoding import share_room
from nlilab.models.subjects import Piece, Subject

BothSides = Sequence[np.ndarray]
"""An array [positions] for the original input, and then one for the edited input."""

# The values of a piece's `segment`.
_PREMISE = 0
_HYPOTHESIS = 1
_NEITHER = -1

_identity = attrgetter("id", "type", "segment", "text")


@dataclass(frozen=True, slots=True)
class Aligned:
    """A minimal pair as tokens. The nth token of one input that is not of the kind EDIT is the nth of the other."""

    ids: BothSides
    types: BothSides
    kinds: BothSides
    """Indices into TOKENS."""
    shortened: bool = False

    def __len__(self) -> int:
        return max(map(len, self.ids))

    @property
    def unchanged(self) -> int:
        """How many tokens come before any difference. The last one is never among them."""
        length = min(map(len, self.ids)) - 1
        ids, edited_ids = (side[:length] for side in self.ids)
        kinds, edited_kinds = (side[:length] for side in self.kinds)
        differs = (ids != edited_ids) | (kinds != edited_kinds) | (kinds == EDIT)
        return int(differs.argmax()) if differs.any() else length


class _Input(NamedTuple):
    """One of a pair's two inputs, before any cut. Each array is [positions]."""

    ids: np.ndarray
    types: np.ndarray
    segments: np.ndarray
    is_edited: np.ndarray


class _Middle:
    """The part of one input that lies between the two inputs' common start and their common end."""

    def __init__(self, pieces: Sequence[Piece], common_start: int, common_end: int) -> None:
        positions = range(common_start, len(pieces) - common_end)
        word_starts = [position for position in positions if pieces[position].opens or position == common_start]
        self._bounds = [*word_starts, positions.stop]
        self.words = [tuple(pieces[start:end]) for start, end in pairwise(self._bounds)]
        self.is_edited = np.isin(range(len(pieces)), positions)
        """[positions of the whole input]"""

    def mark_as_shared(self, first_word: int, count: int) -> None:
        self.is_edited[self._bounds[first_word] : self._bounds[first_word + count]] = False


def _common_start(first: Sequence[Piece], second: Sequence[Piece]) -> int:
    length = min(len(first), len(second))
    return next((n for n in range(length) if _identity(first[n]) != _identity(second[n])), length)


def _edited_positions(original: list[Piece], edited: list[Piece]) -> BothSides:
    """The two inputs share their common start, their common end, and whole words between those. All else is edited."""
    start = _common_start(original, edited)
    end = _common_start(original[start:][::-1], edited[start:][::-1])
    first = _Middle(original, start, end)
    second = _Middle(edited, start, end)
    for match in SequenceMatcher(None, first.words, second.words, autojunk=False).get_matching_blocks():
        first.mark_as_shared(match.a, match.size)
        second.mark_as_shared(match.b, match.size)
    return first.is_edited, second.is_edited


def _inputs(pair: MinimalPair, subject: Subject) -> list[_Input]:
    both_pieces = [subject.pieces(texts) for texts in both_inputs(pair)]
    inputs = []
    for pieces, is_edited in zip(both_pieces, _edited_positions(*both_pieces), strict=True):
        ids, types, segments = np.array([(piece.id, piece.type, piece.segment) for piece in pieces]).T
        inputs.append(_Input(ids, types, segments, is_edited))
    return inputs


def _premise_edit_start(tokens: _Input) -> float:
    """The position of the first edited token, if that is in the premise. Otherwise it is infinite."""
    first = int(tokens.is_edited.argmax())
    return first if tokens.is_edited.any() and tokens.segments[first] == _PREMISE else math.inf


def _kinds(tokens: _Input, premise_edit_start: float) -> np.ndarray:
    is_after = (~tokens.is_edited).cumsum() > premise_edit_start
    conditions = {
        EDIT: tokens.is_edited,
        SEPARATOR: tokens.segments == _NEITHER,
        HYPOTHESIS: tokens.segments == _HYPOTHESIS,
        AFTER: is_after,
    }
    return np.select(list(conditions.values()), list(conditions), default=BEFORE)


def _excess(tokens: _Input, limit: int) -> np.ndarray:
    """[2]: how many tokens the premise and the hypothesis must lose for the input to fit."""
    lengths = [int((tokens.segments == segment).sum()) for segment in (_PREMISE, _HYPOTHESIS)]
    room = limit - int((tokens.segments == _NEITHER).sum())
    return np.subtract(lengths, share_room(lengths, [0, 0], room))


def _last_positions(tokens: _Input, segment: int, count: int) -> np.ndarray:
    return np.flatnonzero(tokens.segments == segment)[::-1][:count]


def with_summary(kinds: BothSides, place: int) -> list[np.ndarray]:
    """Mark the first tokens (`place` 0) or the last (-1) as the summary. They are partners, even if they differ."""
    marked = []
    for side, other_side in zip(kinds, kinds[::-1], strict=True):
        side = side.copy()
        if side[place] == EDIT and other_side[place] != EDIT:
            # The other input's summary was the partner of this one's outermost shared token, which now has none.
            side[np.flatnonzero(side != EDIT)[place]] = EDIT
        side[place] = SUMMARY
        marked.append(side)
    return marked


def align(pair: MinimalPair, subject: Subject) -> Aligned | None:
    """None if the length limit cuts into the edit. If it cuts elsewhere, both inputs lose the same pieces."""
    inputs = _inputs(pair, subject)
    premise_edit_start = min(_premise_edit_start(tokens) for tokens in inputs)
    lost = np.max([_excess(tokens, subject.scorer.limit) for tokens in inputs], axis=0)

    ids = []
    types = []
    kinds = []
    for tokens in inputs:
        cut = np.concatenate([_last_positions(tokens, segment, lost[segment]) for segment in (_PREMISE, _HYPOTHESIS)])
        if tokens.is_edited[cut].any() or len(cut) < lost.sum():
            return None
        ids.append(np.delete(tokens.ids, cut))
        types.append(np.delete(tokens.types, cut))
        kinds.append(np.delete(_kinds(tokens, premise_edit_start), cut))

    if not subject.model.config.is_encoder_decoder:  # whose summary token is in its decoder
        kinds = with_summary(kinds, -1 if subject.causal else 0)
    return Aligned(ids, types, kinds, shortened=bool(lost.any()))


def mismatched(pair: Aligned, other: Aligned) -> Aligned:
    """The two original inputs, as though one were an edit of the other. Each kind of token is matched in order."""
    kinds = [pair.kinds[ORIGINAL].copy(), other.kinds[ORIGINAL].copy()]
    for kind in range(len(TOKENS)):
        positions = [np.flatnonzero(side == kind) for side in kinds]
        matched = min(map(len, positions))
        for side in (ORIGINAL, EDITED):
            kinds[side][positions[side][matched:]] = EDIT
    return Aligned((pair.ids[ORIGINAL], other.ids[ORIGINAL]), (pair.types[ORIGINAL], other.types[ORIGINAL]), kinds)
