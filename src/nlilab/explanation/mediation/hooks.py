"""Read and change the states of any model, through hooks on its own forward pass.

A patched run starts from the states of a plain one: the blocks before its first change hand back their stored outputs.
In a causal model, the tokens before the edit are run once, and are no part of any run's states.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils._pytree import tree_map_only

from nlilab.explanation.mediation.alignment import Aligned, Both, with_summary
from nlilab.explanation.mediation.sites import CROSS_HEAD, EDIT, FEED_FORWARD, KINDS, SEPARATOR, SUMMARY, Site
from nlilab.models.layouts import find_modules
from nlilab.models.prompted import cache_argument
from nlilab.models.subjects import Subject
from nlilab.runtime.onednn import fast_linear

Edit = Callable[[torch.Tensor], torch.Tensor]
"""From the values at a site, [inputs, positions, width], to those that take their place."""
POSITIONS_AT_ONCE = {"cpu": 2048, "mps": 8192, "cuda": 32768}


@dataclass(frozen=True)
class Run:
    """The plain run of one side of some pairs."""

    inputs: dict[str, Any]
    padding: int
    summary: torch.Tensor
    """[pairs]: the position that the prediction is read from."""
    kinds: dict[int, torch.Tensor]
    """By block, [pairs, positions]: indices into TOKENS, and -1 for padding."""
    partners: dict[int, torch.Tensor]
    """Likewise: where the pair's other input has each shared token."""
    states: dict[Site, torch.Tensor]
    """[pairs, positions, width]"""
    outputs: dict[int, Any]
    """What each block returned."""
    scores: torch.Tensor
    """[pairs, labels]"""

    def shared(self, site: Site) -> torch.Tensor:
        """[pairs, positions]"""
        return (self.kinds[site.block] >= 0) & (self.kinds[site.block] != EDIT)

    def taken_from(self, other: "Run", site: Site) -> torch.Tensor:
        """Its states, with those of the pairs' other inputs on the shared tokens."""
        theirs = other.states[site].detach().take_along_dim(self.partners[site.block][..., None], dim=1)
        return torch.where(self.shared(site)[..., None], theirs, self.states[site].detach())


def on_input(module: torch.nn.Module, edit: Edit) -> Any:
    """A hook that edits its first argument. Use it in a `with`."""

    def hook(_: Any, given: tuple, named: dict[str, Any]) -> tuple[tuple, dict[str, Any]]:
        if given:
            return (edit(given[0]), *given[1:]), named
        return given, named | {"hidden_states": edit(named["hidden_states"])}

    return module.register_forward_pre_hook(hook, with_kwargs=True)


