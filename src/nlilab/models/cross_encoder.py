"""Score with a loaded CrossEncoder of sentence-transformers, through its own `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import torch

from nlilab.errors import InputError
from nlilab.models.classifier import Classifier
from nlilab.models.loading import Pretrained
from nlilab.models.output_names import OutputNames
from nlilab.models.scorer import Pair, Tokens

if TYPE_CHECKING:
    from sentence_transformers import CrossEncoder

_TO_PROBABILITIES = (torch.nn.Softmax, torch.nn.Sigmoid)


@dataclass(frozen=True)
class _WithTexts(Tokens):
    pair: Pair = ("", "")


class OwnPredict(Classifier):
    """A CrossEncoder tokenizes for itself, so these tokens only tell how long each input is, and whether it is cut."""

    def __init__(
        self, name: str, cross_encoder: "CrossEncoder", pretrained: Pretrained, labels: OutputNames, named: bool
    ) -> None:
        if cross_encoder.num_labels < 2:
            raise InputError(f"{name} gives each pair one score, as a reranker does, and not one for each label")
        prompts = cross_encoder.prompts or {}
        prefix = prompts.get(cross_encoder.default_prompt_name) or ""
        super().__init__(name, replace(pretrained, prefix=prefix), labels, named=named)
        self._cross_encoder = cross_encoder

    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]:
        inputs = zip(super().encode(pairs), pairs, strict=True)
        return [_WithTexts(tokens.features, tokens.cut, tokens.batch_key, pair) for tokens, pair in inputs]

    def can_pack(self) -> bool:
        return False

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        activation = self._cross_encoder.activation_fn
        if isinstance(activation, _TO_PROBABILITIES):
            activation = torch.nn.Identity()
        return self._cross_encoder.predict(
            [cast(_WithTexts, tokens).pair for tokens in batch],
            batch_size=len(batch),
            show_progress_bar=False,
            activation_fn=activation,
            convert_to_tensor=True,
        ).float()
