"""Exact effects of chosen neurons: one at a time, and in growing groups."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from nlilab.mediation.alignment import Aligned
from nlilab.mediation.patching import Patch, Patches
from nlilab.mediation.screening import estimate, total_effects
from nlilab.mediation.sites import ABLATION, INDIRECT, Site
from nlilab.mediation.stack import Stack

Neuron = Mapping[str, Any]
"""Its `site`, `block` and `unit`."""


def _site(neuron: Neuron) -> Site:
    return Site(neuron["site"], neuron["block"])


class Singles:
    """Measures pairs. `exact` follows `neurons`, each of which names the `effect` to take."""

    def __init__(self, stack: Stack, neurons: Sequence[Neuron], means: Mapping[Site, torch.Tensor]) -> None:
        self.stack, self.rows, self._means = stack, neurons, means
        self._places = [[n for n, row in enumerate(neurons) if row["effect"] == name] for name in (INDIRECT, ABLATION)]
        self._indirect, self._ablation = (
            Patches(stack, [{_site(neurons[n]): [neurons[n]["unit"]]} for n in places]) for places in self._places
        )

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        batch = self.stack.plain(pairs)
        for index, total in enumerate(total_effects(self.stack, batch)):
            runs, exact = batch.pair(index), total.new_empty(len(self.rows))
            exact[self._places[0]] = self._indirect.indirect(runs)
            exact[self._places[1]] = self._ablation.ablation(runs, self._means)
            yield {"total": total, "exact": exact}


def group_sizes(count: int) -> list[int]:
    """1, 2, 4 and so on, and then all."""
    return [*(2**power for power in range((count - 1).bit_length())), count]


class Groups:
    """Measures pairs: the `exact` joint effect of each group in `rows`, and the `estimated` sum of its single effects.

    `ranked` holds each site's neurons, best first. Draw 0 is the top of that ranking. Each other draw swaps every
    neuron for a random one of the same block.
    """

    def __init__(self, stack: Stack, ranked: Sequence[Neuron], draws: int) -> None:
        self.stack = stack
        self.rows: list[dict[str, object]] = []
        patches: list[Patch] = []
        for draw in range(draws + 1):
            rng = np.random.default_rng(draw)
            swaps = {site: (rng.permutation if draw else np.arange)(stack.width(site)) for site in stack.sites}
            for kind in dict.fromkeys(row["site"] for row in ranked):
                members = [row for row in ranked if row["site"] == kind]
                for size in group_sizes(len(members)):
                    patch = defaultdict(list)
                    for row in members[:size]:
                        patch[_site(row)].append(int(swaps[_site(row)][row["unit"]]))
                    patches.append(dict(patch))
                    self.rows.append({"site": kind, "size": size, "draw": draw})
        self._patches = Patches(stack, patches)

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        batch, singles = estimate(self.stack, pairs, {})
        sums = sum(singles[site.key(INDIRECT)] @ columns.T.float() for site, columns in self._patches.columns.items())
        assert isinstance(sums, torch.Tensor)
        for index, total in enumerate(total_effects(self.stack, batch)):
            yield {"total": total, "exact": self._patches.indirect(batch.pair(index)), "estimated": sums[index]}
