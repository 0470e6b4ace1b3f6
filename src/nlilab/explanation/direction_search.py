"""Learn a subspace at each block's input on one half of the premises, and put it to the tests on the other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from nlilab.data.samples import sample
from nlilab.examples import MinimalPair
from nlilab.explanation.artifacts import Pairs
from nlilab.explanation.direction_tables import token_table, vector_table
from nlilab.explanation.mediation.aligned_set import AlignedSet
from nlilab.explanation.mediation.alignment import Aligned, align, mismatched
from nlilab.explanation.mediation.checks import check_extremes
from nlilab.explanation.mediation.directions import (
    SIZES,
    TrainingBatch,
    agreement,
    random_basis,
    search,
    training_batches,
    with_random_weights,
)
from nlilab.explanation.mediation.hooks import Hooked
from nlilab.explanation.mediation.passes import batches_of, resume_of
from nlilab.explanation.mediation.sites import INDIRECT, RESIDUAL, Site
from nlilab.explanation.ranking import scores
from nlilab.explanation.subspace_patches import (
    LEARNED,
    PATCHED,
    UNDONE,
    WHOLE_STATE,
    SubspacePatch,
    measure_patches,
    of_each_size,
    of_learned_bases,
    patch_table,
)
from nlilab.measurements import Measurements
from nlilab.progress import progress
from nlilab.runtime.resume import Resume, optionally_saving

_MOST_TRAINING_PAIRS = 240
"""Their states are all held in memory."""
_FEWEST_CONTROLS = 50
"""At least so many control pairs are measured, if there are so many."""
_CONTROL_WEIGHT = 0.9
"""It is below 1, so that a block that carries the edit and the control alike ranks above one that carries nothing."""

Bases = dict[int, torch.Tensor]
"""By block, a basis [width, size] of its input."""


class FoundDirections(NamedTuple):
    directions: Measurements
    """Every test, on the held-out pairs."""
    controls: Measurements
    """The plain patches, on the control pairs."""
    subspaces: Measurements
    """Each learned direction. It has rows and no arrays."""
    lit_tokens: Measurements
    """The tokens that lie furthest along the first directions. It has rows and no arrays."""


class _Repetition(NamedTuple):
    """The search again, in some other way. What it finds says how far to trust the first."""

    name: str
    hooked: Hooked
    batches: Sequence[TrainingBatch]
    tested_on: Sequence[Aligned]
    seed: int = 1


class _Effects(NamedTuple):
    patches: list[SubspacePatch]
    exact: np.ndarray
    """[held-out pairs, patches]"""


def _mismatched(half: AlignedSet) -> list[Aligned]:
    """Each original input, paired with the original of a premise that is far from its own in their order."""
    by_premise = np.argsort(half.about["premise"], kind="stable")
    partners = np.roll(by_premise, len(by_premise) // 2)[by_premise.argsort()]
    return [mismatched(pair, half.pairs[partner]) for pair, partner in zip(half.pairs, partners, strict=True)]


class _Searcher:
    """Runs the searches on the first half of a set of pairs. Each one that ends is saved, and is not run again."""

    def __init__(self, aligned: AlignedSet, steps: int, resume: Resume | None) -> None:
        self._aligned = aligned
        self._steps = steps
        self._resume = resume
        self._first_half = aligned.first_half()
        self._chosen = sample(range(len(self._first_half.pairs)), _MOST_TRAINING_PAIRS)
        self._batch_indices = batches_of([self._first_half.pairs[index] for index in self._chosen])
        self.batches = self._batches_of(aligned.hooked, self._first_half.pairs)

    def _batches_of(
        self, hooked: Hooked, pairs: Sequence[Aligned], like: Sequence[TrainingBatch] = ()
    ) -> list[TrainingBatch]:
        """`pairs` stand for those of the first half, and are sampled and batched as those are."""
        return training_batches(hooked, [pairs[index] for index in self._chosen], self._batch_indices, like)

    def learn(
        self, what: str, hooked: Hooked, batches: Sequence[TrainingBatch], blocks: Sequence[int], seed: int = 1
    ) -> Bases:
        description = f"learning {what}"
        resume = resume_of(description, self._resume)
        if resume:
            resume = replace(resume, every=0)  # a search is long, and its basis small
        found = (resume and resume.load()) or {}
        with optionally_saving(resume, lambda: found) as between_searches:
            for block in progress(blocks[len(found) :], len(blocks), description, len(found)):
                found[str(block)] = search(hooked, batches, Site(RESIDUAL, block), self._steps, seed)
                between_searches()
        return {block: found[str(block)].to(hooked.model.device) for block in blocks}

    def _repetitions(self, seeds: int) -> Iterator[_Repetition]:
        """They are made one at a time, since each holds states in memory."""
        hooked = self._aligned.hooked
        held_out = self._aligned.held_out()
        for seed in range(2, seeds + 1):
            yield _Repetition(f"seed {seed}", hooked, self.batches, held_out.pairs, seed)

        batches = self._batches_of(hooked, _mismatched(self._first_half), like=self.batches)
        yield _Repetition("mismatched", hooked, batches, _mismatched(held_out))

        untrained = with_random_weights(hooked, self._aligned.pairs[0])
        batches = self._batches_of(untrained, self._first_half.pairs, like=self.batches)
        yield _Repetition("random weights", untrained, batches, held_out.pairs)

    def repeat(self, blocks: Sequence[int], seeds: int) -> list[_Effects]:
        """Search those blocks again from other seeds, on mismatched pairs and in an untrained model."""
        effects = []
        for name, hooked, batches, tested_on, seed in self._repetitions(seeds):
            patches = of_learned_bases(self.learn(name, hooked, batches, blocks, seed), name)
            measured = measure_patches(self._aligned.hooked, patches, tested_on, name, self._resume, hooked)
            effects.append(_Effects(patches, measured["exact"]))
        return effects


def _plain_patches(hooked: Hooked, learned: Bases, screened: Mapping[str, np.ndarray]) -> list[SubspacePatch]:
    """At each block: the whole state, the learned subspaces, and as many of the best neurons or random directions."""
    device = hooked.model.device
    patches = []
    for site in hooked.block_inputs:
        width = hooked.widths[site]
        on_first_half, _ = scores(screened, site, INDIRECT)
        best_neurons = np.argsort(-on_first_half, kind="stable")[: SIZES[-1]]
        patches.append(SubspacePatch(site.block, WHOLE_STATE, width, PATCHED, None))
        patches += of_each_size(site.block, LEARNED, learned[site.block])
        patches += of_each_size(site.block, "neurons", torch.eye(width)[:, best_neurons].to(device))
        patches += of_each_size(site.block, "random", random_basis(width, 0).to(device))
    return patches


def _on_control(
    hooked: Hooked, patches: Sequence[SubspacePatch], rows: Sequence[MinimalPair], resume: Resume | None
) -> dict[str, np.ndarray]:
    """The patches' effects on those control pairs whose edit is not cut off, with the number of each one's premise."""
    pairs = []
    premises = []
    for row in rows:
        pair = align(row, hooked.subject)
        if pair is not None:
            pairs.append(pair)
            premises.append(row["premise"])
    check_extremes(hooked, pairs)
    measured = measure_patches(hooked, patches, pairs, "the control", resume)
    premise_numbers, _ = pd.factorize(np.array(premises))
    return {**measured, "premise": premise_numbers}


def _shares(measured: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    """[count]: the first patches' shares of the total effect, which are zero if there is none."""
    return measured["exact"][:, :count].sum(axis=0) / (measured["total"].sum() or np.inf)


