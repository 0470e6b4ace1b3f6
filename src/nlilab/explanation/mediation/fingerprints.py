"""Tell whether a loaded model has the weights of another, whatever its device, its precision and its adapters.

A checksum would change with each of those. A fingerprint keeps a few random projections of every parameter, from which
the distance between two versions of that parameter can be estimated, and compared with what rounding explains.
"""

from copy import deepcopy
from typing import Any, TypedDict

import numpy as np
import torch
from transformers import PreTrainedModel

from nlilab.runtime.devices import true_fp32

_PROJECTIONS = 8
_FP32_ROUNDING = 1e-5
"""Relative to a parameter's norm. It allows for an adapter's merge, and for sums that are made in another order."""
_VALUES_TRIED = 4096


class Sketch(TypedDict):
    """What a fingerprint keeps of one parameter."""

    norm: float
    rounding: float
    """The relative error that its precision allows."""
    projections: list[float]


Fingerprint = dict[str, Sketch]
"""By the names that the parameters have in the plain model, with any adapter merged."""


def _rounding(values: torch.Tensor) -> float:
    """It is judged by the values and not their type, since weights that were once in half precision stay rounded."""
    stride = max(1, values.numel() // _VALUES_TRIED)
    tried = values.flatten()[::stride].cpu().float()
    for dtype in (torch.bfloat16, torch.float16):
        if tried.to(dtype).float().equal(tried):
            return torch.finfo(dtype).eps
    return _FP32_ROUNDING


def _signs(count: int, seed: int) -> torch.Tensor:
    """[count, projections] of 1 and -1. NumPy promises that this generator's numbers never change."""
    bits = np.random.RandomState(seed).randint(2, size=(count, _PROJECTIONS))
    return torch.tensor(bits * 2 - 1, dtype=torch.float32)


def _sketch(values: torch.Tensor) -> Sketch:
    matrix = torch.atleast_2d(values.detach()).flatten(1).float()
    rows, columns = matrix.shape
    by_row = matrix @ _signs(columns, 0).to(matrix.device)
    projections = (by_row.cpu().double() * _signs(rows, 1)).sum(dim=0)
    return Sketch(norm=float(matrix.norm()), rounding=_rounding(values.detach()), projections=projections.tolist())


def fingerprint(model: PreTrainedModel) -> Fingerprint:
    """The model must have no adapter."""
    with true_fp32(model.device):
        return {name: _sketch(values) for name, values in model.named_parameters()}


def _as_it_runs(part: Any) -> object:
    """A layer that peft has wrapped, as the plain layer that it amounts to. Anything else is returned as it is.

    peft need not be installed, so its wrappers are known by their methods.
    """
    is_wrapped = hasattr(part, "unload_and_optionally_merge_module") or hasattr(part, "get_base_layer")
    if not is_wrapped:
        return part
    if hasattr(part, "original_module"):  # a layer that was trained whole, as a classifier's head is
        if part.disable_adapters:
            return part.original_module
        return deepcopy(part).unload_and_optionally_merge_module(merge=True, safe_merge=False, adapter_names=None)
    layer = deepcopy(part)
    if layer.disable_adapters and layer.merged:
        layer.unmerge()
    elif not layer.disable_adapters and not layer.merged:
        layer.merge()
    return layer.get_base_layer()


def _parameter(model: PreTrainedModel, name: str) -> torch.Tensor | None:
    part: object = model
    for attribute in name.split("."):
        part = _as_it_runs(getattr(part, attribute, None))
    return part if isinstance(part, torch.Tensor) else None


def _alike(first: Sketch, second: Sketch) -> bool:
    differences = np.subtract(first["projections"], second["projections"])
    distance = np.sqrt(np.mean(np.square(differences)))
    return bool(distance <= max(first["rounding"], second["rounding"]) * first["norm"])


@torch.no_grad()
def other_weights(model: PreTrainedModel, expected: Fingerprint) -> list[str]:
    """The names of the parameters that the model lacks, or in which it differs by more than rounding."""
    differing = []
    with true_fp32(model.device):
        for name, sketch in expected.items():
            values = _parameter(model, name)
            if values is None or not _alike(sketch, _sketch(values)):
                differing.append(name)
    return differing
