"""The table in which an audit holds a set: a row for each example of every split."""

import pandas as pd

TRAIN, TEST = "train", "test"
COLUMNS = ["id", "split", "premise", "hypothesis", "label", "annotator", "votes"]
"""`votes` is a JSON map from a label to its count. A label can be empty."""


def described(rows: pd.DataFrame) -> pd.Series:
    """Which rows the shortcuts are measured on: those of the training split, or all if no split has that name."""
    training = rows["split"] == TRAIN
    return (training if training.any() else True) & (rows["label"] != "")