def _most_promising(
    patches: Sequence[SubspacePatch],
    on_edit: Mapping[str, np.ndarray],
    on_control: Mapping[str, np.ndarray],
    count: int | None,
) -> list[int]:
    """The blocks at which a learned subspace carries most, up to the whole state's share, less that of the control."""
    table = patch_table(patches).assign(share=_shares(on_edit, len(patches)))
    of_whole_state = table["share"].where(table["method"] == WHOLE_STATE).groupby(table["block"]).transform("max")
    of_control = abs(_shares(on_control, len(patches)))
    table["lead"] = np.minimum(table["share"], of_whole_state) - _CONTROL_WEIGHT * of_control
    by_block = table[table["method"] == LEARNED].groupby("block")["lead"].max()
    return sorted(by_block.sort_values(ascending=False, kind="stable").index[:count])


def _agreement_with(learned: Bases, patch: SubspacePatch) -> float:
    if patch.basis is None:
        return np.nan
    return agreement(patch.basis, learned[patch.block][:, : patch.size])


def _all_tests(held_out: AlignedSet, totals: np.ndarray, effects: Sequence[_Effects], learned: Bases) -> Measurements:
    patches = [patch for part in effects for patch in part.patches]
    rows = patch_table(patches).assign(agreement=[_agreement_with(learned, patch) for patch in patches])
    arrays = {**held_out.about, "total": totals, "exact": np.hstack([part.exact for part in effects])}
    return Measurements(rows, arrays, held_out.record)


def learn_directions(
    aligned: AlignedSet,
    screened: Mapping[str, np.ndarray],
    control: Pairs,
    steps: int,
    seeds: int,
    checked: int | None,
    resume: Resume | None = None,
) -> FoundDirections:
    """Only the `checked` most promising blocks get the tests that take further searches."""
    hooked = aligned.hooked
    held_out = aligned.held_out()
    searcher = _Searcher(aligned, steps, resume)
    learned = searcher.learn("directions", hooked, searcher.batches, [site.block for site in hooked.block_inputs])

    plain_patches = _plain_patches(hooked, learned, screened)
    patches = plain_patches + of_learned_bases(learned, UNDONE)
    on_edit = measure_patches(hooked, patches, held_out.pairs, "directions", resume)
    control_rows = sample(control.rows, max(len(held_out.pairs) // 2, _FEWEST_CONTROLS))
    on_control = _on_control(hooked, plain_patches, control_rows, resume)

    blocks = _most_promising(plain_patches, on_edit, on_control, checked)
    effects = [_Effects(patches, on_edit["exact"]), *searcher.repeat(blocks, seeds)]

    # What is learned on the held-out half can't be measured there. Only its agreement with the first search counts.
    other_pairs = sample(held_out.pairs, _MOST_TRAINING_PAIRS)
    other_batches = training_batches(hooked, other_pairs, batches_of(other_pairs))
    other_bases = searcher.learn("the other half", hooked, other_batches, blocks, seeds + 1)
    other_patches = of_learned_bases(other_bases, "other half")
    effects.append(_Effects(other_patches, np.full((len(held_out.pairs), len(other_patches)), np.nan, np.float32)))

    vectors = vector_table(hooked, searcher.batches, learned)
    tokens = token_table(hooked, other_batches, vectors[vectors["block"].isin(blocks)])
    return FoundDirections(
        directions=_all_tests(held_out, on_edit["total"], effects, learned),
        controls=Measurements(patch_table(plain_patches), on_control, {**aligned.record, "control": control.record}),
        subspaces=Measurements(vectors, {}, aligned.record),
        lit_tokens=Measurements(tokens, {}, aligned.record),
    )
