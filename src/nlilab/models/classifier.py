"""Score with any of transformers' sequence classifiers."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from transformers import PreTrainedConfig

from nlilab.models.family import declared_family
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import OutputNames, in_order, named_outputs
from nlilab.models.packed_encoder import PackedEncoder, can_be_packed
from nlilab.models.scorer import Pair, Scorer, Tokens

_USUAL_LIMIT = 512
"""Tokens. An encoder that is packed for so many seldom has to be packed again."""


@contextmanager
def with_a_padding_id(config: PreTrainedConfig, spare: int = -1) -> Iterator[int]:
    """A decoder with no padding id refuses any batch, even an unpadded one. It is lent one that no input ends in."""
    original = getattr(config, "pad_token_id", None)
    config.pad_token_id = spare if original is None else original
    try:
        yield config.pad_token_id
    finally:
        config.pad_token_id = original


class Classifier(Scorer):
    def __init__(
        self,
        name: str,
        pretrained: Pretrained,
        labels: OutputNames = None,
        max_length: int | None = None,
        *,
        named: bool = False,
    ) -> None:
        """If the model's outputs are `named` already, they need not be NLI's."""
        super().__init__(name, pretrained, max_length)
        self._prefix = pretrained.prefix
        id2label = self.model.config.id2label
        self.labels = tuple(in_order(id2label) if named else named_outputs(name, id2label, labels))
        # XLNet was trained with segment ids, which its tokenizer leaves out unless it is asked.
        family = declared_family(self.model.config.model_type)
        token_types = family.token_types if family else None
        self._tokenize = partial(self.tokenizer, return_token_type_ids=token_types, verbose=False)
        self._packed_encoders: dict[torch.dtype, PackedEncoder] = {}

    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]:
        """A pair that is too long loses the end of its longer sentence. Single texts leave one of the two empty."""
        premises = [self._prefix + premise for premise, _ in pairs]
        hypotheses = [hypothesis for _, hypothesis in pairs]
        columns = [texts for texts in (premises, hypotheses) if any(texts)]
        uncut = dict(self._tokenize(*columns))
        inputs = []
        for index, pair in enumerate(zip(premises, hypotheses, strict=True)):
            features = {name: rows[index] for name, rows in uncut.items()}
            cut = len(features["input_ids"]) > self.limit
            if cut:
                texts = [text for text in pair if text]
                features = dict(self._tokenize(*texts, truncation="longest_first", max_length=self.limit))
            inputs.append(Tokens(features, cut, self._batch_key(features["input_ids"])))
        return inputs

    def _batch_key(self, ids: list[int]) -> Hashable:
        # BART and T5 refuse a batch whose inputs differ in their number of end marks, which a text can hold.
        end_marks = ids.count(self.tokenizer.eos_token_id)
        if self.shortcuts:
            return end_marks
        return end_marks, len(ids)

    def described(self) -> dict[str, Any]:
        description = super().described()
        if self._prefix:
            description["prompt"] = {"shown": self._prefix + "{premise}\n{hypothesis}"}
        return description

    def can_pack(self) -> bool:
        return can_be_packed(self.model)

    def _packed_scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        longest = max(_USUAL_LIMIT, *map(len, batch))
        with torch.autocast("cpu", enabled=False):
            if dtype not in self._packed_encoders or self._packed_encoders[dtype].longest < longest:
                self._packed_encoders[dtype] = PackedEncoder(self.model, dtype, longest)
            return self._packed_encoders[dtype].logits(batch)

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        if self.shortcuts and self.packed:
            return self._packed_scores(batch)
        with with_a_padding_id(self.model.config.get_text_config()) as padding:
            if padding < 0 and len(set(map(len, batch))) > 1:
                raise ValueError("it has no padding")
            return self.model(**self.stacked(batch, padding), return_dict=True).logits.float()
