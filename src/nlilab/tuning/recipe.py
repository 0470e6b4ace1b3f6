"""How long and how fast a model is trained, where the user hasn't said. docs/training.md says how these were chosen."""

import math
from dataclasses import dataclass
from typing import Literal

_RATE_WITH_ITS_HEAD = 3e-5
_RATE_WITH_A_NEW_HEAD = 5e-5
_RATE_IF_LARGE = 1e-5
"""A large encoder often collapses to one label at the other rates."""
_LARGE = 200_000_000
"""Trained weights."""
_EPOCHS_WITH_ITS_HEAD = 1
_EPOCHS_WITH_A_NEW_HEAD = 3
_TAUGHT_FOR_EACH_REHEARSED = 3
"""With more rehearsal, a model learns the taught rows too narrowly."""
_FEWEST_STEPS = 100
_MOST_EPOCHS = 10


def rehearsed_in_an_epoch(taught: int) -> int:
    return math.ceil(taught / _TAUGHT_FOR_EACH_REHEARSED)


@dataclass(frozen=True)
class Recipe:
    """The options that bear on the weights. None leaves one to the model and the data."""

    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int = 32
    max_length: int | None = None
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    train_embeddings: bool = False

    def epochs_for(self, rows: int, *, keeps_head: bool) -> int:
        """A small set gets more than the usual, or the model would hardly move."""
        if self.epochs:
            return self.epochs
        usual = _EPOCHS_WITH_ITS_HEAD if keeps_head else _EPOCHS_WITH_A_NEW_HEAD
        enough = math.ceil(_FEWEST_STEPS * self.batch_size / rows)
        return max(usual, min(enough, _MOST_EPOCHS))

    def rate_for(self, weights: int, *, keeps_head: bool) -> float:
        if self.learning_rate:
            return self.learning_rate
        if weights > _LARGE:
            return _RATE_IF_LARGE
        return _RATE_WITH_ITS_HEAD if keeps_head else _RATE_WITH_A_NEW_HEAD
