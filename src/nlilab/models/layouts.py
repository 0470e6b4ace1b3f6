"""Where each family of models has its blocks, heads and neurons. Any model that has a family's modules is of it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nlilab.errors import InputError

if TYPE_CHECKING:
    from torch.nn import Module
    from transformers import PreTrainedModel


class Blocks(NamedTuple):
    """One stack of blocks, by the names of its modules. An encoder-decoder has two."""

    blocks: str
    """The list of blocks, within the base model. The first argument of each is the residual stream."""
    heads: str
    """Within a block: the layer whose input is the attention heads' outputs, side by side."""
    feed_forward: str
    """The layer whose input is the feed-forward activations."""
    cross_heads: str | None = None
    """In a decoder: as `heads`, for those that read the encoder."""


LAYOUTS = {
    "BERT, RoBERTa, DeBERTa, ELECTRA": [Blocks("encoder.layer", "attention.output.dense", "output.dense")],
    "DistilBERT": [Blocks("transformer.layer", "attention.out_lin", "ffn.lin2")],
    "ModernBERT": [Blocks("layers", "attn.Wo", "mlp.Wo")],
    "GPT-2": [Blocks("h", "attn.c_proj", "mlp.c_proj")],
    "Llama": [Blocks("layers", "self_attn.o_proj", "mlp.down_proj")],
    "BART": [
        Blocks("encoder.layers", "self_attn.out_proj", "fc2"),
        Blocks("decoder.layers", "self_attn.out_proj", "fc2", "encoder_attn.out_proj"),
    ],
    "T5": [
        Blocks("encoder.block", "layer.0.SelfAttention.o", "layer.1.DenseReluDense.wo"),
        Blocks("decoder.block", "layer.0.SelfAttention.o", "layer.2.DenseReluDense.wo", "layer.1.EncDecAttention.o"),
    ],
}


class BlockModules(NamedTuple):
    """One block of a loaded model, and the layers in it that `Blocks` names."""

    block: "Module"
    heads: "Module"
    cross_heads: "Module | None"
    feed_forward: "Module"


def _stack_modules(model: "PreTrainedModel", stack: Blocks) -> list[BlockModules]:
    return [
        BlockModules(
            block=block,
            heads=block.get_submodule(stack.heads),
            cross_heads=block.get_submodule(stack.cross_heads) if stack.cross_heads else None,
            feed_forward=block.get_submodule(stack.feed_forward),
        )
        for block in model.base_model.get_submodule(stack.blocks)
    ]


def find_modules(
    name: str, model: "PreTrainedModel", sites: Sequence[Mapping[str, str]] | None = None
) -> list[list[BlockModules]]:
    """The model's modules, by stack and then by block. `sites` is a layout that the user gave."""
    stack_count = 2 if model.config.is_encoder_decoder else 1
    if sites:
        if len(sites) != stack_count:
            raise InputError(f"sites must have an entry for each stack of {name}, which has {stack_count}")
        try:
            return [_stack_modules(model, Blocks(**stack)) for stack in sites]
        except (AttributeError, TypeError) as error:
            raise InputError(f"sites does not fit {name}: {error}") from None
    for layout in LAYOUTS.values():
        if len(layout) != stack_count:
            continue
        try:
            return [_stack_modules(model, stack) for stack in layout]
        except (AttributeError, TypeError):  # the model lacks one of this layout's modules
            continue
    raise InputError(
        f"{name} is of type {model.config.model_type}, and is not built like {', '.join(LAYOUTS)}. "
        "Name its blocks, heads and feed-forward layers with the sites option: see docs/whole-model.md"
    )
