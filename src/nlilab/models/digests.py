"""Identify a loaded model by its weights."""

import hashlib

import torch


def weights_digest(module: torch.nn.Module) -> str:
    """The SHA-256 of a module's weights, by which a record shows which model a run started from or ended with."""
    digest = hashlib.sha256()
    for _, tensor in sorted(module.state_dict().items()):
        as_bytes = tensor.cpu().contiguous().view(-1).view(torch.uint8)
        digest.update(as_bytes.numpy())
    return digest.hexdigest()
