"""Cheaper dropout for the CPU, where torch draws one random number at a time and spends a sixth of a step on it."""

import math
from collections.abc import Callable
from typing import Any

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
    kept = draws.view(torch.int16)[: values.numel()].view(values.shape) >= dropped - _LEVELS // 2
    return values * kept.to(values.dtype).mul_(_LEVELS / (_LEVELS - dropped))


def _attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    scale: float | None = None,
    **others: Any,
) -> torch.Tensor:
    if not dropout_p or any(others.values()):
        return functional.scaled_dot_product_attention(query, key, value, attn_mask, dropout_p, scale=scale, **others)
    scores = (query * (scale or query.shape[-1] ** -0.5) @ key.mT).float()
    if attn_mask is not None:
        scores += torch.where(attn_mask, 0, -torch.inf) if attn_mask.dtype == torch.bool else attn_mask
    return _dropout(scores.softmax(dim=-1), dropout_p) @ value


class CpuDropout(TorchFunctionMode):
    """Inside it, dropout is this module's, in attention too. It draws from torch's generator, so runs can resume."""

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        ours: dict[Callable, Callable] = {
            functional.dropout: _dropout,
            functional.scaled_dot_product_attention: _attention,
        }
        return ours.get(func, func)(*args, **(kwargs or {}))
