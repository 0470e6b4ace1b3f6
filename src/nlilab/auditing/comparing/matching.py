"""Samples of two data sets on which their shortcut baselines can be compared.

A model learns more from more rows, and is right more often where one label is common. So both samples have the same
number of rows under each label.
"""

import numpy as np
import pandas as pd

from nlilab.auditing.groups import by_premise

MOST_ROWS = 20_000
"""Of a sample. The models are fitted anew for each pair of sets."""
_AS_TWO_CLASSES = {"neutral": "not_entailment", "contradiction": "not_entailment"}


def with_common_labels(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """If either has the label not_entailment, then neutral and contradiction become that in both."""
    if not any(rows["label"].eq("not_entailment").any() for rows in (first, second)):
        return first, second
    return first.replace({"label": _AS_TWO_CLASSES}), second.replace({"label": _AS_TWO_CLASSES})


def _first_of_each_label(rows: pd.DataFrame, counts: pd.Series) -> pd.DataFrame:
    """They are drawn by a hash of the premise, so that two sets with the same premises keep the same ones."""
    labels = rows["label"].iloc[np.argsort(by_premise(rows), kind="stable")]
    is_drawn = labels.groupby(labels).cumcount() < labels.map(counts)
    return rows[is_drawn.reindex(rows.index)]


def matched(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As many rows of each label from both as the one with fewer has, and at most `MOST_ROWS` in all."""
    first, second = with_common_labels(first, second)
    counts = first["label"].value_counts().combine(second["label"].value_counts(), min, fill_value=0)
    if counts.sum() > MOST_ROWS:
        counts = counts * MOST_ROWS // counts.sum()
    return _first_of_each_label(first, counts), _first_of_each_label(second, counts)
