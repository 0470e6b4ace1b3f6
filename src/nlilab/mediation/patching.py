"""Exact patches of one pair. Each patched run starts from the plain run's state at the first site that it changes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import torch

from nlilab.mediation.alignment import Aligned
from nlilab.mediation.sites import Site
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
