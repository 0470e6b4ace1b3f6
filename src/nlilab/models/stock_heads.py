"""Make one of transformers' classification heads compute a single linear layer, which is the data study's head.

Most of them have a hidden layer and an activation before their output. Their weights are set so that these cancel.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel

from nlilab.errors import InputError

PASS_THROUGH_SCALE = 2.0**-12
"""Small enough that a tanh is linear to within fp32's rounding, and large enough for fp16 to hold the scaled states."""
_BALLAST = 2.0**14
"""So much larger than any logit that it alone sets the variance in a LayerNorm. fp16 can hold it."""
_PROBE = 2.0

_DEBERTA = {"pooler_hidden_act": "linear"}
# Where the hidden layer is to hold the logits, dropout after it would drop a whole logit in any further training.
_SETTINGS: Mapping[str, Mapping[str, object]] = {
    "xlnet": {"summary_type": "last", "summary_use_proj": False, "summary_activation": "linear"},
    "deberta": _DEBERTA,
    "deberta-v2": _DEBERTA,
    "distilbert": {"seq_classif_dropout": 0.0},
    "electra": {"classifier_dropout": 0.0},
    "convbert": {"classifier_dropout": 0.0},
    "modernbert": {
        "classifier_pooling": "cls",
        "classifier_activation": "linear",
        "classifier_bias": True,
        "classifier_dropout": 0.0,
    },
}
HEAD_PARTS = ("classifi", "pooler.", "head.", "score.", "logits_proj.")
"""The name of each weight of a stock head has one of these in it."""


class Affine(NamedTuple):
    weight: torch.Tensor
    """[outputs, inputs]"""
    bias: torch.Tensor
    """[outputs]"""


def head_settings(model_type: str) -> Mapping[str, object]:
    """The values in a config that bring this type's head nearest to one linear layer on the summary token."""
    return _SETTINGS.get(model_type, {})


def forget_activation(config: PreTrainedConfig) -> None:
    """A CrossEncoder would apply the activation that the head it once had was saved with."""
    for stale in ("sentence_transformers", "sbert_ce_default_activation_function"):
        vars(config).pop(stale, None)


def head_layers(model: PreTrainedModel) -> list[nn.Linear]:
    """The linear layers above the last block, from the bottom up. BERT keeps its first one inside the encoder."""
    encoder = model.base_model_prefix + "."
    return [
        module
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear) and (not name.startswith(encoder) or name.startswith(encoder + "pooler"))
    ]


def _assign(layer: nn.Linear, values: Affine) -> None:
    layer.weight.copy_(values.weight)
    layer.bias.copy_(values.bias)


def _activated(model: PreTrainedModel, inputs: Mapping[str, torch.Tensor], values: torch.Tensor) -> torch.Tensor:
    """What reaches the output layer when the hidden layer gives these `values`. Both are [width]."""
    hidden, output = head_layers(model)
    _assign(hidden, Affine(torch.zeros_like(hidden.weight), values))
    seen = []
    with output.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0])):
        model(**inputs)
    return seen[0].flatten()[: len(values)]


def _pass_through(hidden: nn.Linear, output: nn.Linear, head: Affine, scale: float) -> None:
    """The hidden layer only scales the state, and the output layer undoes that."""
    width = hidden.in_features
    _assign(hidden, Affine(scale * torch.eye(width), torch.zeros(width)))
    _assign(output, Affine(head.weight / scale, head.bias))


def _mirror(hidden: nn.Linear, output: nn.Linear, head: Affine, gain: float = 1.0) -> None:
    """The hidden layer holds each logit and its negative, and the output layer takes their difference."""
    labels = len(head.weight)
    signs = torch.zeros(hidden.out_features, labels)
    signs[:labels] = torch.eye(labels)
    signs[labels : 2 * labels] = -torch.eye(labels)
    _assign(hidden, Affine(signs @ head.weight, torch.zeros(hidden.out_features)))
    _assign(output, Affine(gain * signs.T, head.bias))


def _mirror_under_a_norm(hidden: nn.Linear, output: nn.Linear, head: Affine) -> None:
    """Two spare neurons hold large constants, so that the LayerNorm divides every input by the same number."""
    deviation = _BALLAST * (2 / hidden.out_features) ** 0.5
    _mirror(hidden, output, head, gain=deviation / 2)
    hidden.bias[-2:] = torch.tensor([_BALLAST, -_BALLAST])


def _fill_two_layers(model: PreTrainedModel, head: Affine, inputs: Mapping[str, torch.Tensor]) -> None:
    hidden, output = head_layers(model)
    values = torch.linspace(-_PROBE, _PROBE, hidden.out_features)
    activated = _activated(model, inputs, values)

    def is_close(first: torch.Tensor, second: torch.Tensor) -> bool:
        return torch.allclose(first, second, atol=1e-3)

    if is_close(activated, values):
        _pass_through(hidden, output, head, scale=1.0)
    elif is_close(activated, values.tanh()):
        _pass_through(hidden, output, head, PASS_THROUGH_SCALE)
    elif is_close(activated - _activated(model, inputs, -values), values):  # as with ReLU and GELU
        _mirror(hidden, output, head)
    elif is_close(activated, nn.functional.layer_norm(values, values.shape)):
        _mirror_under_a_norm(hidden, output, head)
    else:
        raise InputError(f"the head of {type(model).__name__} has an activation that nlilab can't cancel")


def _fill_one_layer(model: PreTrainedModel, head: Affine) -> None:
    (output,) = head_layers(model)
    if output.bias is not None:
        _assign(output, head)
        return
    # GPT-2's output layer has no bias, so its last LayerNorm adds the smallest vector that has the same effect.
    last_norm = getattr(model.base_model, "ln_f", None)
    if getattr(last_norm, "bias", None) is None:
        raise InputError(f"the head of {type(model).__name__} has no bias, and the trained head has one")
    assert last_norm is not None
    output.weight.copy_(head.weight)
    last_norm.bias += (torch.linalg.pinv(head.weight.double()) @ head.bias.double()).float()


@torch.no_grad()
def fill_head(model: PreTrainedModel, head: Affine, inputs: Mapping[str, torch.Tensor]) -> None:
    """Make a classifier's new head compute `head` on the summary token. `inputs` are any that the model can run on."""
    layers = head_layers(model)
    if len(layers) == 1:
        _fill_one_layer(model, head)
    elif len(layers) == 2 and all(layer.bias is not None for layer in layers):
        _fill_two_layers(model, head, inputs)
    else:
        raise InputError(f"the head of {type(model).__name__} is built in a way that nlilab doesn't know")


def pass_through_layer(model: PreTrainedModel) -> nn.Linear | None:
    """An exported model's scaled layer under its tanh. It is known by its weights, so no stale mark can mislead."""
    layers = head_layers(model)
    if len(layers) != 2:
        return None
    weight = layers[0].weight
    scaled_identity = PASS_THROUGH_SCALE * torch.eye(len(weight), dtype=weight.dtype, device=weight.device)
    return layers[0] if torch.equal(weight, scaled_identity) else None


def fixed_parameters(model: PreTrainedModel) -> list[nn.Parameter]:
    """Those that further training must leave alone. A few of Adam's steps are larger than a pass-through's weights."""
    layer = pass_through_layer(model)
    return list(layer.parameters()) if layer else []
