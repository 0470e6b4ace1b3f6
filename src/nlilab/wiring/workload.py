"""How much work a training is, from the sizes of its data and its settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nlilab.training.settings import Settings


@dataclass(frozen=True)
class Workload:
    steps: int
    trained: float
    """Items, counted once an epoch."""
    checked: float
    """Items predicted to select a checkpoint."""
    scorings: int
    """How often the evaluation sets are predicted at the end, at most."""


def capped(rows: int, cap: int | None) -> int:
    return min(rows, cap or rows)


def workload(settings: Settings, train_rows: int, validation_rows: int, items_a_row: Sequence[float]) -> Workload:
    """The rows are before any cap. `items_a_row` is for the training set and for the validation set."""
    items = capped(train_rows, settings.max_train_rows) * items_a_row[0]
    an_epoch = math.ceil(items / settings.batch_size)
    steps = capped(settings.epochs * an_epoch, settings.max_steps)
    checks = math.ceil(steps / settings.validate_every) if settings.selection == "best" else 0
    a_check = min(capped(validation_rows, settings.max_validation_rows), settings.selection_rows) * items_a_row[1]
    return Workload(steps, items * steps / an_epoch, checks * a_check, 2 if checks > 1 else 1)
