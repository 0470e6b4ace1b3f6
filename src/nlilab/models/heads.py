"""Task heads. Each maps the encoder's states [rows, positions, width] to logits [items, labels]."""

import torch
from torch import nn

from nlilab.models.encoding import Batch
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import in_order
from nlilab.tasks.conventions import Conventions
from nlilab.tasks.task import Head

DROPOUT = 0.1
SPAN_WIDTH = 512


def _linear(width: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Dropout(dropout), nn.Linear(width, outputs))


def _summary(states: torch.Tensor, batch: Batch) -> torch.Tensor:
    """[rows, width]: the state of each row's summary token."""
    return states[torch.arange(len(states), device=states.device), batch.summary]


class Summary(nn.Module):
    """One linear layer on the summary token."""

    def __init__(self, width: int, labels: int, dropout: float = DROPOUT) -> None:
        super().__init__()
        self.output = _linear(width, labels, dropout)

    def forward(self, states: torch.Tensor, batch: Batch) -> torch.Tensor:
        return self.output(_summary(states, batch))


class Choice(nn.Module):
    """One score for each choice. The labels are the choices, in order."""

    def __init__(self, width: int, labels: int, dropout: float = DROPOUT) -> None:
        super().__init__()
        self.output = _linear(width, 1, dropout)

    def forward(self, states: torch.Tensor, batch: Batch) -> torch.Tensor:
        return self.output(_summary(states, batch)).view(batch.items, -1)


class SpanMean(nn.Module):
    """The summary token, and the mean vector of each of two spans."""

    def __init__(self, width: int, labels: int, dropout: float = DROPOUT) -> None:
        super().__init__()
        self.output = _linear(3 * width, labels, dropout)

    def forward(self, states: torch.Tensor, batch: Batch) -> torch.Tensor:
        weights = batch.spans / batch.spans.sum(dim=-1, keepdim=True)  # [rows, spans, positions]
        means = weights.to(states.dtype) @ states  # [rows, spans, width]
        return self.output(torch.cat([_summary(states, batch), means.flatten(1)], dim=-1))


class SpanAttention(nn.Module):
    """Two spans, each with its own projection and attention pooling."""

    def __init__(self, width: int, labels: int, dropout: float = DROPOUT) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(width, SPAN_WIDTH) for _ in range(2))
        self.attentions = nn.ModuleList(nn.Linear(SPAN_WIDTH, 1, bias=False) for _ in range(2))
        self.output = _linear(2 * SPAN_WIDTH, labels, dropout)

    def forward(self, states: torch.Tensor, batch: Batch) -> torch.Tensor:
        pooled = []
        for project, attend, span in zip(self.projections, self.attentions, batch.spans.unbind(1), strict=True):
            projected = project(states)  # [rows, positions, SPAN_WIDTH]
            scores = attend(projected).masked_fill(~span[..., None], -torch.inf)  # [rows, positions, 1]
            weights = scores.softmax(dim=1)
            pooled.append((weights * projected).sum(dim=1))
        return self.output(torch.cat(pooled, dim=-1))


_HEADS: dict[Head, type[nn.Module]] = {
    "summary": Summary,
    "choice": Choice,
    "span_mean": SpanMean,
    "span_attention": SpanAttention,
}


class TaskModel(nn.Module):
    """A bare encoder under a new head: the data study's model.

    By the standard conventions, dropout comes just before the head's last layer. In jiant it comes before the head, on
    every token's state, and an encoder that ends in dropout gets no second one.
    """

    def __init__(
        self, pretrained: Pretrained, head: Head, labels: tuple[str, ...], conventions: Conventions = "standard"
    ) -> None:
        super().__init__()
        is_jiant = conventions == "jiant"
        drops_states = is_jiant and not pretrained.family.ends_in_dropout
        self.encoder = pretrained.model
        self.dropout = nn.Dropout(DROPOUT) if drops_states else nn.Identity()
        self.head = _HEADS[head](pretrained.model.config.hidden_size, len(labels), 0.0 if is_jiant else DROPOUT)
        self.labels = labels

    def forward(self, batch: Batch) -> torch.Tensor:
        states = self.encoder(**batch.inputs).last_hidden_state
        return self.head(self.dropout(states), batch)


class StockModel(nn.Module):
    """One of transformers' sequence classifiers, pooler and all: the neuron study's model."""

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        self.classifier = pretrained.model
        self.encoder = pretrained.model.base_model
        self.labels = tuple(in_order(pretrained.model.config.id2label))

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.classifier(**batch.inputs).logits
