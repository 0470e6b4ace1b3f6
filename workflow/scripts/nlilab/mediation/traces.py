"""Plain runs of a classifier on minimal pairs, keeping the states that the neuron study reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from nlilab.encoders.family import Sites
from nlilab.encoders.loading import Pretrained
from nlilab.tasks.task import Item, Segment
from nlilab.training.batching import Batch, collate
from nlilab.training.encoding import Encoded, encode
from nlilab.training.loop import progress

_PAIRS_A_BATCH = 8


@dataclass(frozen=True)
class Trace:
    """One input's run."""

    states: dict[int, torch.Tensor]
    """By layer: [width] for layers 1 and 2, and [positions, width] for layer 3, padding included."""
    length: int
    """How many of the positions are real tokens."""
    entailment: torch.Tensor
    """Its probability."""


def sites_of(pretrained: Pretrained) -> Sites:
    assert pretrained.family.sites
    return pretrained.family.sites(pretrained.model)


def entailment_probability(logits: torch.Tensor, pretrained: Pretrained) -> torch.Tensor:
    (index,) = (index for index, label in pretrained.model.config.id2label.items() if label == "entailment")
    return logits.softmax(dim=-1)[..., index]


def encode_pairs(pairs: Sequence[Mapping[str, str]], pretrained: Pretrained) -> list[Encoded]:
    """Each pair as an item of two inputs, the original and the edited, cut to the model's own limit."""
    items = (
        Item([[Segment(pair[key]), Segment(pair["hypothesis"])] for key in ("premise", "edited_premise")], "")
        for pair in pairs
    )
    return encode(items, pretrained, pretrained.tokenizer.model_max_length, "total")


@torch.inference_mode()
def _run(batch: Batch, pretrained: Pretrained) -> list[Trace]:
    sites = sites_of(pretrained)
    seen: dict[int, torch.Tensor] = {}
    hooks = [
        module.register_forward_pre_hook(lambda _, inputs, layer=layer: seen.update({layer: inputs[0]}))
        for layer, module in {1: sites.output, 2: sites.pooler, 3: sites.block}.items()
    ]
    try:
        probabilities = entailment_probability(pretrained.model(**batch.inputs).logits, pretrained)
    finally:
        for hook in hooks:
            hook.remove()
    return [
        Trace({layer: states[row] for layer, states in seen.items()}, length, probabilities[row])
        for row, length in enumerate(batch.inputs["attention_mask"].sum(dim=1).tolist())
    ]


def trace_pairs(pairs: Sequence[Encoded], pretrained: Pretrained) -> Iterator[tuple[int, Trace, Trace]]:
    """The index of each pair and the runs of its two inputs, padded alike. Short pairs come first."""
    pretrained.model.eval()
    order = sorted(range(len(pairs)), key=lambda index: len(pairs[index]))
    starts = range(0, len(order), _PAIRS_A_BATCH)
    for start in progress(starts, len(starts), "pairs"):
        indices = order[start : start + _PAIRS_A_BATCH]
        traces = _run(collate([pairs[index] for index in indices], pretrained, pretrained.model.device), pretrained)
        yield from zip(indices, traces[::2], traces[1::2], strict=True)


def plain_runs(pairs: Sequence[Encoded], pretrained: Pretrained) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Probabilities of entailment [pairs, 2], and the activations of layers 1 and 2 [pairs, 2, neurons]."""
    probabilities = np.empty((len(pairs), 2), dtype=np.float32)
    activations = {n: np.empty((len(pairs), 2, pretrained.model.config.hidden_size), dtype=np.float32) for n in (1, 2)}
    for index, *traces in trace_pairs(pairs, pretrained):
        probabilities[index] = [trace.entailment.item() for trace in traces]
        for layer, array in activations.items():
            array[index] = torch.stack([trace.states[layer] for trace in traces]).cpu().numpy()
    return probabilities, activations
