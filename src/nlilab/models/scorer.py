"""The one adapter between nlilab and a model: from a premise and a hypothesis to a score for each named label."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from nlilab.errors import InputError
from nlilab.models.loading import Pretrained
from nlilab.records import Example

Pair = tuple[str, str]
"""A premise and a hypothesis."""
PROBES: list[Pair] = [
    ("It rained.", "It was wet."),
    ("Two of the children were reading quietly in the garden when the bell rang at noon.", "Nobody was outside."),
]


def text_pairs(examples: Iterable[Example]) -> list[Pair]:
    return [(example["premise"].strip(), example["hypothesis"].strip()) for example in examples]


@dataclass(frozen=True)
class Tokens:
    """One pair, as a model takes it."""

    features: dict[str, list[int]]
    """The `input_ids`, and whatever else the model takes for each of them."""
    cut: bool
    kind: Hashable = None
    """Only inputs of one kind can be in a batch."""

    def __len__(self) -> int:
        return len(self.features["input_ids"])


class Scorer(ABC):
    """It never changes its model. Call it in evaluation mode, without gradients."""

    labels: tuple[str, ...]
    tolerance = 3e-5
    """How far rounding in fp32 can move a small score."""

    def __init__(self, name: str, pretrained: Pretrained, max_length: int | None = None) -> None:
        self.name, self.model, self.tokenizer = name, pretrained.model, pretrained.tokenizer
        positions = pretrained.family.longest_input(self.model.config)
        if max_length and max_length > positions:
            raise InputError(f"max_length is {max_length:,}, and {name} takes at most {positions:,} tokens")
        self.limit = int(min(max_length or self.tokenizer.model_max_length, positions, 2**31))
        self.shortcuts = True
        """Whether inputs are padded to one length, or a causal model's states are reused."""
        self.batched = True
        """Whether it is given several inputs at once. `fast_paths` sets both."""
        self.rounded_on_request = False
        """Whether half precision was chosen for speed, and so must stay near fp32."""

    @abstractmethod
    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]: ...

    @abstractmethod
    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        """[inputs, labels], whose softmax gives the probabilities. The inputs are of one kind."""

    def route(self, tokens: Tokens) -> Hashable:
        """The same for inputs that take the same shortcuts, whatever their length."""
        return tokens.kind

    def resumes_faithfully(self, pair: Pair) -> bool:
        """Whether states that it stores early in this input serve for the rest, if it stores any."""
        return True

    def forget_states(self) -> None:  # noqa: B027 (most scorers keep none)
        """Any that it keeps between batches, which hold only in one precision."""

    def size(self, tokens: Tokens) -> int:
        """How much of a batch it takes up, in tokens."""
        return len(tokens)

    def described(self) -> dict[str, Any]:
        """For the record."""
        return {"labels": list(self.labels), "max_length": self.limit}

    def stacked(self, batch: Sequence[Tokens], padding: int) -> dict[str, torch.Tensor]:
        """[inputs, positions], padded on the right."""
        width, device = max(map(len, batch)), self.model.device
        return {
            name: torch.tensor([one.features[name] + [fill] * (width - len(one)) for one in batch], device=device)
            for name in batch[0].features
            for fill in [padding if name == "input_ids" else 0]
        }
