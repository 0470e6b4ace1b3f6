"""A BERT or RoBERTa classifier run one site at a time, so that a patched run can start from any of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention

from nlilab.mediation.alignment import Aligned
from nlilab.mediation.sites import EDIT, FEED_FORWARD, HEAD, KINDS, RESIDUAL, Site
from nlilab.mediation.traces import entailment_index, top_layers
from nlilab.models.loading import Pretrained


class State(NamedTuple):
    """All that the rest of the model needs at a site. Both are [runs, positions, width].

    Only the summary token leaves the last block, so its heads and its feed-forward layer have that position alone.
    """

    value: torch.Tensor
    bypass: torch.Tensor
    """What the skip connection carries past the site."""


@dataclass(frozen=True)
class Runs:
    """The plain runs of some pairs. Row 2p is pair p's original input, and row 2p + 1 its edited one."""

    states: dict[Site, State]
    logits: torch.Tensor
    present: torch.Tensor
    """[runs, positions]: each run's attention mask."""
    kinds: torch.Tensor
    """[pairs, positions]: indices into TOKENS, and -1 for padding."""

    @property
    def shared(self) -> torch.Tensor:
        """[pairs, positions]"""
        return (self.kinds >= 0) & (self.kinds != EDIT)

    @property
    def inserted(self) -> torch.Tensor:
        """[pairs, positions]: the edited input's span."""
        return (self.kinds == EDIT) & self.present[1::2]

    def pair(self, index: int) -> "Runs":
        """One pair's runs, without padding."""
        part = slice(2 * index, 2 * index + 2), slice(int((self.kinds[index] >= 0).sum()))
        states = {site: State(state.value[part], state.bypass[part]) for site, state in self.states.items()}
        return Runs(states, self.logits[part[0]], self.present[part], self.kinds[index : index + 1, part[1]])


class Stack:
    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained, self.model = pretrained, pretrained.model.eval().requires_grad_(False)
        self.blocks, self.heads = self.model.base_model.encoder.layer, self.model.config.num_attention_heads
        self.sites = [Site(kind, block) for block in range(1, len(self.blocks) + 1) for kind in KINDS]
        self._top, self._entailment = top_layers(pretrained), entailment_index(pretrained)

    def width(self, site: Site) -> int:
        config = self.model.config
        return config.intermediate_size if site.kind == FEED_FORWARD else config.hidden_size

    def step(self, site: Site, state: State, present: torch.Tensor) -> State:
        """The state at the next site."""
        block = self.blocks[site.block - 1]
        if site.kind == RESIDUAL:
            attention = block.attention.self
            asking = state.value[:, :1] if site.block == len(self.blocks) else state.value
            parts = attention.query(asking), attention.key(state.value), attention.value(state.value)
            query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
            context = scaled_dot_product_attention(query, key, value, present[:, None, None])
            return State(context.transpose(1, 2).flatten(2), asking)
        if site.kind == HEAD:
            attended = block.attention.output(*state)
            return State(block.intermediate(attended), attended)
        output = block.output(*state)
        return State(output, output)

    def logits(self, last: State) -> torch.Tensor:
        return self._top.output(torch.tanh(self._top.pooler(last.value[:, 0])))

    def log_odds(self, logits: torch.Tensor) -> torch.Tensor:
        """Of entailment."""
        others = [index for index in range(logits.shape[-1]) if index != self._entailment]
        return logits[..., self._entailment] - logits[..., others].logsumexp(dim=-1)

    def probability(self, logits: torch.Tensor) -> torch.Tensor:
        return self.log_odds(logits).sigmoid()

    def plain(self, pairs: Sequence[Aligned]) -> Runs:
        """Where gradients are enabled, every state has one."""
        longest = max(map(len, pairs))

        def padded(field: str, fill: int) -> torch.Tensor:
            arrays = [np.atleast_2d(getattr(pair, field)) for pair in pairs]
            rows = [np.pad(array, ((0, 0), (0, longest - array.shape[1])), constant_values=fill) for array in arrays]
            return torch.tensor(np.concatenate(rows), device=self.model.device)

        present = padded("present", 0)
        embedded = self.model.base_model.embeddings(
            input_ids=padded("ids", self.pretrained.tokenizer.pad_token_id).repeat_interleave(2, dim=0),
            token_type_ids=padded("types", 0).repeat_interleave(2, dim=0) * self.pretrained.family.token_types,
            position_ids=present.cumsum(dim=1) - 1 + self._top.first_position,
        ).requires_grad_(torch.is_grad_enabled())
        state, states = State(embedded, embedded), {}
        for site in self.sites:
            states[site] = state
            state = self.step(site, state, present)
        return Runs(states, self.logits(state), present, padded("kinds", -1))
