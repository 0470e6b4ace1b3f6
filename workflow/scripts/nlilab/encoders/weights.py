"""The files that hold a model's weights."""

from pathlib import Path

FORMATS = (["model.safetensors*", "model-*.safetensors"], ["pytorch_model*.bin*"])
"""In order of preference. One is enough, and a repository often holds several copies of its weights."""


def has_weights(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for patterns in FORMATS for pattern in patterns)
