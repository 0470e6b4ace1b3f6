"""Exact indirect effects, block by block, of each kind of token and of each attention head."""

from collections.abc import Iterator, Sequence

import torch

from nlilab.mediation.alignment import Aligned
from nlilab.mediation.patching import Patches
from nlilab.mediation.screening import total_effects
from nlilab.mediation.sites import EDIT, HEAD, RESIDUAL, TOKENS, Site
from nlilab.mediation.stack import Stack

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
