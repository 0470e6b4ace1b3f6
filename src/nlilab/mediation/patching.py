"""Exact patches of tokens, heads and neurons. Each starts from the plain run, at the first site that it changes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import torch

from nlilab.mediation.alignment import Aligned
from nlilab.mediation.screening import estimate, total_effects
from nlilab.mediation.sites import ABLATION, EDIT, HEAD, INDIRECT, RESIDUAL, TOKENS, Site
from nlilab.mediation.stack import Runs, Stack, State

Patch = Mapping[Site, Sequence[int] | np.ndarray]
"""The dimensions that are replaced together, at one site or at several."""
_POSITIONS_AT_ONCE = {"cpu": 2048, "mps": 8192, "cuda": 32768}


class Experiment(Protocol):
    """Measures a few pairs. For each it gives the `total` effect, and arrays with an entry for each of `rows`."""

    @property
    def rows(self) -> Sequence[Mapping[str, Any]]: ...

    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]: ...


class Patches:
    """Many patches, made ready once and applied to pair after pair."""

    def __init__(self, stack: Stack, patches: Sequence[Patch]) -> None:
        self.stack = stack
        self._first = np.array([min(map(stack.sites.index, patch)) for patch in patches])
        self._touches = {site: np.array([site in patch for patch in patches]) for site in stack.sites}
        self.columns: dict[Site, torch.Tensor] = {}
        """[patches, width]: the dimensions that each patch replaces."""
        for site in {site for patch in patches for site in patch}:
            columns = np.zeros((len(patches), stack.width(site)), dtype=bool)
            for row, patch in zip(columns, patches, strict=True):
                row[np.array(patch.get(site, ()), dtype=int)] = True
            self.columns[site] = torch.tensor(columns, device=stack.model.device)

    def indirect(
        self, runs: Runs, tokens: torch.Tensor | None = None, present: torch.Tensor | None = None
    ) -> torch.Tensor:
        """[patches]: the change in the original's probability of entailment when it takes the edited run's values.

        `tokens` are the positions to patch, and `present` the attention mask from then on, each [patches, positions].
        By default they are the shared tokens, and the original's mask.
        """
        values = {site: runs.states[site].value[1] for site in self.columns}
        tokens, present = runs.shared if tokens is None else tokens, runs.present[:1] if present is None else present
        return self._effects(runs, 0, values, tokens, present)

    def ablation(self, runs: Runs, means: Mapping[Site, torch.Tensor]) -> torch.Tensor:
        """[patches]: the change in the edited input's probability when its span takes the `means`."""
        return self._effects(runs, 1, means, runs.inserted, runs.present[1:])

    @torch.no_grad()
    def _effects(
        self, runs: Runs, side: int, values: Mapping[Site, torch.Tensor], tokens: torch.Tensor, present: torch.Tensor
    ) -> torch.Tensor:
        stack, count = self.stack, len(self._first)
        tokens, present = tokens.expand(count, -1), present.expand(count, -1)
        size = max(1, _POSITIONS_AT_ONCE[tokens.device.type] // tokens.shape[1])
        order, patched = np.argsort(self._first, kind="stable"), torch.empty(count, device=tokens.device)
        for start in range(0, count, size):
            rows, state = order[start : start + size], None
            for number, site in list(enumerate(stack.sites))[self._first[rows[0]] :]:
                # A row joins the batch at its first site.
                joining = int((self._first[rows] == number).sum())
                if state is None or joining:
                    state = _joined(state, runs.states[site], side, joining)
                active = rows[: len(state.value)]
                if len(touched := np.flatnonzero(self._touches[site][active])):
                    chosen = active[touched]
                    where = tokens[chosen, : state.value.shape[1], None] & self.columns[site][chosen, None]
                    state.value[touched] = torch.where(where, values[site], state.value[touched])
                state = stack.step(site, state, present[active])
            assert state
            patched[rows] = stack.probability(stack.logits(state))
        return patched - stack.probability(runs.logits[side])


def _joined(state: State | None, plain: State, side: int, count: int) -> State:
    """A new state: this one, and then `count` copies of one of the plain runs."""
    copies = State(*(part[side].expand(count, -1, -1) for part in plain))
    return State(*map(torch.cat, zip(*([state, copies] if state else [copies]), strict=True)))


PARTS = (*TOKENS, "shared")


class TokensAndHeads:
    """Measures pairs. `rows` says what each entry of `exact` is."""

    def __init__(self, stack: Stack) -> None:
        self.stack, self._blocks = stack, range(1, len(stack.blocks) + 1)
        dimensions = torch.arange(stack.model.config.hidden_size).view(stack.heads, -1).numpy()
        self._tokens = Patches(stack, [{Site(RESIDUAL, b): dimensions.ravel()} for b in self._blocks for _ in PARTS])
        self._heads = Patches(stack, [{Site(HEAD, block): head} for block in self._blocks for head in dimensions])
        self.rows: list[dict[str, object]] = [
            *({"site": RESIDUAL, "block": block, "tokens": part} for block in self._blocks for part in PARTS),
            *(
                {"site": HEAD, "block": block, "tokens": "shared", "unit": head}
                for block in self._blocks
                for head in range(stack.heads)
            ),
        ]

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
        batch = self.stack.plain(pairs)
        for index, total in enumerate(total_effects(self.stack, batch)):
            runs = batch.pair(index)
            tokens = torch.cat([*(runs.kinds == kind for kind in range(len(TOKENS))), runs.shared])
            # The edited span counts only if it can be attended to, so its patch brings the edited run's mask.
            present = runs.present[[int(part == EDIT) for part in range(len(PARTS))]]
            by_token = self._tokens.indirect(runs, *(rows.repeat(len(self._blocks), 1) for rows in (tokens, present)))
            yield {"total": total, "exact": torch.cat([by_token, self._heads.indirect(runs)])}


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
