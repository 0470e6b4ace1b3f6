"""`explain` studies a copy of a loaded model. Build it from the config and the weights, and check that it is the same.

Some patching reads the weights directly, and would miss anything else that a model has, such as a hook.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import TYPE_CHECKING, cast

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.explanation.mediation.checks import alike
from nlilab.models.adapters import merge
from nlilab.models.loading import Pretrained, kind_for, with_tokenizer
from nlilab.models.scorer import Pair
from nlilab.models.snapshots import check_supported

if TYPE_CHECKING:
    from peft import PeftModel

_ADVICE = "Give a plain model of transformers, a sequence classifier or a language model"
_LIBRARIES = ("transformers", "accelerate", "peft")
"""They attach hooks of their own, to record states, to move them between devices, or to ask for gradients."""
_INPUTS_IF_PLAIN = 2
_INPUTS_IF_ALTERED = 64


def _check_tokenizer(name: str, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    config = model.config
    if len(tokenizer) > config.vocab_size or config.pad_token_id not in (None, tokenizer.pad_token_id):
        raise InputError(
            f"the tokenizer is not that of {name}: it has {len(tokenizer):,} pieces and pads with "
            f"{tokenizer.pad_token_id}, and the model has {config.vocab_size:,} and {config.pad_token_id}"
        )


def copy_of(model: object, tokenizer: object, name: str) -> Pretrained:
    """The copy is in fp32 on the CPU, with any adapter merged."""
    if hasattr(model, "peft_config") and not isinstance(model, PreTrainedModel):
        model = merge(cast("PeftModel", deepcopy(model)), name)
    if not isinstance(model, PreTrainedModel):
        raise InputError(f"a {type(model).__name__} can't be explained. {_ADVICE}, a folder or a hub id")
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise InputError("a loaded model needs its tokenizer, loaded too: explain(model, tokenizer=tokenizer)")
    if not model.can_generate():
        _check_tokenizer(name, model, tokenizer)
    check_supported(name, model.config.to_dict())

    auto_class = kind_for(model.can_generate(), model.config.is_encoder_decoder)
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        copy = auto_class.from_config(deepcopy(model.config), dtype=torch.float32)
    if type(copy) is not type(model):
        raise InputError(f"a {type(model).__name__} can't be explained. {_ADVICE}")
    unmatched = sorted(copy.state_dict().keys() ^ model.state_dict().keys())
    if unmatched:
        problem = f"{name} is not built as its config says (see {unmatched[0]})"
        raise InputError(f"{problem}. {_ADVICE}, with any adapter merged")
    copy.load_state_dict(model.state_dict())
    return with_tokenizer(name, copy.eval(), deepcopy(tokenizer))


def _is_the_users(function: object) -> bool:
    function = getattr(function, "func", function)  # that of a partial
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    return package not in _LIBRARIES


def _alterations(model: PreTrainedModel, copy: PreTrainedModel) -> Iterator[str]:
    """What is in the loaded model, and in neither its config nor its weights."""
    unwrapped = model.get_base_model() if hasattr(model, "get_base_model") else model
    built = dict(copy.named_modules())
    for name, part in unwrapped.named_modules():
        place = name or "the model itself"
        hooks = [*part._forward_pre_hooks.values(), *part._forward_hooks.values()]
        if any(_is_the_users(hook) for hook in hooks):
            yield f"a hook on {place}, such as a Direction's"
        if "forward" in vars(part) and _is_the_users(part.forward):
            yield f"a replaced forward method in {place}"
        if getattr(part, "disable_adapters", None) is True:
            yield "an adapter that is switched off"
        is_adapted = type(part).__module__.startswith("peft.")
        if name in built and type(part) is not type(built[name]) and not is_adapted:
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


def _logits(model: PreTrainedModel, inputs: Mapping[str, torch.Tensor]) -> torch.Tensor:
    """[outputs], for one input. A language model's are those of its last position."""
    on_device = {name: values.to(model.device) for name, values in inputs.items()}
    logits = model(**on_device, return_dict=True).logits[0]
    return torch.atleast_2d(logits)[-1].cpu().float()


def _agree(model: PreTrainedModel, copy: Pretrained, pair: Pair) -> bool:
    texts = [text for text in pair if text]
    inputs = dict(copy.tokenizer(*texts, truncation=True, return_tensors="pt"))
    if copy.model.can_generate():
        inputs = {"input_ids": inputs["input_ids"]}
        if copy.model.config.is_encoder_decoder:
            inputs["decoder_input_ids"] = inputs["input_ids"][:, :1]
    return alike(_logits(model, inputs), _logits(copy.model, inputs))


@torch.no_grad()
def check_copy(name: str, model: PreTrainedModel, copy: Pretrained, texts: Sequence[Pair]) -> None:
    """Refuses a model whose outputs are not the copy's, on the longest of the texts and on some others.

    A hook that only watches passes. Half precision would hide a small change, so there any alteration is refused.
    """
    alteration = next(_alterations(model, copy.model), None)
    has_full_precision = all(values.dtype in (torch.float32, torch.float64) for values in model.parameters())
    if has_full_precision:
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
