"""The settings of one training. config/README.md says what each does."""

from dataclasses import dataclass
from typing import Literal

from nlilab.models.length_rule import LengthRule

Optimizer = Literal["adamw", "bert_adam"]


@dataclass(frozen=True)
class Settings:
    learning_rate: float
    batch_size: int
    epochs: int
    max_length: int
    length_rule: LengthRule = "total"
    weight_decay: float = 0.01
    warmup: float = 0.1
    clip_norm: float = 1.0
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    selection: Literal["best", "final"] = "final"
    validate_every: int = 500
    selection_rows: int = 5000
    max_steps: int | None = None
    max_train_rows: int | None = None
    max_validation_rows: int | None = None
    optimizer: Optimizer = "adamw"
