"""A training, from its examples to its record and its table of logits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd
from torch import nn

from nlilab.caveats import Kind
from nlilab.data.caps import Portion
from nlilab.models.encoding import Encoded
from nlilab.models.loading import Pretrained
from nlilab.records import Example, RunRecord
from nlilab.runtime.resume import Resume
from nlilab.storage import LOGIT, record_beside
from nlilab.tasks.task import Task
from nlilab.training.run import run
from nlilab.training.settings import Settings


def with_labels_of(train: str, task: Task) -> Task:
    """A set whose second label is not_entailment needs a two-way head. Other two-class sets keep three, as CONTRAST."""
    labels = record_beside(train).get("labels", ())
    return replace(task, labels=tuple(labels)) if "not_entailment" in labels else task


def logits_table(
    task: Task,
    labels: Sequence[str],
    evaluations: Mapping[str, Sequence[Example]],
    logits: Mapping[str, Mapping[str, np.ndarray]],
) -> pd.DataFrame:
    """`logits` is by checkpoint, then by evaluation set: [items, labels]."""
    parts = []
    for name, examples in evaluations.items():
        items = [(e["row"], e["id"], n, item.label) for e in examples for n, item in enumerate(task.items(e))]
        index = pd.DataFrame(items, columns=["row", "id", "item", "label"])
        for checkpoint, by_set in logits.items():
            values = pd.DataFrame(by_set[name], columns=[LOGIT + label for label in labels])
            part = pd.concat([index, values], axis=1)
            part.insert(0, "checkpoint", checkpoint)
            part.insert(0, "evaluation", name)
            parts.append(part)
    empty = ["evaluation", "checkpoint", "row", "id", "item", "label", *(LOGIT + label for label in labels)]
    return pd.concat(parts) if parts else pd.DataFrame(columns=empty)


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
    examples, seed = data["train"].examples, about["seed"] or 0
    outcome = run(model, pretrained, task, examples, evaluations, settings, seed, resume, pieces)
    caveats = [*about.get("intermediate", {}).get("training_caveats", ()), *data["train"].record["caveats"]]
    if outcome.record["steps"] < outcome.record["planned_steps"]:
        caveats.append(Kind.CAPPED.says(f"training stopped after {outcome.record['steps']:,} steps."))
    used = {name: portion.record for name, portion in data.items()}
    record = cast(RunRecord, {**about, **outcome.record, "data": used, "training_caveats": caveats})
    return record, logits_table(task, model.labels, evaluations, outcome.logits)
