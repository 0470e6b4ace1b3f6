"""A model's predictions on a set as a table, with a row for each example."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlilab.models.prediction import Prediction
from nlilab.records import ScoringRecord
from nlilab.storage import NO_ANSWER, NO_LABEL, PROBABILITY, SCORE


class Predictions(NamedTuple):
    table: pd.DataFrame
    """The `predicted` label or `NO_LABEL`, and whether the input was `cut`. Only if some row has them, there are also
    the probabilities, the `SCORE`, and the reason for `NO_ANSWER`. It is empty if there are none for this set."""
    record: ScoringRecord


def no_predictions() -> pd.DataFrame:
    return pd.DataFrame(columns=["predicted", "cut"])


def with_probabilities(
    labels: Sequence[str], probabilities: np.ndarray, cut: np.ndarray | bool = False
) -> pd.DataFrame:
    """`probabilities` are [examples, labels]."""
    table = pd.DataFrame({"predicted": np.array(labels)[probabilities.argmax(axis=1)], "cut": cut})
    for label, column in zip(labels, probabilities.T, strict=True):
        table[PROBABILITY + label] = column
    return table


def predictions_in(table: pd.DataFrame) -> Iterator[Prediction]:
    columns = [column for column in table if column.startswith(PROBABILITY)]
    for row in table.to_dict("records"):
        score = None if pd.isna(row.get(SCORE)) else row[SCORE]
        if row["predicted"] == NO_LABEL:
            yield Prediction(score=score, reason=row.get(NO_ANSWER) or None, cut=row["cut"])
        elif columns:
            probabilities = {column.removeprefix(PROBABILITY): row[column] for column in columns}
            yield Prediction(probabilities=probabilities, score=score, cut=row["cut"])
        else:
            yield Prediction(label=row["predicted"], score=score, cut=row["cut"])
