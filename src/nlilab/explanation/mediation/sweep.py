"""Direct and indirect effects of every neuron, exactly, with all the neurons of a layer in one batch."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from nlilab.errors import InputError
from nlilab.explanation.mediation.hooks import on_input
from nlilab.explanation.mediation.passes import in_parts, measure_pairs
from nlilab.explanation.mediation.traces import (
    TracedInput,
    entailment_probability,
    layer_modules,
    observed,
    observed_shapes,
    top_layers,
    trace,
)
from nlilab.models.encoding import Encoded, collate
from nlilab.models.loading import Pretrained
from nlilab.runtime.onednn import linear
from nlilab.runtime.resume import Resume

_ROUNDING = 1e-4
_BertPart = Any
"""A BertLayer or a module of one, or the like of another family. Those classes have no common base with their parts."""


def _summary_context(attention: _BertPart, states: torch.Tensor, change: torch.Tensor) -> torch.Tensor:
    """[neurons, width]: what the summary token's heads give, with row n for `states` plus column n of `change`.

    Changing one input dimension adds a rank-one term to the keys and values, and only the summary token's query is
    needed. Below, n is a neuron, h a head, d a dimension of a head and t a position.
    """

    def by_head(values: torch.Tensor) -> torch.Tensor:
        return values.reshape(len(values), attention.num_attention_heads, -1)

    query = by_head(attention.query(states[0]) + change[0, :, None] * attention.query.weight.T)
    key_shift = by_head(attention.key.weight.T)
    value_shift = by_head(attention.value.weight.T)

    scores = torch.einsum("nhd,thd->nht", query, by_head(attention.key(states)))
    scores += (query * key_shift).sum(dim=-1, keepdim=True) * change.T[:, None, :]
    weights = (scores * query.shape[-1] ** -0.5).softmax(dim=-1)
    context = torch.einsum("nht,thd->nhd", weights, by_head(attention.value(states)))
    context.addcmul_(torch.einsum("nht,tn->nh", weights, change)[..., None], value_shift)
    return context.reshape(len(context), -1)


def _last_block(block: _BertPart, states: torch.Tensor, change: torch.Tensor, *, has_gelu: bool) -> torch.Tensor:
    """[neurons, width]: the summary token's output, with row n for `states` plus column n of `change`.

    `states` and `change` are [positions, width], of real tokens only.
    """
    summary = states[0] + torch.diag(change[0])
    context = _summary_context(block.attention.self, states, change)
    mixing = block.attention.output
    attended = mixing.LayerNorm(linear(mixing.dense, context).add_(summary))
    hidden = linear(block.intermediate.dense, attended, gelu=True) if has_gelu else block.intermediate(attended)
    return block.output.LayerNorm(linear(block.output.dense, hidden).add_(attended))


@torch.inference_mode()
def patched(pretrained: Pretrained, layer: int, run: TracedInput, donor: TracedInput) -> torch.Tensor:
    """[neurons]: the probability of entailment in `run` with each neuron in turn set to its value in `donor`."""
    top = top_layers(pretrained)
    states = run.states[layer]
    change = donor.states[layer] - states
    if layer == 3:
        # Positional alignment: where the donor is the shorter input, its padding lands on real tokens.
        has_gelu = pretrained.model.config.hidden_act == "gelu"
        values = _last_block(top.block, states[: run.length], change[: run.length], has_gelu=has_gelu)
    else:
        values = states + torch.diag(change)
    if layer > 1:
        values = linear(top.pooler, values).tanh_()
    return entailment_probability(top.output(values), pretrained)


def effects(
    pretrained: Pretrained, layers: Sequence[int], pairs: Sequence[Encoded]
) -> Iterator[dict[str, torch.Tensor]]:
    """For each pair: what its plain runs show, and for each layer the direct and the indirect effect [2, neurons]."""
    for original, edited in trace(pairs, pretrained):
        arrays = observed((original, edited))
        for layer in layers:
            direct = patched(pretrained, layer, run=edited, donor=original)
            indirect = patched(pretrained, layer, run=original, donor=edited)
            arrays[f"effects{layer}"] = torch.stack([direct, indirect]) - original.entailment
        yield arrays


def _with_neuron(neuron: int, donor: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """`values` is [1, width] or [1, positions, width]. The `donor` has no first axis, and can have more padding."""
    changed = values.clone()
    changed[0, ..., neuron] = donor[: values.shape[1]][..., neuron]
    return changed


@torch.inference_mode()
def _check_shortcuts(pretrained: Pretrained, layers: Sequence[int], pairs: Sequence[Encoded]) -> None:
    """The sweep computes the top layers itself. So each one's strongest neuron is also patched in a plain call.

    That is done for the shortest and the longest pair, which are swept in one padded batch if they fit in memory.
    """
    modules = layer_modules(pretrained)
    extremes = [min(pairs, key=len), max(pairs, key=len)]
    runs, _ = in_parts(partial(trace, pretrained=pretrained), extremes, len(extremes))
    for pair, (original, edited) in zip(extremes, runs, strict=True):
        both_inputs = collate([pair], pretrained, pretrained.model.device).inputs
        original_input = {name: rows[:1] for name, rows in both_inputs.items()}
        for layer in layers:
            swept = patched(pretrained, layer, original, edited)
            neuron = int((swept - original.entailment).abs().argmax())
            with on_input(modules[layer], partial(_with_neuron, neuron, edited.states[layer])):
                plain = entailment_probability(pretrained.model(**original_input).logits[0], pretrained)
            if abs(swept[neuron] - plain) > _ROUNDING:
                raise InputError(
                    f"the top layers of this model can't be swept: on an input of {original.length:,} tokens, the "
                    f"sweep of layer {layer} gives a probability of {swept[neuron]:.4f}, and a plain call {plain:.4f}. "
                    "Its last block is not a usual BERT's. Ask for the whole_model results alone"
                )


class Swept(NamedTuple):
    effects: dict[str, np.ndarray]
    """Under `layer1` and so on: [pairs, 2, neurons], the direct and then the indirect."""
    plain: dict[str, np.ndarray]
    """What `plain_runs` gives. The sweep makes those runs anyway."""


def sweep_pairs(
    pairs: Sequence[Encoded], pretrained: Pretrained, layers: Sequence[int], resume: Resume | None = None
) -> Swept:
    _check_shortcuts(pretrained, layers, pairs)
    plain_shapes = observed_shapes(pretrained)
    shapes = plain_shapes | {f"effects{layer}": (2, pretrained.model.config.hidden_size) for layer in layers}
    arrays = measure_pairs(pairs, partial(effects, pretrained, layers), shapes, "sweeping the top layers", resume)
    by_layer = {f"layer{layer}": arrays[f"effects{layer}"] for layer in layers}
    return Swept(by_layer, {name: arrays[name] for name in plain_shapes})
