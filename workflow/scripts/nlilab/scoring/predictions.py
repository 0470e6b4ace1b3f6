"""The file of a run's per-example logits: one line an item, checkpoint and evaluation set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlilab.scoring.metrics import has_collapsed
from nlilab.storage import Record, write_table
from nlilab.tasks.task import Task

_LOGIT = "logit_"


def write_predictions(
    path: str | Path,
    task: Task,
    labels: Sequence[str],
    evaluations: Mapping[str, Sequence[Record]],
    logits: Mapping[str, Mapping[str, np.ndarray]],
) -> None:
    """`logits` is by checkpoint, then by evaluation set: [items, labels]."""
    parts = []
    for name, examples in evaluations.items():
        items = [(e["row"], e["id"], n, item.label) for e in examples for n, item in enumerate(task.items(e))]
        index = pd.DataFrame(items, columns=["row", "id", "item", "label"])
        for checkpoint, by_set in logits.items():
            values = pd.DataFrame(by_set[name], columns=[_LOGIT + label for label in labels])
            part = pd.concat([index, values], axis=1)
            part.insert(0, "checkpoint", checkpoint)
            part.insert(0, "evaluation", name)
            parts.append(part)
    write_table(path, pd.concat(parts))


def select(predictions: pd.DataFrame, evaluation: str, checkpoint: str) -> pd.DataFrame:
    return predictions[(predictions["evaluation"] == evaluation) & (predictions["checkpoint"] == checkpoint)]


def logits_of(predictions: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The logits [items, labels], and the names of their labels."""
    columns = [column for column in predictions.columns if column.startswith(_LOGIT)]
    return predictions[columns].to_numpy(np.float32), [column.removeprefix(_LOGIT) for column in columns]


def predicted_labels(predictions: pd.DataFrame) -> list[Any]:
    logits, labels = logits_of(predictions)
    return [labels[index] for index in logits.argmax(axis=1)]


def run_has_collapsed(predictions: pd.DataFrame, evaluation: str = "self") -> bool:
    """For tasks with one item an example."""
    return has_collapsed([predicted_labels(select(predictions, evaluation, "selected"))])
