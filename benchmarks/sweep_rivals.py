"""Other ways to patch layer 3 of a BERT. Each gives the probability of entailment with each of `neurons` patched."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import torch

from nlilab.explanation.mediation.traces import entailment_probability
from nlilab.models.loading import Pretrained


@dataclass(frozen=True)
class Patch:
    """One direction of one pair, with no padding."""

    inputs: dict[str, torch.Tensor]
    """The model's arguments, each [1, positions]."""
    recipient: torch.Tensor
    donor: torch.Tensor
    """The last block's inputs in the two runs: [positions, width]."""
    neurons: torch.Tensor

    def chosen(self) -> torch.Tensor:
        """[neurons, 1, width]: true at the neuron of that row."""
        all_neurons = torch.arange(self.recipient.shape[1], device=self.recipient.device)
        return (self.neurons[:, None] == all_neurons)[:, None]


class Tail(torch.nn.Module):
    """The model from its last block on. Starting here, from cached inputs, is the fastest use of each tool."""

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        self.pretrained = pretrained
        model = pretrained.model
        self.block = model.bert.encoder.layer[-1]
        self.pooler = model.bert.pooler
        self.linear = model.classifier

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return entailment_probability(self.linear(self.pooler(self.block(states))), self.pretrained)


Rival = Callable[[Patch], torch.Tensor]


def batched(tail: Tail, size: int, patch: Patch) -> torch.Tensor:
    return torch.cat([tail(torch.where(rows, patch.donor, patch.recipient)) for rows in patch.chosen().split(size)])


def captum(tail: Tail, size: int, patch: Patch) -> torch.Tensor:
    from captum.attr import FeatureAblation

    recipient = patch.recipient[None]
    donor = patch.donor[None]

    def forward(columns: torch.Tensor) -> torch.Tensor:
        return tail(recipient.expand(len(columns), -1, -1).index_copy(2, patch.neurons, columns))

    features = torch.arange(len(patch.neurons), device=recipient.device)[None, None]
    drops = FeatureAblation(forward).attribute(
        recipient[..., patch.neurons], donor[..., patch.neurons], feature_mask=features, perturbations_per_eval=size
    )
    return tail(recipient) - drops[0, 0]


def nnsight(tail: Tail, size: int) -> Rival:
    from nnsight import NNsight

    # It leaves hooks on the modules that it wraps, which would slow the others.
    traced = NNsight(deepcopy(tail))

    def one_batch(patch: Patch, rows: torch.Tensor) -> torch.Tensor:
        with traced.trace(patch.recipient.expand(len(rows), -1, -1)):
            traced.block.input = torch.where(rows, patch.donor, traced.block.input)
            probabilities = traced.output.save()
        return probabilities

    return lambda patch: torch.cat([one_batch(patch, rows) for rows in patch.chosen().split(size)])


def one_at_a_time(pretrained: Pretrained, patch: Patch) -> torch.Tensor:
    """The paper's method: a forward pass of the whole model for each neuron."""

    def put_in(chosen: torch.Tensor, _block: torch.nn.Module, inputs: tuple) -> tuple:
        states, *others = inputs
        return torch.where(chosen, patch.donor, states), *others

    last_block = pretrained.model.bert.encoder.layer[-1]
    probabilities = []
    for row in patch.chosen():
        with last_block.register_forward_pre_hook(partial(put_in, row)):
            probabilities.append(entailment_probability(pretrained.model(**patch.inputs).logits, pretrained))
    return torch.cat(probabilities)


def general_tools(pretrained: Pretrained, size: int) -> dict[str, Rival]:
    """Those that are installed, patching `size` neurons in each forward pass."""
    tail = Tail(pretrained)
    tools: dict[str, Rival] = {"The last block, batched": partial(batched, tail, size)}
    if find_spec("captum"):
        tools["Captum"] = partial(captum, tail, size)
    if find_spec("nnsight"):
        tools["nnsight"] = nnsight(tail, size)
    return tools
