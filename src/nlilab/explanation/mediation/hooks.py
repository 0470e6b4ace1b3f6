"""Read and change the states of any model, through hooks on its own forward pass.

A patched run starts from the states of a plain one: the blocks before its first change hand back their stored outputs.
In a causal model, the tokens before the edit are run once, and are no part of any run's states.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils._pytree import tree_map_only
from torch.utils.hooks import RemovableHandle
from transformers import Cache

from nlilab.explanation.mediation.alignment import Aligned, BothSides, with_summary
from nlilab.explanation.mediation.sites import (
    CROSS_HEAD,
    EDIT,
    FEED_FORWARD,
    HEAD,
    ORIGINAL,
    PADDING,
    RESIDUAL,
    SEPARATOR,
    SIDES,
    SITE_KINDS,
    SUMMARY,
    Site,
)
from nlilab.models.layouts import BlockModules, find_modules
from nlilab.models.prompted import cache_argument
from nlilab.models.subjects import Subject
from nlilab.runtime.onednn import fast_linear

Edit = Callable[[torch.Tensor], torch.Tensor]
"""From the values at a site, [inputs, positions, width], to those that take their place."""
ModelInputs = dict[str, Any]
"""The arguments of a model's forward pass: tensors, switches, and any stored keys and values."""
BlockOutput: TypeAlias = torch.Tensor | tuple[torch.Tensor, ...]

_POSITIONS_AT_ONCE = {"cpu": 2048, "mps": 8192, "cuda": 32768}


