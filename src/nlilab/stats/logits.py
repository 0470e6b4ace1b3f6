"""A run's table of logits, with a line for each item, checkpoint and evaluation set, and the metrics on it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nlilab.caveats import COLLAPSE_SHARE
from nlilab.storage import LOGIT
from nlilab.tasks.task import Decision


def is_right(gold: Sequence[str], predicted: Sequence[str], classes: int) -> np.ndarray:
    """[examples]: whether each is right. With two classes, neutral and contradiction are merged after the decision."""
    truth = np.array(gold)
    guess = np.array(predicted)
    if classes == 3:
        return truth == guess
    return (truth == "entailment") == (guess == "entailment")


def majority_is_right(gold: Sequence[str], classes: int) -> np.ndarray:
    """`is_right` for the baseline that always gives these examples' commonest label."""
    answers = (is_right(gold, [label] * len(gold), classes) for label in sorted(set(gold)))
    return max(answers, key=np.sum, default=np.zeros(0, bool))


def matthews(gold: Sequence[str], predicted: Sequence[str]) -> float:
    from sklearn.metrics import matthews_corrcoef  # slow to import, and most tables do without

    return float(matthews_corrcoef(gold, predicted))


def has_collapsed(decisions: Sequence[Decision]) -> bool:
    """Whether a model gives the same answer nearly every time."""
    counts = Counter(answer for decision in decisions for answer in decision)
    return counts.total() > 1 and max(counts.values()) >= COLLAPSE_SHARE * counts.total()


def select(predictions: pd.DataFrame, evaluation: str, checkpoint: str) -> pd.DataFrame:
    return predictions[(predictions["evaluation"] == evaluation) & (predictions["checkpoint"] == checkpoint)]


def logits_of(predictions: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The logits [items, labels], and the names of their labels."""
    columns = [column for column in predictions.columns if column.startswith(LOGIT)]
    return predictions[columns].to_numpy(np.float32), [column.removeprefix(LOGIT) for column in columns]


def predicted_labels(predictions: pd.DataFrame) -> list[str]:
    logits, labels = logits_of(predictions)
    return [labels[index] for index in logits.argmax(axis=1)]


def run_has_collapsed(predictions: pd.DataFrame, evaluation: str = "self") -> bool:
    """Whether a run's selected checkpoint has collapsed, on a task with one item an example."""
    return has_collapsed([predicted_labels(select(predictions, evaluation, "selected"))])
