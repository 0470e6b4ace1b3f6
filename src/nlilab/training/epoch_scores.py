"""A training that notes, after each epoch, how sure the model is of each training row's label."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import pandas as pd
import torch
from torch import nn

from nlilab.data.caps import Portion
from nlilab.errors import InputError
from nlilab.models.encoding import Encoded
from nlilab.models.loading import Pretrained
from nlilab.records import RunRecord
from nlilab.runtime.resume import Resume
from nlilab.storage import record_beside
from nlilab.tasks.task import Task, load_task
from nlilab.training.loop import train
from nlilab.training.run_records import stopped_early, with_labels_of
from nlilab.training.settings import Settings


def task_of(examples: str) -> Task:
    """The task of a file of training examples, which needn't be NLI's."""
    record = record_beside(examples)
    kind = record.get("kind")
    if not kind:
        return with_labels_of(examples, load_task("nli"))
    task = load_task("hypothesis_only" if kind == "text" else "nli")
    return replace(task, labels=tuple(record["labels"]))


def follow(
    model: nn.Module,
    pretrained: Pretrained,
    data: Portion,
    items: Sequence[Encoded],
    settings: Settings,
    about: RunRecord,
    resume: Resume | None = None,
) -> tuple[RunRecord, pd.DataFrame]:
    """Train, and return the record and a table of the training rows.

    For epoch 1 the table has the probability of each row's label (`gold_1`) and whether it was predicted (`right_1`).
    """
    history = train(model, pretrained, items, settings, about["seed"] or 0, resume=resume, followed=True)
    if len(history.epochs) < 2:
        raise InputError(
            f"max_steps ends the training of {about['dataset']} within one epoch, and a data map needs two"
        )
    table = pd.DataFrame(data.examples, columns=["id", "premise", "hypothesis", "label"])
    gold = torch.tensor([model.labels.index(item.label) for item in items])
    for epoch, logits in enumerate(history.epochs, 1):
        table[f"gold_{epoch}"] = logits.softmax(dim=1)[range(len(gold)), gold].numpy()
        table[f"right_{epoch}"] = (logits.argmax(dim=1) == gold).numpy()
    caveats = list(data.record["caveats"])
    if len(history.losses) < history.planned_steps:
        caveats.append(stopped_early(len(history.losses)))
    record: RunRecord = {
        **about,
        "task": "data_map",
        "settings": asdict(settings),
        "device": next(model.parameters()).device.type,
        "precision": "bf16" if history.bf16 else "fp32",
        "data": {"train": data.record},
        "training_caveats": caveats,
    }
    return record, table
