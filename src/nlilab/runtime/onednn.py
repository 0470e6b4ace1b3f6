"""Faster linear layers on a CPU with AVX-512. On AMD's, torch's usual library for fp32 is half as fast.

With AVX2 alone the usual library is the faster one, so it is kept.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch.autograd.function import FunctionCtx
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_USUAL_ROWS = 1024
"""In an input. oneDNN chooses the layout of a weight by this."""


def _linear(
    values: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, *, gelu: bool = False
) -> torch.Tensor:
    # The last three arguments are an activation to apply afterwards, its scalars and its algorithm.
    if gelu:
        return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "gelu", [], "none")
    return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")


class _FrozenLinear(torch.autograd.Function):
    """A linear layer that passes a gradient to its input alone."""

    @staticmethod
    def forward(
        context: FunctionCtx, values: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
    ) -> torch.Tensor:
        context.weight = weight
        return _linear(values, weight, bias)

    @staticmethod
    def backward(context: FunctionCtx, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return _linear(gradient, context.weight.T, None), None, None


class _TrainedLinear(torch.autograd.Function):
    """A linear layer that passes gradients to its input, its weight and its bias."""

    @staticmethod
    def forward(
        context: FunctionCtx, values: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
    ) -> torch.Tensor:
        context.save_for_backward(values, weight)
        return _linear(values, weight, bias)

    @staticmethod
    def backward(context: FunctionCtx, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        values, weight = context.saved_tensors
        needs_values, needs_weight, needs_bias = context.needs_input_grad
        by_token = gradient.reshape(-1, gradient.shape[-1])  # [tokens, outputs]
        inputs = values.reshape(-1, values.shape[-1])  # [tokens, inputs]
        return (
            _linear(gradient, weight.T, None) if needs_values else None,
            _linear(by_token.T, inputs.T, None) if needs_weight else None,
            by_token.sum(dim=0) if needs_bias else None,
        )


class _OneDnn(TorchFunctionMode):
    """Sends each call of `functional.linear` in fp32 to oneDNN."""

    def __init__(self, trains: bool) -> None:
        super().__init__()
        self._trains = trains

    def __torch_function__(self, func: Callable, types: tuple, args: tuple = (), kwargs: dict | None = None) -> object:
        if func is functional.linear and not kwargs:
            values, weight, *rest = args
            bias = rest[0] if rest else None
            if values.dtype == weight.dtype == torch.float32 and values.numel():
                if self._trains:
                    return _TrainedLinear.apply(values, weight, bias)
                if values.requires_grad:
                    return _FrozenLinear.apply(values, weight, bias)
                return _linear(values, weight, bias)
        return func(*args, **(kwargs or {}))


def _is_faster(device: torch.device) -> bool:
    return (
        device.type == "cpu"
        and torch.backends.mkl.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and not torch.is_autocast_enabled("cpu")
    )


def fast_linear(device: torch.device, *, trains: bool = False) -> AbstractContextManager:
    """A context in which linear layers use oneDNN, if that is faster. Weights get gradients only if it `trains`."""
    return _OneDnn(trains) if _is_faster(device) else nullcontext()


class PackedLinear:
    """Linear layers that take the same input, as one, with their weights laid out once. It takes no gradients."""

    def __init__(self, layers: Sequence[torch.nn.Linear], dtype: torch.dtype) -> None:
        weights = [layer.weight for layer in layers]
        self._weight = (torch.cat(weights) if len(weights) > 1 else weights[0]).to(dtype)  # `cat` would copy even one
        self._bias = torch.cat([layer.bias for layer in layers]).to(dtype)
        self._uses_onednn = _is_faster(self._weight.device)
        if self._uses_onednn:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _USUAL_ROWS)

    def __call__(self, values: torch.Tensor, *, gelu: bool = False) -> torch.Tensor:
        if self._uses_onednn:
            return _linear(values, self._weight, self._bias, gelu=gelu)
        products = functional.linear(values, self._weight, self._bias)
        return functional.gelu(products) if gelu else products


def linear(layer: torch.nn.Linear, values: torch.Tensor, *, gelu: bool = False) -> torch.Tensor:
    """One layer, and any GELU after it in the same pass. Only for work that takes no gradients."""
    if _is_faster(values.device):
        return _linear(values.contiguous(), layer.weight, layer.bias, gelu=gelu)
    return functional.gelu(layer(values)) if gelu else layer(values)
