"""A training, from its examples to its record and its table of logits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd
from torch import nn

from nlilab.caveats import Kind
from nlilab.data.caps import Portion
from nlilab.examples import TaskExample
from nlilab.models.encoding import Encoded
from nlilab.models.loading import Pretrained
from nlilab.records import RunRecord
from nlilab.runtime.resume import Resume
from nlilab.storage import LOGIT, record_beside
from nlilab.tasks.task import Task
from nlilab.training.run import run
from nlilab.training.settings import Settings

_ITEM_COLUMNS = ["row", "id", "item", "label"]


def with_labels_of(train: str, task: Task) -> Task:
    """A set whose second label is not_entailment needs a two-way head. Other two-class sets keep three, as CONTRAST."""
    labels = record_beside(train).get("labels", ())
    return replace(task, labels=tuple(labels)) if "not_entailment" in labels else task


def stopped_early(steps: int) -> str:
    """The caveat on a training that `max_steps` cut short."""
    return Kind.CAPPED.says(f"training stopped after {steps:,} steps.")


def _items_table(task: Task, examples: Sequence[TaskExample]) -> pd.DataFrame:
    rows = [
        (example["row"], example["id"], number, item.label)
        for example in examples
        for number, item in enumerate(task.items(example))
    ]
    return pd.DataFrame(rows, columns=_ITEM_COLUMNS)


def logits_table(
    task: Task,
    labels: Sequence[str],
    evaluations: Mapping[str, Sequence[TaskExample]],
    logits: Mapping[str, Mapping[str, np.ndarray]],
) -> pd.DataFrame:
    """A row for each set, checkpoint and item. `logits` is by checkpoint, then by evaluation set: [items, labels]."""
    logit_columns = [LOGIT + label for label in labels]
    parts = []
    for name, examples in evaluations.items():
        items = _items_table(task, examples)
        for checkpoint, by_set in logits.items():
            part = pd.concat([items, pd.DataFrame(by_set[name], columns=logit_columns)], axis=1)
            part.insert(0, "checkpoint", checkpoint)
            part.insert(0, "evaluation", name)
            parts.append(part)
    if not parts:
        return pd.DataFrame(columns=["evaluation", "checkpoint", *_ITEM_COLUMNS, *logit_columns])
    return pd.concat(parts)


def train_and_score(
    model: nn.Module,
    pretrained: Pretrained,
    task: Task,
    data: Mapping[str, Portion],
    pieces: Mapping[str, Sequence[Encoded]],
    settings: Settings,
    about: RunRecord,
    resume: Resume | None = None,
) -> tuple[RunRecord, pd.DataFrame]:
    """`data` and `pieces` have `train`, its validation set as `self`, and any others. `about` starts the record."""
    evaluations = {name: portion.examples for name, portion in data.items() if name != "train"}
    examples = data["train"].examples
    seed = about["seed"] or 0
    outcome = run(model, pretrained, task, examples, evaluations, settings, seed, resume, pieces)
    inherited = about.get("intermediate", {}).get("training_caveats", [])
    caveats = [*inherited, *data["train"].record["caveats"]]
    if outcome.record["steps"] < outcome.record["planned_steps"]:
        caveats.append(stopped_early(outcome.record["steps"]))
    used = {name: portion.record for name, portion in data.items()}
    record = cast(RunRecord, {**about, **outcome.record, "data": used, "training_caveats": caveats})
    return record, logits_table(task, model.labels, evaluations, outcome.logits)
