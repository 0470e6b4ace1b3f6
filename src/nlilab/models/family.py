"""What is particular to a family of models. One that declares it has a module in `families`, named for its type."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # a job that only downloads has neither library
    from torch import nn
    from transformers import PreTrainedConfig, PreTrainedModel

FAMILIES = sorted(path.stem.replace("_", "-") for path in Path(__file__).parent.glob("families/[a-z]*.py"))


@dataclass(frozen=True)
class TopLayers:
    """The modules of a sequence classifier whose inputs the neuron study patches."""

    output: "nn.Linear"
    """The last linear layer. Its input is layer 1."""
    pooler: "nn.Linear"
    """The linear layer under the tanh. Its input is layer 2."""
    block: "nn.Module"
    """The last block. Its input is layer 3."""
    first_position: int = 0
    """The position id of the first token."""


@dataclass(frozen=True)
class Family:
    summary: Literal["first", "last"]
    """Which real token stands for the whole input."""
    token_types: bool
    """Whether the model is given segment ids."""
    load_options: Mapping[str, object]
    """For `AutoModel.from_pretrained`, to get the bare encoder."""
    longest_input: Callable[["PreTrainedConfig"], float]
    """The most tokens that a model with this config can take."""
    top_layers: Callable[["PreTrainedModel"], TopLayers] | None = None
    """Finds them in a sequence classifier. Only a family that is built exactly as BERT is has them."""
    ends_in_dropout: bool = False
    """Whether the encoder itself applies dropout to its last states."""
    jiant_separator_type: int | None = None
    """The segment id that jiant gives to a separator, unless it is the tokenizer's."""


def declared_family(model_type: str) -> Family | None:
    if str(model_type).replace("_", "-") not in FAMILIES:
        return None
    return import_module(f"nlilab.models.families.{model_type.replace('-', '_')}").FAMILY


def _unused_positions(model: "PreTrainedModel") -> int:
    """Models built like RoBERTa count their positions from just after the padding index."""
    unused = 0
    for name, module in model.named_modules():
        if name.endswith(".position_embeddings") and getattr(module, "padding_idx", None) is not None:
            unused = max(unused, module.padding_idx + 1)
    return unused


def _is_causal(model_type: str) -> bool:
    from transformers.models.auto import modeling_auto  # a job that only downloads has no transformers

    has_causal_head = model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    return has_causal_head and model_type not in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES


def family_of(model: "PreTrainedModel") -> Family:
    """The family that is declared for the model's type, or else one made from what the model itself shows."""
    model_type = model.config.model_type
    if family := declared_family(model_type):
        return family
    config = model.config.get_text_config()
    positions = getattr(config, "max_position_embeddings", None) or math.inf
    longest_input = positions - _unused_positions(model)
    return Family(
        summary="last" if _is_causal(model_type) or model.config.is_encoder_decoder else "first",
        token_types=getattr(config, "type_vocab_size", 0) > 1,
        load_options={},
        longest_input=lambda _: longest_input,
    )
