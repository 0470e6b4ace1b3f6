"""A faster forward pass on a CPU, for classifiers that are built like BERT or DeBERTa-v3.

The tokens of a batch lie in one matrix, with no padding. Each weight is laid out once for the processor, and the last
block computes only the first token, which is all that the classifier reads. `fast_paths` checks the result against the
model's own.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from torch.nn import Module, functional
from transformers import PreTrainedModel

from nlilab.models.scorer import Tokens
from nlilab.runtime.onednn import PackedLinear

_LIKE_BERT = {
    "BertForSequenceClassification",
    "CamembertForSequenceClassification",
    "RobertaForSequenceClassification",
    "XLMRobertaForSequenceClassification",
}
_DEBERTA = "DebertaV2ForSequenceClassification"
_OWN_LIBRARIES = ("torch.nn.modules.", "transformers.")


def _is_as_built(module: Module) -> bool:
    """A hook, an adapter or a quantized layer changes what a module computes, and its weights don't show that."""
    is_changed = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
    return type(module).__module__.startswith(_OWN_LIBRARIES) and not is_changed


def _is_like_deberta_v3(model: PreTrainedModel) -> bool:
    if type(model).__name__ != _DEBERTA:
        return False
    encoder = model.base_model.encoder
    attention = encoder.layer[0].attention.self
    has_both_terms = attention.relative_attention and {"c2p", "p2c"} == set(attention.pos_att_type)
    return has_both_terms and attention.share_att_key and encoder.conv is None


def can_be_packed(model: PreTrainedModel) -> bool:
    is_known = type(model).__name__ in _LIKE_BERT or _is_like_deberta_v3(model)
    return (
        is_known
        and model.config.hidden_act == "gelu"
        and not getattr(model.config, "is_decoder", False)
        and all(weight.device.type == "cpu" and weight.dtype == torch.float32 for weight in model.parameters())
        and all(map(_is_as_built, model.modules()))
    )


def _by_distance(scores: torch.Tensor) -> torch.Tensor:
    """From [..., rows, 2 * length - 1] to a view [..., rows, length], whose (i, j) is the column for distance j - i."""
    *outer, rows, distances = scores.shape
    length = (distances + 1) // 2
    *outer_strides, row_stride, _ = scores.stride()
    return scores.as_strided((*outer, rows, length), (*outer_strides, row_stride - 1, 1), length - 1)


