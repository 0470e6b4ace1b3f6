"""Score with any of transformers' sequence classifiers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from nlilab.models.family import declared_family
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import OutputNames, named_outputs
from nlilab.models.scorer import Pair, Scorer, Tokens


@contextmanager
def with_a_padding_id(config: Any, spare: int = -1) -> Iterator[int]:
    """A decoder that has none refuses any batch, even one with no padding. It is lent one that no input ends in."""
    own = getattr(config, "pad_token_id", None)
    config.pad_token_id = spare if own is None else own
    try:
        yield config.pad_token_id
    finally:
        config.pad_token_id = own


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
        """If its outputs are `named` already, they need not be NLI's."""
        super().__init__(name, pretrained, max_length)
        self._prefix, own = pretrained.prefix, self.model.config.id2label
        self.labels = tuple(map(own.get, sorted(own)) if named else named_outputs(name, own, labels))
        # XLNet was trained with segment ids, which its tokenizer leaves out unless it is asked.
        family = declared_family(self.model.config.model_type)
        self._tokenize = partial(self.tokenizer, return_token_type_ids=family and family.token_types, verbose=False)

    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]:
        """A pair that is too long loses the end of its longer sentence. Single texts have no hypothesis."""
        pairs = [(self._prefix + premise, hypothesis) for premise, hypothesis in pairs]
        pieces, inputs = self._tokenize(*filter(any, map(list, zip(*pairs, strict=True)))), []
        for pair, *values in zip(pairs, *pieces.values(), strict=True):
            features = dict(zip(pieces, values, strict=True))
            if cut := len(features["input_ids"]) > self.limit:
                features = dict(self._tokenize(*filter(None, pair), truncation="longest_first", max_length=self.limit))
            ids = features["input_ids"]
            # BART and T5 refuse a batch whose inputs differ in their number of end marks, which a text can hold.
            marks = ids.count(self.tokenizer.eos_token_id)
            inputs.append(Tokens(features, cut, (marks, None if self.shortcuts else len(ids))))
        return inputs

    def described(self) -> dict[str, Any]:
        prompt = {"prompt": {"shown": self._prefix + "{premise}\n{hypothesis}"}} if self._prefix else {}
        return super().described() | prompt

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        with with_a_padding_id(self.model.config.get_text_config()) as padding:
            if padding < 0 and len(set(map(len, batch))) > 1:
                raise ValueError("it has no padding")
            return self.model(**self.stacked(batch, padding), return_dict=True).logits.float()
