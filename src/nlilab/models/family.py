"""What a model family declares. Each is a module in `families`, named for its `model_type`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from nlilab.errors import InputError

FAMILIES = sorted(path.stem.replace("_", "-") for path in Path(__file__).parent.glob("families/[a-z]*.py"))


@dataclass(frozen=True)
class TopLayers:
    """The modules of a sequence classifier whose inputs the neuron study patches."""

    output: Any
    """The last linear layer. Its input is layer 1."""
    pooler: Any
    """The linear layer under the tanh. Its input is layer 2."""
    block: Any
    """The last block. Its input is layer 3."""
    first_position: int = 0
    """The position id of the first token."""


@dataclass(frozen=True)
class Family:
    summary: Literal["first", "last"]
    """Which real token stands for the whole input."""
    token_types: bool
    load_options: Mapping[str, Any]
    """For `AutoModel.from_pretrained`, to get the bare encoder."""
    longest_input: Callable[[Any], float]
    """From the model's config."""
    top_layers: Callable[[Any], TopLayers] | None = None


def load_family(model_type: str) -> Family:
    if str(model_type).replace("_", "-") not in FAMILIES:
        raise InputError(f"models of type {model_type!r} are not supported; use one of {', '.join(FAMILIES)}")
    return import_module(f"nlilab.models.families.{model_type.replace('-', '_')}").FAMILY