class Hooked:
    """It leaves its model unfit to train. `checks.checked` makes one that is known to work."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.model = subject, subject.model.requires_grad_(False)
        stacks = find_modules(subject.name, self.model, subject.options.get("sites"))
        numbers = count(1)
        self.stacks = [[next(numbers) for _ in stack] for stack in stacks]
        """The numbers of each one's blocks."""
        self.modules: dict[Site, torch.nn.Module] = {
            Site(kind, number): module
            for number, block in enumerate((block for stack in stacks for block in stack), 1)
            for kind, module in zip((k for k in KINDS if k != CROSS_HEAD or len(block) == 4), block, strict=True)
        }
        self.sites, self.blocks = list(self.modules), [block[0] for stack in stacks for block in stack]
        self._cache = cache_argument(self.model.base_model)
        self.widths: dict[Site, int] = {}
        """Known after the first run."""
        self.narrowed: list[torch.nn.Module] = []
        """Layers of the last block that a patched run gives the summary token alone, if no other is read."""

    def heads(self, site: Site) -> int:
        decoder = site.block not in self.stacks[0] and getattr(self.model.config, "decoder_attention_heads", None)
        return decoder or self.model.config.get_text_config().num_attention_heads

    def has_other_tokens(self, site: Site) -> bool:
        """Whether any but the summary token counts there."""
        return site != self.sites[-1] and not (self.subject.decoder_start and site.block in self.stacks[-1])

    def probability(self, scores: torch.Tensor) -> torch.Tensor:
        return self.subject.log_odds(scores).sigmoid()

    def _padded(self, rows: Sequence[np.ndarray], fill: int, side: str = "right") -> torch.Tensor:
        return pad_sequence(list(map(torch.as_tensor, rows)), True, fill, side).to(self.model.device)

    def _kinds(self, pair: Aligned, start: int) -> list[Both]:
        """By stack. A classifier's decoder reads the input again, one place later."""
        if len(self.stacks) == 1:
            return [[side[start:] for side in pair.kinds]]
        given = len(self.subject.decoder_start)
        later = [np.full(given, SEPARATOR) if given else np.r_[SEPARATOR, side[:-1]] for side in pair.kinds]
        return [pair.kinds, with_summary(later, -1)]

    def plain(
        self, pairs: Sequence[Aligned], kept: Collection[str] = KINDS, sides: Sequence[int] = (0, 1)
    ) -> list[Run]:
        """The original inputs, and the edited. Where gradients are enabled, each state of a `kept` kind has one."""
        starts, before = [pair.unchanged * self.subject.causal for pair in pairs], {}
        if any(starts):
            ids = self._padded([pair.ids[0][:start] for pair, start in zip(pairs, starts, strict=True)], -1, "left")
            places = {"attention_mask": (ids >= 0).long(), "position_ids": ((ids >= 0).cumsum(1) - 1).clamp(min=0)}
            with torch.no_grad(), fast_linear(self.model.device):
                output = self.model.base_model(input_ids=ids.clamp(min=0), use_cache=True, **places)
            before = {self._cache: output[self._cache], "attention_mask": places["attention_mask"]}
        return [self._side(pairs, side, starts, before, kept) for side in sides]

    def inputs(self, pairs: Sequence[Aligned], side: int, starts: Sequence[int]) -> tuple[dict[str, Any], int]:
        """For the tokens from `starts` on. Also the id that they are padded with."""
        ids = [pair.ids[side][start:] for pair, start in zip(pairs, starts, strict=True)]
        padding = getattr(self.model.config.get_text_config(), "pad_token_id", None)
        padding = next(n for n in count() if all(row[-1] != n for row in ids)) if padding is None else padding
        inputs: dict[str, Any] = {"input_ids": self._padded(ids, padding)}
        inputs["attention_mask"] = self._padded(list(map(np.ones_like, ids)), 0)
        if self.subject.takes_types:
            types = [pair.types[side][start:] for pair, start in zip(pairs, starts, strict=True)]
            inputs["token_type_ids"] = self._padded(types, 0)
        if given := self.subject.decoder_start:
            inputs["decoder_input_ids"] = self._padded([np.array(given)] * len(pairs), 0)
        return inputs | ({"use_cache": False} if self.subject.causal or len(self.stacks) > 1 else {}), padding

    def _side(
        self, pairs: Sequence[Aligned], side: int, starts: list[int], before: dict[str, Any], kept: Collection[str]
    ) -> Run:
        inputs, padding = self.inputs(pairs, side, starts)
        if before:
            mask = torch.cat([before["attention_mask"], inputs["attention_mask"]], dim=1)
            places = (mask.cumsum(dim=1) - 1)[:, before["attention_mask"].shape[1] :]
            inputs |= before | {"attention_mask": mask, "position_ids": places, "use_cache": True}
        kinds, partners = dict[int, torch.Tensor](), dict[int, torch.Tensor]()
        for blocks, both in zip(self.stacks, zip(*map(self._kinds, pairs, starts), strict=True), strict=True):
            others = [np.zeros_like(one[side]) for one in both]
            for row, one in zip(others, both, strict=True):
                row[one[side] != EDIT] = np.flatnonzero(one[1 - side] != EDIT)
            kinds |= dict.fromkeys(blocks, self._padded([one[side] for one in both], -1))
            partners |= dict.fromkeys(blocks, self._padded(others, 0))
        states, outputs, summary = {}, {}, (kinds[len(self.blocks)] == SUMMARY).int().argmax(dim=1)

        def keep(site: Site, value: torch.Tensor) -> torch.Tensor:
            self.widths[site] = value.shape[-1]
            if site.kind in kept:
                states[site] = value.requires_grad_() if torch.is_grad_enabled() else value
            return value

        with ExitStack() as hooks:
            for number, block in enumerate(self.blocks, 1):
                hooks.enter_context(block.register_forward_hook(lambda *seen, n=number: outputs.update({n: seen[2]})))
            edits = {site: partial(keep, site) for site in self.sites}
            scores = self._forward(self._rows(inputs, torch.arange(len(pairs)).to(summary)), padding, summary, edits)
        return Run(inputs, padding, summary, kinds, partners, states, outputs, scores)

    def _rows(self, inputs: dict[str, Any], rows: torch.Tensor) -> dict[str, Any]:
        """With a copy of any stored keys and values, which a model adds to."""
        chosen = {name: value[rows] if torch.is_tensor(value) else deepcopy(value) for name, value in inputs.items()}
        if self._cache in chosen:
            chosen[self._cache].reorder_cache(rows)
        return chosen

    def _forward(
        self,
        inputs: dict[str, Any],
        padding: int,
        summary: torch.Tensor,
        edits: Mapping[Site, Edit],
        narrowed: Sequence[torch.nn.Module] = (),
    ) -> torch.Tensor:
        def narrow(value: torch.Tensor) -> torch.Tensor:
            return value if value.shape[1] == 1 else value.take_along_dim(summary[:, None, None], dim=1)

        with ExitStack() as hooks, fast_linear(self.model.device):
            for site, edit in edits.items():
                hooks.enter_context(on_input(self.modules[site], edit))
            for module in (*narrowed, *[self.model.get_output_embeddings()] * self.subject.prompted):
                hooks.enter_context(on_input(module, narrow))
            return self.subject.scores(inputs, padding)

    def patched(self, run: Run, rows: torch.Tensor, edits: Mapping[Site, Edit]) -> torch.Tensor:
        """The scores [rows, labels] of those inputs of the run, which can repeat, with its sites edited."""
        first, size = min(site.block for site in edits), len(run.scores)
        narrowed = self.narrowed * (Site(FEED_FORWARD, len(self.blocks)) not in edits)

        def chosen(value: torch.Tensor) -> torch.Tensor:
            return value.detach()[rows] if len(value) == size else value.detach()

        with ExitStack() as undo:
            for stack in self.stacks:
                if skipped := [number for number in stack if number < first]:
                    output = tree_map_only(torch.Tensor, chosen, run.outputs[skipped[-1]])
                for block in (self.blocks[number - 1] for number in skipped):
                    vars(block)["forward"] = lambda *_, output=output, **__: output
                    undo.callback(vars(block).pop, "forward")
            return self._forward(self._rows(run.inputs, rows), run.padding, run.summary[rows], edits, narrowed)

    def replaced(self, run: Run, site: Site, values: torch.Tensor) -> torch.Tensor:
        """From versions of the run's states at a site, [versions, pairs, positions, width], to their log-odds."""
        rows = torch.arange(values.shape[1], device=values.device).repeat(len(values))
        size = max(1, POSITIONS_AT_ONCE[values.device.type] // run.inputs["input_ids"].shape[1])
        parts = zip(rows.split(size), values.flatten(0, 1).split(size), strict=True)
        scores = torch.cat([self.patched(run, some, {site: lambda _, new=new: new}) for some, new in parts])
        return self.subject.log_odds(scores).view(values.shape[:2])
