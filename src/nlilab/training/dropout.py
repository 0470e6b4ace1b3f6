"""Cheaper dropout for the CPU, where torch draws one random number at a time and spends a sixth of a step on it."""

import math
from collections.abc import Callable

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16


def _dropout(values: torch.Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> torch.Tensor:
    """Each 64-bit draw decides four values, so the rate is rounded to a multiple of 1 / 65,536."""
    dropped = round(p * _LEVELS)
    if not training or inplace or not 0 < dropped < _LEVELS:
        return functional.dropout(values, p, training, inplace)
    draws = torch.empty(math.ceil(values.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
    kept = levels >= dropped - _LEVELS // 2  # the levels are signed
    return values * kept.to(values.dtype).mul_(_LEVELS / (_LEVELS - dropped))


def _attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    scale: float | None = None,
    **others: bool,
) -> torch.Tensor:
    """Scaled dot-product attention, written out so that it can use `_dropout`. The arguments are torch's.

    In bf16 its gradient is cheaper than that of torch's own kernel, so there it is used with no dropout too.
    """
    if not (dropout_p or torch.is_autocast_enabled("cpu")) or any(others.values()):
        return functional.scaled_dot_product_attention(query, key, value, attn_mask, dropout_p, scale=scale, **others)
    scale = scale or query.shape[-1] ** -0.5
    scores = ((query * scale) @ key.mT).float()  # [batch, heads, queries, keys]
    if attn_mask is not None:
        if attn_mask.dtype == torch.bool:
            attn_mask = torch.where(attn_mask, 0, torch.finfo(scores.dtype).min)  # some padding attends to nothing
        scores += attn_mask
    return _dropout(scores.softmax(dim=-1), dropout_p) @ value


class CpuDropout(TorchFunctionMode):
    """Inside it, dropout is this module's, in attention too. It draws from torch's generator, so runs can resume."""

    def __torch_function__(self, func: Callable, types: tuple, args: tuple = (), kwargs: dict | None = None) -> object:
        if func is functional.dropout:
            func = _dropout
        elif func is functional.scaled_dot_product_attention:
            func = _attention
        return func(*args, **(kwargs or {}))
