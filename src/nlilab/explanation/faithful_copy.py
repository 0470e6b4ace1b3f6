"""`explain` studies a copy that is built from a model's config and weights. Check that it is the same model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.explanation.mediation.checks import alike
from nlilab.models.loading import Pretrained
from nlilab.models.scorer import Pair

_LIBRARIES = ("transformers", "accelerate", "peft")
"""They attach hooks of their own, to record states, to move them between devices, or to ask for gradients."""
_INPUTS_IF_PLAIN, _INPUTS_IF_ALTERED = 2, 64


def _is_the_users(function: Any) -> bool:
    function = getattr(function, "func", function)
    return str(getattr(function, "__module__", "")).partition(".")[0] not in _LIBRARIES


def _alterations(model: Any, copy: Any) -> Iterator[str]:
    """What is in the loaded model, and in neither its config nor its weights."""
    inner = model.get_base_model() if hasattr(model, "get_base_model") else model
    built = dict(copy.named_modules())
    for name, part in inner.named_modules():
        place = name or "the model itself"
        if any(map(_is_the_users, [*part._forward_pre_hooks.values(), *part._forward_hooks.values()])):
            yield f"a hook on {place}, such as a Direction's"
        if "forward" in vars(part) and _is_the_users(part.forward):
            yield f"a replaced forward method in {place}"
        if getattr(part, "disable_adapters", None) is True:
            yield "an adapter that is switched off"
        if name in built and type(part) is not type(built[name]) and not type(part).__module__.startswith("peft."):
            yield f"a {type(part).__name__} as {place}"


@contextmanager
def _evaluating(model: torch.nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in model.modules()}
    try:
        model.eval()
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def _logits(model: Any, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    """A language model's are those of its last position."""
    logits = model(**{name: values.to(model.device) for name, values in inputs.items()}, return_dict=True).logits[0]
    return torch.atleast_2d(logits)[-1].cpu().float()


@torch.no_grad()
def check_copy(name: str, model: Any, copy: Pretrained, texts: Sequence[Pair]) -> None:
    """Refuses a model whose outputs are not the copy's, on the longest of the texts and on some others.

    A hook that only watches passes. Half precision would hide a small change, so there any alteration is refused.
    """
    alteration = next(_alterations(model, copy.model), None)
    is_exact = all(values.dtype in (torch.float32, torch.float64) for values in model.parameters())
    if is_exact:
        longest = max(texts, key=lambda pair: len("".join(pair)))
        tried = [longest, *sample(texts, _INPUTS_IF_ALTERED if alteration else _INPUTS_IF_PLAIN)]
        with _evaluating(model):
            differs = not all(_agree(model, copy, pair) for pair in tried)
    else:
        differs = alteration is not None
    if differs:
        raise InputError(
            f"{name} has {alteration or 'been changed in some way since it was loaded'}. nlilab studies a copy that "
            "is built from its config and its weights, and that would be another model. Undo that change, or load "
            "the model again. To score it as it is, use evaluate"
        )


def _agree(model: Any, copy: Pretrained, pair: Pair) -> bool:
    inputs = dict(copy.tokenizer(*filter(None, pair), truncation=True, return_tensors="pt"))
    if copy.model.can_generate():
        inputs = {"input_ids": inputs["input_ids"]}
        if copy.model.config.is_encoder_decoder:
            inputs["decoder_input_ids"] = inputs["input_ids"][:, :1]
    return alike(_logits(model, inputs), _logits(copy.model, inputs))
