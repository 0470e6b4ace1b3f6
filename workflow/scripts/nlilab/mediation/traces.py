"""Plain runs of a classifier on minimal pairs, keeping the states that the neuron study reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from nlilab.encoders.family import Sites
from nlilab.encoders.loading import Pretrained
from nlilab.tasks.task import Item, Segment
from nlilab.training.batching import collate
from nlilab.training.encoding import Encoded, encode


@dataclass(frozen=True)
class Trace:
    """One input's run."""

    states: dict[int, torch.Tensor]
    """By layer: [width] for layers 1 and 2, and [positions, width] for layer 3, padding included."""
    length: int
    """How many of the positions are real tokens."""
    entailment: torch.Tensor
    """Its probability."""
    entailed: torch.Tensor
    """Whether it is the likeliest label. Among three, it can be so at less than a half."""


def sites_of(pretrained: Pretrained) -> Sites:
    assert pretrained.family.sites
    return pretrained.family.sites(pretrained.model)


def entailment_index(pretrained: Pretrained) -> int:
    (index,) = (index for index, label in pretrained.model.config.id2label.items() if label == "entailment")
    return index


def entailment_probability(logits: torch.Tensor, pretrained: Pretrained) -> torch.Tensor:
    return logits.softmax(dim=-1)[..., entailment_index(pretrained)]


def encode_pairs(pairs: Sequence[Mapping[str, str]], pretrained: Pretrained) -> list[Encoded]:
    """Each pair as an item of two inputs, the original and the edited, cut to the model's own limit."""
    items = (
        Item([[Segment(pair[key]), Segment(pair["hypothesis"])] for key in ("premise", "edited_premise")], "")
        for pair in pairs
    )
    return encode(items, pretrained, pretrained.tokenizer.model_max_length, "total")


@torch.inference_mode()
def trace(pairs: Sequence[Encoded], pretrained: Pretrained) -> list[tuple[Trace, Trace]]:
    """The runs of each pair's two inputs, padded alike, from one forward pass in fp32."""
    batch = collate(pairs, pretrained, pretrained.model.eval().device)
    sites = sites_of(pretrained)
    seen: dict[int, torch.Tensor] = {}
    hooks = [
        module.register_forward_pre_hook(lambda _, inputs, layer=layer: seen.update({layer: inputs[0]}))
        for layer, module in {1: sites.output, 2: sites.pooler, 3: sites.block}.items()
    ]
    try:
        logits = pretrained.model(**batch.inputs).logits
    finally:
        for hook in hooks:
            hook.remove()
    probabilities, entailed = (
        entailment_probability(logits, pretrained),
        logits.argmax(-1) == entailment_index(pretrained),
    )
    runs = [
        Trace({layer: states[row] for layer, states in seen.items()}, length, probabilities[row], entailed[row])
        for row, length in enumerate(batch.inputs["attention_mask"].sum(dim=1).tolist())
    ]
    return list(zip(runs[::2], runs[1::2], strict=True))
