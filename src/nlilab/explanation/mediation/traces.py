"""Plain runs of a classifier on minimal pairs, keeping the states that the neuron study reads."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from nlilab.examples import MinimalPair, both_inputs
from nlilab.explanation.mediation.passes import measure_pairs
from nlilab.explanation.mediation.sites import NO_POOLER, NO_TOP_LAYERS
from nlilab.models.encoding import Encoded, collate, encode
from nlilab.models.family import TopLayers
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import place_of
from nlilab.models.stock_heads import pass_through_layer
from nlilab.models.subjects import Subject
from nlilab.runtime.resume import Resume
from nlilab.tasks.task import Item, Segment

_KEPT_LAYERS = (1, 2)
"""Those whose activations are saved. Layer 3 has a state for each token."""


@dataclass(frozen=True)
class TracedInput:
    """The run of one input."""

    states: dict[int, torch.Tensor]
    """By layer: [width] for layers 1 and 2, and [positions, width] for layer 3, padding included."""
    length: int
    """How many of the positions are real tokens."""
    entailment: torch.Tensor
    """The probability of that label, as a scalar."""
    entailed: torch.Tensor
    """Whether it is the likeliest label. Among three, it can be so at less than a half."""


def top_layers(pretrained: Pretrained) -> TopLayers:
    assert pretrained.family.top_layers
    return pretrained.family.top_layers(pretrained.model)


def layer_modules(pretrained: Pretrained) -> dict[int, torch.nn.Module]:
    """By the paper's number for each top layer, the module whose input it is."""
    top = top_layers(pretrained)
    return {1: top.output, 2: top.pooler, 3: top.block}


def why_no_top_layers(subject: Subject) -> str | None:
    """The paper's three assume a tanh pooler, and a pair's two inputs laid over the same positions."""
    if not subject.pretrained.family.top_layers or subject.prompted:
        return NO_TOP_LAYERS
    return NO_POOLER if pass_through_layer(subject.model) else None


def has_top_layers(subject: Subject) -> bool:
    return why_no_top_layers(subject) is None


def _entailment_index(pretrained: Pretrained) -> int:
    """The index of entailment among the outputs, or of whichever label is traced in its place."""
    labels = [label for _, label in sorted(pretrained.model.config.id2label.items())]
    return place_of("the model", pretrained.traced, labels)


def entailment_probability(logits: torch.Tensor, pretrained: Pretrained) -> torch.Tensor:
    """From [..., labels] to [...]."""
    return logits.softmax(dim=-1)[..., _entailment_index(pretrained)]


def _item(pair: MinimalPair) -> Item:
    inputs = []
    for texts in both_inputs(pair):
        inputs.append([Segment(text) for text in texts if text])
    return Item(inputs, "")


def encode_pairs(pairs: Sequence[MinimalPair], pretrained: Pretrained) -> list[Encoded]:
    """Each pair as an item of two inputs, the original and the edited, cut to the model's own limit."""
    return encode(map(_item, pairs), pretrained, pretrained.tokenizer.model_max_length, "total")


def identical_inputs(pairs: Sequence[Encoded]) -> int:
    """How many of the pairs give the model the same input twice."""
    return sum(np.array_equal(pair.inputs[0].ids, pair.inputs[1].ids) for pair in pairs)


@torch.inference_mode()
def trace(pairs: Sequence[Encoded], pretrained: Pretrained) -> list[tuple[TracedInput, TracedInput]]:
    """The runs of each pair's two inputs, padded alike, from one forward pass in fp32."""
    model = pretrained.model.eval()
    batch = collate(pairs, pretrained, model.device)
    states: dict[int, torch.Tensor] = {}

    def keep(layer: int, _module: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        states[layer] = inputs[0]

    with ExitStack() as hooks:
        for layer, module in layer_modules(pretrained).items():
            hooks.enter_context(module.register_forward_pre_hook(partial(keep, layer)))
        logits = model(**batch.inputs).logits

    probabilities = entailment_probability(logits, pretrained)
    entailed = logits.argmax(dim=-1) == _entailment_index(pretrained)
    runs = []
    for row, length in enumerate(batch.inputs["attention_mask"].sum(dim=1).tolist()):
        by_layer = {layer: values[row] for layer, values in states.items()}
        runs.append(TracedInput(by_layer, length, probabilities[row], entailed[row]))
    return list(zip(runs[::2], runs[1::2], strict=True))


def observed(runs: Sequence[TracedInput]) -> dict[str, torch.Tensor]:
    """What is kept of a pair's two runs, in the `observed_shapes`."""
    kept = {
        "entailment": torch.stack([run.entailment for run in runs]),
        "entailed": torch.stack([run.entailed for run in runs]),
    }
    for layer in _KEPT_LAYERS:
        kept[f"layer{layer}"] = torch.stack([run.states[layer] for run in runs])
    return kept


def observed_shapes(pretrained: Pretrained) -> dict[str, tuple[int, ...]]:
    width = pretrained.model.config.hidden_size
    return {"entailment": (2,), "entailed": (2,), **{f"layer{layer}": (2, width) for layer in _KEPT_LAYERS}}


def plain_runs(pairs: Sequence[Encoded], pretrained: Pretrained, resume: Resume | None = None) -> dict[str, np.ndarray]:
    """`entailment` and `entailed` [pairs, 2], and `layer1` and `layer2` [pairs, 2, neurons]."""

    def measure(batch: Sequence[Encoded]) -> Iterator[dict[str, torch.Tensor]]:
        return map(observed, trace(batch, pretrained))

    return measure_pairs(pairs, measure, observed_shapes(pretrained), "plain runs", resume)


def predictions(logits: np.ndarray, subject: Subject) -> dict[str, np.ndarray]:
    """From any model's logits [pairs, 2, labels] to the `entailment` and `entailed` that `plain_runs` gives."""
    scores = torch.tensor(logits)
    return {
        "entailment": subject.log_odds(scores).sigmoid().numpy(),
        "entailed": (scores.argmax(dim=-1) == subject.target).numpy(),
    }
