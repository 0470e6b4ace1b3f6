"""The table in which an audit holds a set: a row for each example of every split."""

import pandas as pd

from nlilab.data.split_names import TEST, TRAIN, VALIDATION, role_of

COLUMNS = ["id", "split", "premise", "hypothesis", "label", "annotator", "votes"]
"""`votes` is a JSON map from a label to its count. A label can be empty."""
LINKS = ["id_link", "group_link"]
"""Numbers that rows share if their ids, or their cells in a column of groups, say that they belong together."""


def are_tested_for_shortcuts(rows: pd.DataFrame) -> pd.Series:
    """Which rows the shortcuts are measured on: those of the training split, or all if no split has that name."""
    is_labelled = rows["label"] != ""
    is_for_training = rows["split"] == TRAIN
    return is_for_training & is_labelled if is_for_training.any() else is_labelled


def quotable(splits: pd.Series) -> pd.Series:
    """Which rows a report may quote, from the splits of all the rows of one set.

    A test split may be meant to stay hidden. So may any split with a name of its own beside a training split.
    """
    roles = {split: role_of(split) for split in splits.unique()}
    if TRAIN in roles:
        return splits.isin([split for split, role in roles.items() if role in (TRAIN, VALIDATION)])
    return splits.isin([split for split, role in roles.items() if role != TEST])
