"""A torch model as a scorer: from a premise and a hypothesis, through tokens, to a score for each named label."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from nlilab.errors import InputError
from nlilab.examples import TaskExample
from nlilab.models.loading import Pretrained
from nlilab.models.placement import input_device

Pair = tuple[str, str]
"""A premise and a hypothesis."""
PROBES: list[Pair] = [
    ("It rained.", "It was wet."),
    ("Two of the children were reading quietly in the garden when the bell rang at noon.", "Nobody was outside."),
]
"""Two unlike pairs, which show how a tokenizer and a prompt behave."""


def text_pairs(examples: Iterable[TaskExample]) -> list[Pair]:
    return [(example["premise"].strip(), example["hypothesis"].strip()) for example in examples]


@dataclass(frozen=True)
class Tokens:
    """One pair, as a model takes it."""

    features: dict[str, list[int]]
    """The `input_ids`, and whatever else the model takes for each of them."""
    cut: bool
    """Whether the pair was cut for length."""
    batch_key: Hashable = None
    """Only inputs with the same key can be in one batch."""

    def __len__(self) -> int:
        return len(self.features["input_ids"])


class Scorer(ABC):
    """A scorer never changes its model. Call it in evaluation mode, without gradients."""

    labels: tuple[str, ...]
    tolerance = 3e-5
    """How far rounding in fp32 can move a small score."""

    def __init__(self, name: str, pretrained: Pretrained, max_length: int | None = None) -> None:
        self.name = name
        self.model = pretrained.model
        self.tokenizer = pretrained.tokenizer
        positions = pretrained.family.longest_input(self.model.config)
        if max_length and max_length > positions:
            raise InputError(f"max_length is {max_length:,}, and {name} takes at most {positions:,} tokens")
        self.limit = int(min(max_length or self.tokenizer.model_max_length, positions, 2**31))
        """The most tokens that an input may have."""
        self.shortcuts = True
        """Whether inputs are padded to one length, or a causal model's states are reused."""
        self.batched = True
        """Whether the model is given several inputs at once."""
        self.packed = False
        """Whether the shortcut is a `PackedEncoder`, which needs no padding. `fast_paths` sets these three."""
        self.may_pack = False
        """It takes memory, and changes the last digits, so it is only for those who ask."""
        self.rounded_on_request = False
        """Whether half precision was chosen for speed, and so must give the predictions of fp32."""

    @property
    def device(self) -> torch.device:
        return input_device(self.model)

    def can_pack(self) -> bool:
        return False

    @abstractmethod
    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]: ...

    @abstractmethod
    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        """[inputs, labels], whose softmax gives the probabilities. The inputs have one `batch_key`."""

    def route(self, tokens: Tokens) -> Hashable:
        """A key that is the same for inputs that take the same shortcuts, whatever their length."""
        return tokens.batch_key

    def resumes_faithfully(self, pair: Pair) -> bool:
        """Whether any keys and values that are stored early in this input give the right scores for the rest."""
        return True

    def forget_states(self) -> None:  # noqa: B027 (most scorers keep none)
        """Drop any keys and values that are kept between batches, since they hold only in one precision."""

    def size(self, tokens: Tokens) -> int:
        """How much of a batch an input takes up, in tokens."""
        return len(tokens)

    def described(self) -> dict[str, Any]:
        """The fields that describe this scorer in a `ScoringRecord`."""
        return {"labels": list(self.labels), "max_length": self.limit}

    def stacked(self, batch: Sequence[Tokens], padding: int) -> dict[str, torch.Tensor]:
        """Each feature as a tensor [inputs, positions], padded on the right."""
        width = max(map(len, batch))
        tensors = {}
        for name in batch[0].features:
            fill = padding if name == "input_ids" else 0
            rows = [tokens.features[name] + [fill] * (width - len(tokens)) for tokens in batch]
            tensors[name] = torch.tensor(rows, device=self.device)
        return tensors
