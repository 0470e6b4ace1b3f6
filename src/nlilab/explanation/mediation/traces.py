"""Plain runs of a classifier on minimal pairs, keeping the states that the neuron study reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from nlilab.examples import both_inputs
from nlilab.explanation.mediation.passes import measure_pairs
from nlilab.models.encoding import Encoded, collate, encode
from nlilab.models.family import TopLayers
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import place_of
from nlilab.models.subjects import Subject
from nlilab.runtime.resume import Resume
from nlilab.tasks.task import Item, Segment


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


def top_layers(pretrained: Pretrained) -> TopLayers:
    assert pretrained.family.top_layers
    return pretrained.family.top_layers(pretrained.model)


def has_top_layers(subject: Subject) -> bool:
    """The paper's three assume a tanh pooler, and a pair's two inputs laid over the same positions."""
    return bool(subject.pretrained.family.top_layers) and not subject.prompted


def entailment_index(pretrained: Pretrained) -> int:
    """Or that of whichever label is traced in its place."""
    return place_of(
        "the model", pretrained.traced, [label for _, label in sorted(pretrained.model.config.id2label.items())]
    )


def entailment_probability(logits: torch.Tensor, pretrained: Pretrained) -> torch.Tensor:
    return logits.softmax(dim=-1)[..., entailment_index(pretrained)]


def encode_pairs(pairs: Sequence[Mapping[str, str]], pretrained: Pretrained) -> list[Encoded]:
    """Each pair as an item of two inputs, the original and the edited, cut to the model's own limit."""
    items = (Item([[Segment(text) for text in texts if text] for texts in both_inputs(pair)], "") for pair in pairs)
    return encode(items, pretrained, pretrained.tokenizer.model_max_length, "total")


@torch.inference_mode()
def trace(pairs: Sequence[Encoded], pretrained: Pretrained) -> list[tuple[Trace, Trace]]:
    """The runs of each pair's two inputs, padded alike, from one forward pass in fp32."""
    batch = collate(pairs, pretrained, pretrained.model.eval().device)
    top = top_layers(pretrained)
    seen: dict[int, torch.Tensor] = {}
    hooks = [
        module.register_forward_pre_hook(lambda _, inputs, layer=layer: seen.update({layer: inputs[0]}))
        for layer, module in {1: top.output, 2: top.pooler, 3: top.block}.items()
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


def identical_inputs(pairs: Sequence[Encoded]) -> int:
    return sum(np.array_equal(pair.inputs[0].ids, pair.inputs[1].ids) for pair in pairs)


def observed(runs: Sequence[Trace]) -> dict[str, torch.Tensor]:
    """What is kept of a pair's two runs."""
    return {
        "entailment": torch.stack([run.entailment for run in runs]),
        "entailed": torch.stack([run.entailed for run in runs]),
        **{f"layer{layer}": torch.stack([run.states[layer] for run in runs]) for layer in (1, 2)},
    }


def observed_shapes(pretrained: Pretrained) -> dict[str, tuple[int, ...]]:
    layer = (2, pretrained.model.config.hidden_size)
    return {"entailment": (2,), "entailed": (2,), "layer1": layer, "layer2": layer}


def plain_runs(pairs: Sequence[Encoded], pretrained: Pretrained, resume: Resume | None = None) -> dict[str, np.ndarray]:
    """`entailment` and `entailed` [pairs, 2], and `layer1` and `layer2` [pairs, 2, neurons]."""
    shapes = observed_shapes(pretrained)
    return measure_pairs(pairs, lambda batch: map(observed, trace(batch, pretrained)), shapes, "plain runs", resume)


def predictions(logits: np.ndarray, subject: Subject) -> dict[str, np.ndarray]:
    """From any model's logits [pairs, 2, labels] to the `entailment` and `entailed` that `plain_runs` gives."""
    scores = torch.tensor(logits)
    return {
        "entailment": subject.log_odds(scores).sigmoid().numpy(),
        "entailed": (scores.argmax(dim=-1) == subject.target).numpy(),
    }
