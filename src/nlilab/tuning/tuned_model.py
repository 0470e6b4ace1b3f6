"""One of transformers' sequence classifiers, with the shortcuts that make its training cheaper."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import torch
from torch import nn

from nlilab.models.encoding import Batch
from nlilab.models.heads import StockModel
from nlilab.models.loading import Pretrained
from nlilab.runtime.onednn import fast_linear


def _first_positions(_module: nn.Module, states: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return tuple(state[:, :1].contiguous() for state in states)


class TunedModel(StockModel):
    """It gives the logits and the gradients of the plain model."""

    def __init__(self, pretrained: Pretrained, labels: Sequence[str], *, has_dropout: bool) -> None:
        super().__init__(pretrained)
        self.labels = tuple(labels)
        self._top_layers = pretrained.family.top_layers
        self._has_dropout = has_dropout

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and self._has_dropout)

    def _summary_token_alone(self) -> AbstractContextManager:
        """In a model that is built as BERT is, the head reads one token. No other goes on from the last attention."""
        if not self._top_layers:
            return nullcontext()
        last_block = self._top_layers(self.classifier).block
        return last_block.attention.output.register_forward_pre_hook(_first_positions)

    def forward(self, batch: Batch) -> torch.Tensor:
        with self._summary_token_alone(), fast_linear(self.classifier.device, trains=True):
            return super().forward(batch)
