"""The settings of one training. config/README.md says what each does."""

import math
from dataclasses import dataclass
from typing import Literal

from nlilab.models.length_rule import LengthRule
from nlilab.tasks.conventions import Conventions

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
    conventions: Conventions = "standard"

    def planned_steps(self, items: float) -> int:
        """The steps of a training on so many items, before `max_steps` caps them.

        jiant stops only at a check. A training that is shorter than the time to its first check is not lengthened:
        the paper has none, and a small data set would get many times its epochs.
        """
        steps = self.epochs * math.ceil(items / self.batch_size)
        if self.conventions == "jiant" and self.selection == "best" and steps > self.validate_every:
            return math.ceil(steps / self.validate_every) * self.validate_every
        return steps
