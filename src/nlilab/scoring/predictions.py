"""Read the file of a run's per-example logits: one line an item, checkpoint and evaluation set."""

from typing import Any

import numpy as np
import pandas as pd

from nlilab.scoring.metrics import has_collapsed
from nlilab.storage import LOGIT


def select(predictions: pd.DataFrame, evaluation: str, checkpoint: str) -> pd.DataFrame:
    return predictions[(predictions["evaluation"] == evaluation) & (predictions["checkpoint"] == checkpoint)]


def logits_of(predictions: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The logits [items, labels], and the names of their labels."""
    columns = [column for column in predictions.columns if column.startswith(LOGIT)]
    return predictions[columns].to_numpy(np.float32), [column.removeprefix(LOGIT) for column in columns]


def predicted_labels(predictions: pd.DataFrame) -> list[Any]:
    logits, labels = logits_of(predictions)
    return [labels[index] for index in logits.argmax(axis=1)]


def run_has_collapsed(predictions: pd.DataFrame, evaluation: str = "self") -> bool:
    """For tasks with one item an example."""
    return has_collapsed([predicted_labels(select(predictions, evaluation, "selected"))])
