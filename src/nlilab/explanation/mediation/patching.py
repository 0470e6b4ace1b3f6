"""Exact patches of tokens, heads and neurons. Each starts from the plain run, at the first block that it changes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch

from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.hooks import POSITIONS_AT_ONCE, Hooked, Run
from nlilab.explanation.mediation.screening import estimate, total_effects
from nlilab.explanation.mediation.sites import ABLATION, EDIT, HEADS, INDIRECT, RESIDUAL, TOKENS, Site

Patch = Mapping[Site, Sequence[int] | np.ndarray]
"""The dimensions that are replaced together, at one site or at several."""


class Experiment(Protocol):
    """Measures a few pairs. For each it gives the `total` effect, and arrays with an entry for each of `rows`."""

    @property
    def rows(self) -> Sequence[Mapping[str, Any]]: ...

    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]: ...


class Patches:
    """Many patches, made ready once and applied to pair after pair. Its runs are those of one pair."""

    def __init__(self, hooked: Hooked, patches: Sequence[Patch]) -> None:
        self.hooked, self._patches = hooked, patches
        self._first = np.array([min(site.block for site in patch) for patch in patches])
        self.columns: dict[Site, torch.Tensor] = {}
        """[patches, width]: the dimensions that each patch replaces."""
        for site in dict.fromkeys(site for patch in patches for site in patch):
            columns = np.zeros((len(patches), hooked.widths[site]), dtype=bool)
            for row, patch in zip(columns, patches, strict=True):
                row[np.array(patch.get(site, ()), dtype=int)] = True
            self.columns[site] = torch.tensor(columns, device=hooked.model.device)

    def indirect(self, original: Run, edited: Run) -> torch.Tensor:
        """[patches]: the change in the original's probability when its shared tokens take the edited run's values."""
        values = {site: (original.shared(site), original.taken_from(edited, site)) for site in self.columns}
        return self._effects(original, values)

    def ablation(self, edited: Run, means: Mapping[Site, torch.Tensor]) -> torch.Tensor:
        """[patches]: the change in the edited input's probability when its span takes the `means`."""
        return self._effects(edited, {site: (edited.kinds[site.block] == EDIT, means[site]) for site in self.columns})

    def _effects(self, run: Run, values: Mapping[Site, tuple[torch.Tensor, torch.Tensor]]) -> torch.Tensor:
        """`values` has the positions to patch, and what to put there."""
        hooked, patched = self.hooked, run.scores.new_empty(len(self._first))
        size = max(1, POSITIONS_AT_ONCE[patched.device.type] // run.inputs["input_ids"].shape[1])
        for block in np.unique(self._first):
            alike = np.flatnonzero(self._first == block)
            for rows in np.array_split(alike, -(-len(alike) // size)):
                edits = {
                    site: partial(
                        torch.where, values[site][0][..., None] & self.columns[site][rows, None], values[site][1]
                    )
                    for site in {site for row in rows for site in self._patches[row]}
                }
                patched[rows] = hooked.probability(hooked.patched(run, run.summary.new_zeros(len(rows)), edits))
        return patched - hooked.probability(run.scores)


PARTS = (*TOKENS, "shared")


class TokensAndHeads:
    """Measures pairs. `rows` says what each entry of `exact` is.

    The edited span has no counterpart in the original. Its patch is the edited run with the original's shared tokens.
    """

    def __init__(self, hooked: Hooked, *, kinds_only: bool = False) -> None:
        """`kinds_only` leaves out the heads, and the shared tokens as a whole."""
        self.hooked, self._parts = hooked, TOKENS if kinds_only else PARTS
        self._inputs = [site for site in hooked.sites if site.kind == RESIDUAL]
        heads = {
            (site, unit): dimensions
            for site in hooked.sites
            if site.kind in HEADS and not kinds_only
            for unit, dimensions in enumerate(np.arange(hooked.widths[site]).reshape(hooked.heads(site), -1))
        }
        self._heads = Patches(hooked, [{site: dimensions} for (site, _), dimensions in heads.items()])
        self.rows: list[dict[str, object]] = [
            *({"site": RESIDUAL, "block": site.block, "tokens": part} for site in self._inputs for part in self._parts),
            *({"site": site.kind, "block": site.block, "tokens": "shared", "unit": unit} for site, unit in heads),
        ]

    def _by_token(self, original: Run, edited: Run, site: Site) -> torch.Tensor:
        hooked, own, new = self.hooked, original.states[site], original.taken_from(edited, site)
        tokens = torch.stack(
            [*(original.kinds[site.block] == kind for kind in range(len(TOKENS))), original.shared(site)]
        )
        versions = torch.where(tokens[: len(self._parts), ..., None], new, own)
        odds = hooked.subject.log_odds(original.scores).repeat(len(versions), 1)
        if (changed := (versions != own).flatten(1).any(dim=1)).any():  # many kinds are absent, or as yet untouched
            odds[changed] = hooked.replaced(original, site, versions[changed])
        odds[EDIT] = hooked.replaced(edited, site, edited.taken_from(original, site)[None])[0]
        return (odds.sigmoid() - hooked.probability(original.scores)).T

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        original, edited = self.hooked.plain(pairs, [RESIDUAL])
        by_token = torch.cat([self._by_token(original, edited, site) for site in self._inputs], dim=1)
        for pair, total, exact in zip(pairs, total_effects(self.hooked, original, edited), by_token, strict=True):
            heads = [self._heads.indirect(*self.hooked.plain([pair]))] if self._heads.columns else []
            yield {"total": total, "exact": torch.cat([exact, *heads])}


Neuron = Mapping[str, Any]
"""Its `site`, `block` and `unit`."""


def _site(neuron: Neuron) -> Site:
    return Site(neuron["site"], neuron["block"])


class Singles:
    """Measures pairs. `exact` follows `neurons`, each of which names the `effect` to take."""

    def __init__(self, hooked: Hooked, neurons: Sequence[Neuron], means: Mapping[Site, torch.Tensor]) -> None:
        self.hooked, self.rows, self._means = hooked, neurons, means
        self._places = [[n for n, row in enumerate(neurons) if row["effect"] == name] for name in (INDIRECT, ABLATION)]
        self._indirect, self._ablation = (
            Patches(hooked, [{_site(neurons[n]): [neurons[n]["unit"]]} for n in places]) for places in self._places
        )

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        for pair in pairs:
            original, edited = self.hooked.plain([pair])
            exact = original.scores.new_empty(len(self.rows))
            exact[self._places[0]] = self._indirect.indirect(original, edited)
            exact[self._places[1]] = self._ablation.ablation(edited, self._means)
            yield {"total": total_effects(self.hooked, original, edited)[0], "exact": exact}


def group_sizes(count: int) -> list[int]:
    """1, 2, 4 and so on, and then all."""
    return [*(2**power for power in range((count - 1).bit_length())), count]


class Groups:
    """Measures pairs: the `exact` joint effect of each group in `rows`, and the `estimated` sum of its single effects.

    `ranked` holds each site's neurons, best first. Draw 0 is the top of that ranking. Each other draw swaps every
    neuron for a random one of the same block.
    """

    def __init__(self, hooked: Hooked, ranked: Sequence[Neuron], draws: int) -> None:
        self.hooked = hooked
        self.rows: list[dict[str, object]] = []
        patches: list[Patch] = []
        for draw in range(draws + 1):
            rng = np.random.default_rng(draw)
            swaps = {site: (rng.permutation if draw else np.arange)(hooked.widths[site]) for site in hooked.sites}
            for kind in dict.fromkeys(row["site"] for row in ranked):
                members = [row for row in ranked if row["site"] == kind]
                for size in group_sizes(len(members)):
                    patch = defaultdict(list)
                    for row in members[:size]:
                        patch[_site(row)].append(int(swaps[_site(row)][row["unit"]]))
                    patches.append(dict(patch))
                    self.rows.append({"site": kind, "size": size, "draw": draw})
        self._patches = Patches(hooked, patches)

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        singles = estimate(self.hooked, pairs, {})
        sums = sum(singles[site.key(INDIRECT)] @ columns.T.float() for site, columns in self._patches.columns.items())
        assert isinstance(sums, torch.Tensor)
        for pair, total, summed in zip(pairs, singles["total"], sums, strict=True):
            yield {"total": total, "exact": self._patches.indirect(*self.hooked.plain([pair])), "estimated": summed}
