"""Measure the effect of patching subspaces of the blocks' inputs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from nlilab.explanation.mediation.aligned_set import AlignedSet
from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.directions import SIZES, shifts
from nlilab.explanation.mediation.hooks import Hooked
from nlilab.explanation.mediation.passes import measure_pairs, resume_of
from nlilab.explanation.mediation.screening import total_effects
from nlilab.explanation.mediation.sites import RESIDUAL, Site
from nlilab.measurements import Measurements
from nlilab.runtime.resume import Resume

LEARNED = "learned"
WHOLE_STATE = "all"
PATCHED = "patched"
"""The plain test: the original run takes the edited run's values in the subspace."""
UNDONE = "undone"
"""The reverse: the edited run takes the original's."""


class SubspacePatch(NamedTuple):
    block: int
    method: str
    """How the subspace was chosen."""
    size: int
    test: str
    basis: torch.Tensor | None
    """[width, size]. None stands for the whole state."""


def of_each_size(block: int, method: str, basis: torch.Tensor, test: str = PATCHED) -> list[SubspacePatch]:
    """The patches of the first column of the basis, of its first four, and so on."""
    return [SubspacePatch(block, method, size, test, basis[:, :size]) for size in SIZES if size <= basis.shape[1]]


def of_learned_bases(bases: Mapping[int, torch.Tensor], test: str) -> list[SubspacePatch]:
    """`bases` are by block."""
    patches = []
    for block, basis in bases.items():
        patches += of_each_size(block, LEARNED, basis, test)
    return patches


def patch_table(patches: Sequence[SubspacePatch]) -> pd.DataFrame:
    return pd.DataFrame(patches).drop(columns="basis")


@torch.no_grad()
def _effects(
    studied: Hooked, patched_model: Hooked, patches: Sequence[SubspacePatch], pairs: Sequence[Aligned]
) -> Iterator[dict[str, torch.Tensor]]:
    """The changes in the `studied` model's probability, if its log-odds move as those of the `patched_model` do."""
    original, edited = patched_model.plain(pairs, [RESIDUAL])
    if patched_model is studied:
        studied_original = original
        studied_edited = edited
    else:
        studied_original, studied_edited = studied.plain(pairs, kept=())

    effects = []
    for (block, is_undone), group in groupby(patches, lambda patch: (patch.block, patch.test == UNDONE)):
        site = Site(RESIDUAL, block)
        bases = [patch.basis for patch in group]
        if is_undone:
            start = studied.subject.log_odds(studied_edited.scores)
            moved = start + shifts(patched_model, edited, original, site, bases)
            effects.append(-(moved.sigmoid() - start.sigmoid()))  # so that undoing it all counts as the total effect
        else:
            start = studied.subject.log_odds(studied_original.scores)
            moved = start + shifts(patched_model, original, edited, site, bases)
            effects.append(moved.sigmoid() - start.sigmoid())

    totals = total_effects(studied, studied_original, studied_edited)
    for total, exact in zip(totals, torch.cat(effects).T, strict=True):
        yield {"total": total, "exact": exact}


def measure_patches(
    studied: Hooked,
    patches: Sequence[SubspacePatch],
    pairs: Sequence[Aligned],
    what: str,
    resume: Resume | None = None,
    patched_model: Hooked | None = None,
) -> dict[str, np.ndarray]:
    """The `total` effects [pairs], and the patches' `exact` ones [pairs, patches]. `what` names the pass.

    A control can patch another model in the studied one's place.
    """
    shapes = {"total": (), "exact": (len(patches),)}
    if not pairs:
        return {name: np.empty((0, *shape), np.float32) for name, shape in shapes.items()}
    measure = partial(_effects, studied, patched_model or studied, patches)
    return measure_pairs(pairs, measure, shapes, f"patching {what}", resume_of(what, resume))


def measure_subspace(aligned: AlignedSet, block: torch.nn.Module, basis: torch.Tensor) -> Measurements:
    """Patch one subspace [width, size] of that block's input, and the whole state, on all the pairs."""
    hooked = aligned.hooked
    number = hooked.blocks.index(block) + 1
    width, size = basis.shape
    patches = [
        SubspacePatch(number, LEARNED, size, PATCHED, basis.to(hooked.model.device)),
        SubspacePatch(number, WHOLE_STATE, width, PATCHED, None),
    ]
    arrays = measure_patches(hooked, patches, aligned.pairs, "the direction")
    return Measurements(patch_table(patches).drop(columns="test"), aligned.about | arrays, aligned.record)