def _attention(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """In bf16, oneDNN's plain products are nearly twice as fast as torch's fused attention."""
    if queries.dtype == torch.float32:
        return functional.scaled_dot_product_attention(queries, keys, values, bias, scale=scale)
    scores = (scale * queries).contiguous() @ keys.transpose(2, 3).contiguous()
    if bias is not None:
        scores += bias
    return scores.softmax(dim=-1) @ values.contiguous()


class _Attention:
    """BERT's, in which positions play no part."""

    def __init__(self, attention: Module) -> None:
        self.projections = (attention.query, attention.key, attention.value)

    def __call__(self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        """Each is [inputs, heads, positions, head width]. The queries may be of the first position alone."""
        return _attention(queries, keys, values, scale=queries.shape[-1] ** -0.5)


class _RelativeAttention(_Attention):
    """DeBERTa's, which adds a score of each query and of each key against the distance between the two."""

    def __init__(self, attention: Module, encoder: Module, longest: int, dtype: torch.dtype) -> None:
        self.projections = (attention.query_proj, attention.key_proj, attention.value_proj)
        self._longest = longest
        self._scale = (3 * attention.attention_head_size) ** -0.5
        buckets = encoder.get_rel_pos(torch.empty(longest, 1))[0]  # [queries, keys]
        by_distance = torch.cat([buckets[:, 0].flip(0), buckets[0, 1:]])
        span = attention.pos_ebd_size
        rows = (by_distance + span).clamp(0, 2 * span - 1)
        embeddings = encoder.get_rel_embedding()

        def table(projection: Module, rows: torch.Tensor) -> torch.Tensor:
            """[heads, distances, head width]"""
            projected = self._scale * projection(embeddings).unflatten(1, (attention.num_attention_heads, -1))
            return projected[rows].transpose(0, 1).to(dtype).contiguous()

        self._position_keys = table(attention.key_proj, rows)
        self._position_queries = table(attention.query_proj, rows.flip(0))

    def _against_distances(self, vectors: torch.Tensor, table: torch.Tensor, length: int) -> torch.Tensor:
        """[inputs, heads, rows, length]"""
        within_reach = table[:, self._longest - length : self._longest + length - 1]
        inputs, _, rows, _ = vectors.shape
        scores = torch.bmm(vectors.transpose(0, 1).flatten(1, 2), within_reach.transpose(1, 2))
        return _by_distance(scores.unflatten(1, (inputs, rows)).transpose(0, 1))

    def __call__(self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        length = keys.shape[2]
        of_queries = self._against_distances(queries, self._position_keys, length)
        of_keys = self._against_distances(keys, self._position_queries, length).transpose(2, 3)
        bias = of_queries + of_keys[:, :, : queries.shape[2]]
        return _attention(queries, keys, values, self._scale, bias)


class _Block:
    def __init__(self, block: Module, attention: _Attention, dtype: torch.dtype) -> None:
        self._attention = attention
        self._dtype = dtype
        self._heads = block.attention.self.num_attention_heads
        self._projections = PackedLinear(attention.projections, dtype)
        self._attention_output = PackedLinear([block.attention.output.dense], dtype)
        self._attention_norm = block.attention.output.LayerNorm
        self._widen = PackedLinear([block.intermediate.dense], dtype)
        self._narrow = PackedLinear([block.output.dense], dtype)
        self._output_norm = block.output.LayerNorm

    def _attended(self, states: torch.Tensor, shapes: Sequence[torch.Size], only_first: bool) -> Iterator[torch.Tensor]:
        projected = self._projections(states.to(self._dtype))
        for shape, group in zip(shapes, projected.split([shape.numel() for shape in shapes]), strict=True):
            queries, keys, values = group.view(*shape, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            if only_first:
                queries = queries[:, :, :1]
            yield self._attention(queries, keys, values).transpose(1, 2).flatten(0, 1).flatten(1)

    def __call__(self, states: torch.Tensor, shapes: Sequence[torch.Size], *, only_first: bool) -> torch.Tensor:
        """`states` are [tokens, width], and stay in fp32. Each of `shapes` is the (inputs, length) of a run of them."""
        attended = torch.cat(list(self._attended(states, shapes, only_first)))
        if only_first:
            lengths = torch.tensor([length for inputs, length in shapes for _ in range(inputs)])
            states = states[lengths.cumsum(0) - lengths]
        states = self._attention_norm(states.add_(self._attention_output(attended)))
        widened = self._widen(states.to(self._dtype), gelu=True)
        return self._output_norm(states.add_(self._narrow(widened)))


class PackedEncoder:
    """It holds copies of the blocks' weights, so make it anew if the model changes."""

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype, longest: int) -> None:
        """It computes its products in `dtype`, on inputs of up to `longest` tokens."""
        self.longest = longest
        self._model = model
        encoder = model.base_model.encoder
        self._blocks = []
        for block in encoder.layer:
            if type(model).__name__ == _DEBERTA:
                attention: _Attention = _RelativeAttention(block.attention.self, encoder, longest, dtype)
            else:
                attention = _Attention(block.attention.self)
            self._blocks.append(_Block(block, attention, dtype))

    def _embedded(self, batch: Sequence[Tokens]) -> Iterator[torch.Tensor]:
        """[inputs, length, width] for each run of inputs that have one length."""
        for _, run in groupby(batch, len):
            features = [tokens.features for tokens in run]
            names = features[0].keys() - {"attention_mask"}
            tensors = {name: torch.tensor([row[name] for row in features]) for name in names}
            yield self._model.base_model.embeddings(**tensors)

    def logits(self, batch: Sequence[Tokens]) -> torch.Tensor:
        """[inputs, labels]"""
        embedded = list(self._embedded(batch))
        shapes = [run.shape[:2] for run in embedded]
        states = torch.cat([run.flatten(0, 1) for run in embedded])
        for block in self._blocks:
            states = block(states, shapes, only_first=block is self._blocks[-1])
        states = states[:, None]  # [inputs, 1, width], as the head takes a whole input
        pooler = getattr(self._model, "pooler", None) or getattr(self._model.base_model, "pooler", None)
        return self._model.classifier(pooler(states) if pooler else states)
