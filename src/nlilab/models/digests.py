"""Identify a loaded model by its weights."""

import hashlib

import torch


def _offloaded(model: torch.nn.Module, name: str) -> torch.Tensor:
    """A weight that accelerate keeps in main memory or on disk until it is used."""
    from accelerate.utils import align_module_device

    path, _, key = name.rpartition(".")
    layer = model.get_submodule(path)
    with align_module_device(layer, "cpu"):
        return layer.state_dict()[key].clone()


def weights_digest(module: torch.nn.Module) -> str:
    """The SHA-256 of a module's weights, by which a record shows which model a run started from or ended with."""
    digest = hashlib.sha256()
    for name, tensor in sorted(module.state_dict().items()):
        if not isinstance(tensor, torch.Tensor):  # a quantizer's settings
            continue
        if tensor.is_meta:
            tensor = _offloaded(module, name)
        as_bytes = tensor.cpu().contiguous().view(-1).view(torch.uint8)
        digest.update(as_bytes.numpy())
    return digest.hexdigest()
