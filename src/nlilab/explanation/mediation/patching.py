"""Exact patches of tokens, heads and neurons. Each starts from the plain run, at the first block that it changes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, NotRequired, Protocol, TypedDict

import numpy as np
import torch

from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.hooks import Edit, Hooked, RecordedRun
from nlilab.explanation.mediation.screening import estimate, total_effects
from nlilab.explanation.mediation.sites import ABLATION, EDIT, HEADS, INDIRECT, RESIDUAL, TOKENS, Site

Patch = Mapping[Site, Sequence[int] | np.ndarray]
"""The dimensions that are replaced together, at one site or at several."""
_ALL_SHARED = "shared"
"""All the tokens that both inputs have, whatever their kind."""


class Neuron(TypedDict):
    site: str
    block: int
    unit: int
    effect: NotRequired[str]
    """Which of its effects to measure."""


class Experiment(Protocol):
    """Measures a few pairs. For each it gives the `total` effect, and arrays with an entry for each of `rows`."""

    @property
    def rows(self) -> Sequence[Mapping[str, object]]: ...

    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]: ...


class _Replacement(NamedTuple):
    """What a patch puts in at one site."""

    positions: torch.Tensor
    """[1, positions]: whether each is patched."""
    values: torch.Tensor
    """[1, positions, width], or [width] for the same at each position."""


class Patches:
    """Many patches, made ready once and applied to pair after pair. The runs that it is given are of one pair."""

    def __init__(self, hooked: Hooked, patches: Sequence[Patch]) -> None:
        self._hooked = hooked
        self._patches = patches
        self._first_blocks = np.array([min(site.block for site in patch) for patch in patches])
        sites = dict.fromkeys(site for patch in patches for site in patch)
        self.masks = {site: self._mask(site) for site in sites}
        """By site, [patches, width]: whether each patch replaces each dimension."""

    def _mask(self, site: Site) -> torch.Tensor:
        mask = np.zeros((len(self._patches), self._hooked.widths[site]), dtype=bool)
        for row, patch in zip(mask, self._patches, strict=True):
            row[np.array(patch.get(site, ()), dtype=int)] = True
        return torch.tensor(mask, device=self._hooked.model.device)

    def indirect(self, original: RecordedRun, edited: RecordedRun) -> torch.Tensor:
        """[patches]: the change in the original's probability when its shared tokens take the edited run's values."""
        replacements = {
            site: _Replacement(original.shared(site), original.taken_from(edited, site)) for site in self.masks
        }
        return self._effects(original, replacements)

    def ablation(self, edited: RecordedRun, means: Mapping[Site, torch.Tensor]) -> torch.Tensor:
        """[patches]: the change in the edited input's probability when its span takes the `means`."""
        replacements = {site: _Replacement(edited.kinds[site.block] == EDIT, means[site]) for site in self.masks}
        return self._effects(edited, replacements)

    def _edits(self, batch: np.ndarray, replacements: Mapping[Site, _Replacement]) -> dict[Site, Edit]:
        """They apply each of the patches with those indices to one copy of the input."""
        edits: dict[Site, Edit] = {}
        for site in {site for index in batch for site in self._patches[index]}:
            positions, values = replacements[site]
            is_replaced = positions[..., None] & self.masks[site][batch, None]
            edits[site] = partial(torch.where, is_replaced, values)
        return edits

    def _effects(self, run: RecordedRun, replacements: Mapping[Site, _Replacement]) -> torch.Tensor:
        probabilities = run.scores.new_empty(len(self._patches))
        for block in np.unique(self._first_blocks):
            starting_there = np.flatnonzero(self._first_blocks == block)
            for batch in np.array_split(starting_there, math.ceil(len(starting_there) / run.patches_at_once)):
                copies = run.summary.new_zeros(len(batch))
                scores = self._hooked.patched(run, copies, self._edits(batch, replacements))
                probabilities[batch] = self._hooked.probability(scores)
        return probabilities - self._hooked.probability(run.scores)