@dataclass(frozen=True)
class RecordedRun:
    """The plain run of some pairs' original inputs, or of their edited ones."""

    inputs: ModelInputs
    padding: int
    """The id that the inputs are padded with."""
    summary: torch.Tensor
    """[pairs]: the position that the prediction is read from."""
    kinds: dict[int, torch.Tensor]
    """By block, [pairs, positions]: indices into TOKENS, or PADDING."""
    partners: dict[int, torch.Tensor]
    """By block, [pairs, positions]: where the pair's other input has each shared token."""
    states: dict[Site, torch.Tensor]
    """[pairs, positions, width]"""
    outputs: dict[int, BlockOutput]
    """What each block returned."""
    scores: torch.Tensor
    """[pairs, labels]"""

    @property
    def patches_at_once(self) -> int:
        """How many patched copies of one of its inputs go in a batch."""
        positions = self.inputs["input_ids"].shape[1]
        return max(1, _POSITIONS_AT_ONCE[self.scores.device.type] // positions)

    def real(self, site: Site) -> torch.Tensor:
        """[pairs, positions]: whether each token is more than padding."""
        return self.kinds[site.block] != PADDING

    def shared(self, site: Site) -> torch.Tensor:
        """[pairs, positions]: whether the pair's other input has each token too."""
        return self.real(site) & (self.kinds[site.block] != EDIT)

    def taken_from(self, other: "RecordedRun", site: Site) -> torch.Tensor:
        """[pairs, positions, width]: its states, with those of the pairs' other inputs on the shared tokens."""
        theirs = other.states[site].detach().take_along_dim(self.partners[site.block][..., None], dim=1)
        return torch.where(self.shared(site)[..., None], theirs, self.states[site].detach())


class _Prefix(NamedTuple):
    """In a causal model, the run of the tokens that come before each pair's edit."""

    cache: Cache
    mask: torch.Tensor
    """[pairs, positions]. The padding is on the left."""


def on_input(module: torch.nn.Module, edit: Edit) -> RemovableHandle:
    """A hook that edits the module's first argument. Use it in a `with`."""

    def hook(_: torch.nn.Module, positional: tuple, named: ModelInputs) -> tuple[tuple, ModelInputs]:
        if positional:
            return (edit(positional[0]), *positional[1:]), named
        return positional, named | {"hidden_states": edit(named["hidden_states"])}

    return module.register_forward_pre_hook(hook, with_kwargs=True)


def _replace_with(values: torch.Tensor) -> Edit:
    return lambda _: values


@contextmanager
def _skipped(block: torch.nn.Module, output: BlockOutput) -> Iterator[None]:
    """Inside it, the block computes nothing, and returns that output."""
    vars(block)["forward"] = lambda *_, **__: output
    try:
        yield
    finally:
        del vars(block)["forward"]


def _partners(kinds: BothSides, side: int) -> np.ndarray:
    """[positions of that side]: where the other side has each shared token, and 0 for an edited one."""
    positions = np.zeros_like(kinds[side])
    positions[kinds[side] != EDIT] = np.flatnonzero(kinds[1 - side] != EDIT)
    return positions


class Hooked:
    """A model whose sites can be read and patched. `checks.checked` makes one that is known to work.

    It leaves the model unfit to train.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.model = subject.model.requires_grad_(False)
        self.blocks: list[torch.nn.Module] = []
        self.stacks: list[list[int]] = []
        """The numbers of the blocks in each stack. An encoder-decoder has two."""
        self.modules: dict[Site, torch.nn.Module] = {}
        """The module whose input each site is."""
        for stack in find_modules(subject.name, self.model, subject.options.get("sites")):
            self.stacks.append([self._add_block(modules) for modules in stack])
        self.sites = list(self.modules)
        self.widths: dict[Site, int] = {}
        """They are known after the first run."""
        self.narrowed: list[torch.nn.Module] = []
        """Layers of the last block that a patched run gives the summary token alone, if no other is read."""
        self._cache_argument = cache_argument(self.model.base_model)

    def _add_block(self, modules: BlockModules) -> int:
        """Add a block's sites, in the order in which they run. Returns the block's number."""
        self.blocks.append(modules.block)
        number = len(self.blocks)
        self.modules[Site(RESIDUAL, number)] = modules.block
        self.modules[Site(HEAD, number)] = modules.heads
        if modules.cross_heads is not None:
            self.modules[Site(CROSS_HEAD, number)] = modules.cross_heads
        self.modules[Site(FEED_FORWARD, number)] = modules.feed_forward
        return number

    @property
    def has_decoder(self) -> bool:
        return len(self.stacks) > 1

    @property
    def block_inputs(self) -> list[Site]:
        return [site for site in self.sites if site.kind == RESIDUAL]

    def is_in_decoder(self, site: Site) -> bool:
        return site.block not in self.stacks[0]

    def heads(self, site: Site) -> int:
        """How many attention heads that site's block has."""
        decoder_heads = getattr(self.model.config, "decoder_attention_heads", None)
        if decoder_heads and self.is_in_decoder(site):
            return decoder_heads
        return self.model.config.get_text_config().num_attention_heads

    def has_other_tokens(self, site: Site) -> bool:
        """Whether any token but the summary bears on the prediction there."""
        is_in_prompted_decoder = bool(self.subject.decoder_start) and site.block in self.stacks[-1]
        return site != self.sites[-1] and not is_in_prompted_decoder

    def probability(self, scores: torch.Tensor) -> torch.Tensor:
        """From scores [..., labels] to the probability [...] of the label that is traced."""
        return self.subject.log_odds(scores).sigmoid()

    def inputs(self, pairs: Sequence[Aligned], side: int, starts: Sequence[int]) -> tuple[ModelInputs, int]:
        """The model's arguments for each pair's tokens from its start on, and the id that those are padded with."""
        ids = [pair.ids[side][start:] for pair, start in zip(pairs, starts, strict=True)]
        padding = self._padding_id(ids)
        inputs: ModelInputs = {
            "input_ids": self._padded(ids, padding),
            "attention_mask": self._padded([np.ones_like(row) for row in ids], 0),
        }
        if self.subject.takes_types:
            types = [pair.types[side][start:] for pair, start in zip(pairs, starts, strict=True)]
            inputs["token_type_ids"] = self._padded(types, 0)
        if self.subject.decoder_start:
            inputs["decoder_input_ids"] = self._padded([np.array(self.subject.decoder_start)] * len(pairs), 0)
        if self.subject.causal or self.has_decoder:
            inputs["use_cache"] = False
        return inputs, padding

    def plain(
        self, pairs: Sequence[Aligned], kept: Collection[str] = SITE_KINDS, sides: Sequence[int] = SIDES
    ) -> list[RecordedRun]:
        """A run for each side, with the states of the `kept` kinds of site. Gradients can be taken at those states."""
        starts = [pair.unchanged if self.subject.causal else 0 for pair in pairs]
        prefix = self._run_prefix(pairs, starts) if any(starts) else None
        return [self._record(pairs, side, starts, prefix, kept) for side in sides]

    def patched(self, run: RecordedRun, rows: torch.Tensor, edits: Mapping[Site, Edit]) -> torch.Tensor:
        """The scores [rows, labels] of those inputs of the run, which can repeat, with its sites edited."""

        def of_the_rows(values: torch.Tensor) -> torch.Tensor:
            # A block can also return what is the same for all its inputs, as T5's does its position bias.
            has_a_row_each = len(values) == len(run.scores)
            return values.detach()[rows] if has_a_row_each else values.detach()

        first_edited = min(site.block for site in edits)
        edits_last_site = Site(FEED_FORWARD, len(self.blocks)) in edits
        narrowed = [] if edits_last_site else self.narrowed
        with ExitStack() as skipping:
            for stack in self.stacks:
                earlier = [number for number in stack if number < first_edited]
                if not earlier:
                    continue
                output = tree_map_only(torch.Tensor, of_the_rows, run.outputs[earlier[-1]])
                for number in earlier:
                    skipping.enter_context(_skipped(self.blocks[number - 1], output))
            return self._forward(self._rows(run.inputs, rows), run.padding, run.summary[rows], edits, narrowed)

    def replaced(self, run: RecordedRun, site: Site, versions: torch.Tensor) -> torch.Tensor:
        """From versions of the run's states, [versions, pairs, positions, width], to log-odds [versions, pairs]."""
        version_count, pair_count = versions.shape[:2]
        all_rows = torch.arange(pair_count, device=versions.device).repeat(version_count)
        all_states = versions.flatten(0, 1)
        scores = [
            self.patched(run, rows, {site: _replace_with(states)})
            for rows, states in zip(
                all_rows.split(run.patches_at_once), all_states.split(run.patches_at_once), strict=True
            )
        ]
        return self.subject.log_odds(torch.cat(scores)).view(version_count, pair_count)

    def _padding_id(self, ids: Sequence[np.ndarray]) -> int:
        """A model with none of its own finds its last token by the padding, so no input may end with that."""
        declared = getattr(self.model.config.get_text_config(), "pad_token_id", None)
        if declared is not None:
            return declared
        last_ids = {int(row[-1]) for row in ids}
        return next(number for number in count() if number not in last_ids)

    def _padded(self, rows: Sequence[np.ndarray], fill: int, side: str = "right") -> torch.Tensor:
        """[rows, the longest's length], on the model's device."""
        tensors = [torch.as_tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=fill, padding_side=side).to(self.model.device)

    def _run_prefix(self, pairs: Sequence[Aligned], starts: Sequence[int]) -> _Prefix:
        rows = [pair.ids[ORIGINAL][:start] for pair, start in zip(pairs, starts, strict=True)]
        ids = self._padded(rows, PADDING, "left")
        mask = (ids != PADDING).long()
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)
        with torch.no_grad(), fast_linear(self.model.device):
            output = self.model.base_model(
                input_ids=ids.clamp(min=0), attention_mask=mask, position_ids=positions, use_cache=True
            )
        return _Prefix(output[self._cache_argument], mask)

    def _after_prefix(self, inputs: ModelInputs, prefix: _Prefix) -> ModelInputs:
        mask = torch.cat([prefix.mask, inputs["attention_mask"]], dim=1)
        positions = (mask.cumsum(dim=1) - 1)[:, prefix.mask.shape[1] :]
        changed = {"attention_mask": mask, "position_ids": positions, "use_cache": True}
        return {**inputs, self._cache_argument: prefix.cache, **changed}

    def _decoder_kinds(self, pair: Aligned) -> BothSides:
        if self.subject.decoder_start:
            kinds = [np.full(len(self.subject.decoder_start), SEPARATOR) for _ in SIDES]
        else:  # a classifier's decoder reads the input again, one place later
            kinds = [np.r_[SEPARATOR, side[:-1]] for side in pair.kinds]
        return with_summary(kinds, -1)

    def _kinds_by_stack(self, pairs: Sequence[Aligned], starts: Sequence[int]) -> list[list[BothSides]]:
        """For each stack and each pair, the kinds of the tokens that are run."""
        if self.has_decoder:
            return [[pair.kinds for pair in pairs], [self._decoder_kinds(pair) for pair in pairs]]
        from_start: list[BothSides] = []
        for pair, start in zip(pairs, starts, strict=True):
            from_start.append([side[start:] for side in pair.kinds])
        return [from_start]

    def _record(
        self, pairs: Sequence[Aligned], side: int, starts: Sequence[int], prefix: _Prefix | None, kept: Collection[str]
    ) -> RecordedRun:
        inputs, padding = self.inputs(pairs, side, starts)
        if prefix:
            inputs = self._after_prefix(inputs, prefix)

        kinds: dict[int, torch.Tensor] = {}
        partners: dict[int, torch.Tensor] = {}
        for blocks, by_pair in zip(self.stacks, self._kinds_by_stack(pairs, starts), strict=True):
            kinds |= dict.fromkeys(blocks, self._padded([both[side] for both in by_pair], PADDING))
            partners |= dict.fromkeys(blocks, self._padded([_partners(both, side) for both in by_pair], 0))
        summary = (kinds[len(self.blocks)] == SUMMARY).int().argmax(dim=1)

        states: dict[Site, torch.Tensor] = {}
        outputs: dict[int, BlockOutput] = {}

        def keep_state(site: Site, values: torch.Tensor) -> torch.Tensor:
            self.widths[site] = values.shape[-1]
            if site.kind in kept:
                states[site] = values.requires_grad_() if torch.is_grad_enabled() else values
            return values

        def keep_output(number: int, _block: torch.nn.Module, _inputs: tuple, output: BlockOutput) -> None:
            outputs[number] = output

        with ExitStack() as hooks:
            for number, block in enumerate(self.blocks, 1):
                hooks.enter_context(block.register_forward_hook(partial(keep_output, number)))
            every_row = torch.arange(len(pairs)).to(summary)
            readers = {site: partial(keep_state, site) for site in self.sites}
            scores = self._forward(self._rows(inputs, every_row), padding, summary, readers)
        return RecordedRun(inputs, padding, summary, kinds, partners, states, outputs, scores)

    def _rows(self, inputs: ModelInputs, rows: torch.Tensor) -> ModelInputs:
        """Those rows of the inputs. Any stored keys and values are copied, since a model adds to them."""
        chosen = {name: value[rows] if torch.is_tensor(value) else deepcopy(value) for name, value in inputs.items()}
        if self._cache_argument in chosen:
            chosen[self._cache_argument].reorder_cache(rows)
        return chosen

    def _forward(
        self,
        inputs: ModelInputs,
        padding: int,
        summary: torch.Tensor,
        edits: Mapping[Site, Edit],
        narrowed: Sequence[torch.nn.Module] = (),
    ) -> torch.Tensor:
        """The scores [inputs, labels]. The `narrowed` layers are given only the `summary` position of each input."""

        def narrow(values: torch.Tensor) -> torch.Tensor:
            return values if values.shape[1] == 1 else values.take_along_dim(summary[:, None, None], dim=1)

        if self.subject.prompted:  # no other position's logits over the vocabulary are read
            narrowed = [*narrowed, self.model.get_output_embeddings()]
        with ExitStack() as hooks, fast_linear(self.model.device):
            for site, edit in edits.items():
                hooks.enter_context(on_input(self.modules[site], edit))
            for module in narrowed:
                hooks.enter_context(on_input(module, narrow))
            return self.subject.scores(inputs, padding)