class TokensAndHeads:
    """The experiment that patches each kind of token at each block's input, and each attention head.

    The edited span has no counterpart in the original. Its patch is the edited run with the original's shared tokens.
    """

    def __init__(self, hooked: Hooked, *, kinds_only: bool = False) -> None:
        """`kinds_only` leaves out the heads, and the shared tokens as a whole."""
        self._hooked = hooked
        self._kinds_only = kinds_only
        self.rows: list[dict[str, object]] = []
        """What each entry of `exact` is."""
        token_groups = TOKENS if kinds_only else (*TOKENS, _ALL_SHARED)
        for site in hooked.block_inputs:
            self.rows += [{"site": RESIDUAL, "block": site.block, "tokens": group} for group in token_groups]

        head_sites = [] if kinds_only else [site for site in hooked.sites if site.kind in HEADS]
        patches: list[Patch] = []
        for site in head_sites:
            by_head = np.arange(hooked.widths[site]).reshape(hooked.heads(site), -1)
            for head, dimensions in enumerate(by_head):
                patches.append({site: dimensions})
                self.rows.append({"site": site.kind, "block": site.block, "tokens": _ALL_SHARED, "unit": head})
        self._heads = Patches(hooked, patches)

    def _by_token(self, original: RecordedRun, edited: RecordedRun, site: Site) -> torch.Tensor:
        """[pairs, groups of tokens]: the effect of patching each group at that block's input."""
        hooked = self._hooked
        groups = [original.kinds[site.block] == kind for kind in range(len(TOKENS))]
        if not self._kinds_only:
            groups.append(original.shared(site))
        states = original.states[site]
        versions = torch.where(torch.stack(groups)[..., None], original.taken_from(edited, site), states)

        log_odds = hooked.subject.log_odds(original.scores).repeat(len(versions), 1)
        is_changed = (versions != states).flatten(1).any(dim=1)
        if is_changed.any():  # many kinds are absent, or as yet untouched by the edit
            log_odds[is_changed] = hooked.replaced(original, site, versions[is_changed])
        log_odds[EDIT] = hooked.replaced(edited, site, edited.taken_from(original, site)[None])[0]
        return (log_odds.sigmoid() - hooked.probability(original.scores)).T

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        hooked = self._hooked
        original, edited = hooked.plain(pairs, [RESIDUAL])
        by_token = torch.cat([self._by_token(original, edited, site) for site in hooked.block_inputs], dim=1)
        for pair, total, exact in zip(pairs, total_effects(hooked, original, edited), by_token, strict=True):
            if not self._kinds_only:
                exact = torch.cat([exact, self._heads.indirect(*hooked.plain([pair]))])
            yield {"total": total, "exact": exact}


def _site(neuron: Neuron) -> Site:
    return Site(neuron["site"], neuron["block"])


class Singles:
    """The experiment that patches single neurons. `exact` follows `neurons`, each of which names its `effect`."""

    def __init__(self, hooked: Hooked, neurons: Sequence[Neuron], means: Mapping[Site, torch.Tensor]) -> None:
        self._hooked = hooked
        self._means = means
        self.rows = neurons
        self._indirect_rows = [index for index, neuron in enumerate(neurons) if neuron["effect"] == INDIRECT]
        self._ablation_rows = [index for index, neuron in enumerate(neurons) if neuron["effect"] == ABLATION]
        patches = [{_site(neuron): [neuron["unit"]]} for neuron in neurons]
        self._indirect = Patches(hooked, [patches[index] for index in self._indirect_rows])
        self._ablation = Patches(hooked, [patches[index] for index in self._ablation_rows])

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        for pair in pairs:
            original, edited = self._hooked.plain([pair])
            exact = original.scores.new_empty(len(self.rows))
            exact[self._indirect_rows] = self._indirect.indirect(original, edited)
            exact[self._ablation_rows] = self._ablation.ablation(edited, self._means)
            yield {"total": total_effects(self._hooked, original, edited)[0], "exact": exact}


def _group_sizes(count: int) -> list[int]:
    """1, 2, 4 and so on, and then all."""
    powers_below = [2**power for power in range((count - 1).bit_length())]
    return [*powers_below, count]


def _stand_ins(hooked: Hooked, draw: int) -> dict[Site, np.ndarray]:
    """By site, [width]: the unit that is patched in each one's place. In draw 0, that is the unit itself."""
    if draw == 0:
        return {site: np.arange(hooked.widths[site]) for site in hooked.sites}
    rng = np.random.default_rng(draw)
    return {site: rng.permutation(hooked.widths[site]) for site in hooked.sites}


def _group_patch(members: Sequence[Neuron], stand_ins: Mapping[Site, np.ndarray]) -> Patch:
    units = defaultdict(list)
    for neuron in members:
        site = _site(neuron)
        units[site].append(int(stand_ins[site][neuron["unit"]]))
    return dict(units)


class Groups:
    """The experiment that patches groups of neurons: `exact` is a group's joint effect, and `estimated` its sum.

    `ranked` holds the neurons of each kind of site, best first. Draw 0 is the top of that ranking. Each other draw
    swaps every neuron for a random one of the same block.
    """

    def __init__(self, hooked: Hooked, ranked: Sequence[Neuron], draws: int) -> None:
        self._hooked = hooked
        by_kind = defaultdict(list)
        for neuron in ranked:
            by_kind[neuron["site"]].append(neuron)

        self.rows: list[dict[str, object]] = []
        patches = []
        for draw in range(draws + 1):
            stand_ins = _stand_ins(hooked, draw)
            for kind, neurons in by_kind.items():
                for size in _group_sizes(len(neurons)):
                    patches.append(_group_patch(neurons[:size], stand_ins))
                    self.rows.append({"site": kind, "size": size, "draw": draw})
        self._patches = Patches(hooked, patches)

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        singles = estimate(self._hooked, pairs, means={})
        sums = singles["total"].new_zeros(len(pairs), len(self.rows))
        for site, mask in self._patches.masks.items():
            sums += singles[site.key(INDIRECT)] @ mask.T.float()
        for pair, total, summed in zip(pairs, singles["total"], sums, strict=True):
            exact = self._patches.indirect(*self._hooked.plain([pair]))
            yield {"total": total, "exact": exact, "estimated": summed}
