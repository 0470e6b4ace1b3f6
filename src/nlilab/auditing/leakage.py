"""What a later split repeats of an earlier one. `rows` are a study's: in the order of their splits, with `repeats`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nlilab.auditing.groups import first_of_text
from nlilab.auditing.repeats import NONE
from nlilab.data.label_agreement import HIDDEN, agree_as_two_classes, comparable_labels, greatest_among_agreeing
from nlilab.data.split_names import TRAIN
from nlilab.data.tables.audited_splits import how_to_say, quoted
from nlilab.data.tables.related_rows import joined
from nlilab.errors import InputError

_SAME_SHARE = 0.1
"""In points. Guesses at the training split that give shares this close are as good as each other."""


def in_earlier_split(rows: pd.DataFrame, others: pd.Series) -> pd.Series:
    """`others` are the places of earlier rows, or NONE. Those in a row's own split become NONE too."""
    splits = rows["split"].to_numpy()
    return others.where(splits[others] != splits, NONE)


def _is_near_but_no_copy(rows: pd.DataFrame) -> pd.Series:
    return (rows["near_to"] != NONE) & (rows["same_as"] == NONE)


def near_without_label(rows: pd.DataFrame) -> pd.Series:
    """Which rows are near an earlier one while either has no label. Such a pair may or may not be a minimal pair."""
    has_no_label = (comparable_labels(rows) == HIDDEN).to_numpy()
    return _is_near_but_no_copy(rows) & (has_no_label | has_no_label[rows["near_to"]])


def near_with_its_label(rows: pd.DataFrame) -> pd.Series:
    """For each row: an earlier one with nearly its text, and with its label in three classes or in two. Or NONE."""
    labels = rows["label"].to_numpy()
    agrees = _is_near_but_no_copy(rows) & agree_as_two_classes(labels, labels[rows["near_to"]])
    return rows["near_in_label"].mask(agrees, rows["near_to"])


def _favours_minimal_pairs(rows: pd.DataFrame) -> bool:
    """Whether labelled rows with nearly the same text mostly differ in their labels."""
    near = near_with_its_label(rows)[_is_near_but_no_copy(rows) & ~near_without_label(rows)]
    return bool((near == NONE).sum() > len(near) / 2)


def _copied(rows: pd.DataFrame) -> pd.Series:
    """The first row with the same text and a label that agrees. It can be the row."""
    earliness = -rows.index.to_series()
    return -greatest_among_agreeing(earliness, rows, first_of_text(rows))


def _nearly_copied(rows: pd.DataFrame) -> pd.Series:
    """Where a label is hidden, the pairs that do have their labels say whether a small edit makes a minimal pair."""
    near = near_with_its_label(rows).where(rows["label"] != "", NONE)
    if _favours_minimal_pairs(rows):
        return near
    return near.mask(near_without_label(rows), rows["near_to"])


def leaked_from(rows: pd.DataFrame) -> pd.Series:
    """For each row: one of an earlier split with its text, or nearly, and not another label. Or else NONE.

    A row with another label is no leak, since a model that answers from memory gets it wrong.
    """
    same = in_earlier_split(rows, _copied(rows))
    near = in_earlier_split(rows, _nearly_copied(rows))
    return same.where(same != NONE, near)


def _share_seen_before(rows: pd.DataFrame, alike: np.ndarray, training: Sequence[str]) -> float:
    """The percentage of the rows outside the `training` splits whose number in `alike` is in an earlier split."""
    order = {split: place for place, split in enumerate(rows["split"].unique(), 1)}
    ranks = rows["split"].map(order | dict.fromkeys(training, 0))
    was_seen = ranks > ranks.groupby(alike).transform("min")
    return float(100 * was_seen[ranks > 0].mean())


def check_direction(rows: pd.DataFrame, in_doubt: Sequence[str]) -> None:
    """Stop if what the splits share depends on whether some of those `in_doubt` are for training."""
    if not in_doubt:
        return
    has_training_split = rows["split"].eq(TRAIN).any()
    guesses = [[TRAIN], [TRAIN, *in_doubt]] if has_training_split else [[split] for split in in_doubt]
    alone = np.arange(len(rows))
    with_copies = joined(alone, _copied(rows).to_numpy())
    measures = {
        "leaked rows": joined(with_copies, _nearly_copied(rows).to_numpy()),
        "rows with a shared premise": joined(alone, rows["premise_of"].to_numpy()),
    }
    for measure, alike in measures.items():
        shares = [_share_seen_before(rows, alike, training) for training in guesses]
        if max(shares) - min(shares) > _SAME_SHARE:
            raise InputError(
                f"the share of {measure} is {min(shares):.1f}% or {max(shares):.1f}%, depending on whether "
                f"{quoted(in_doubt, 'or')} is for training. To say which splits are, {how_to_say(guesses[0][0])}. "
                "If they are different data sets, audit them with --compare NAME=FILE NAME=FILE"
            )
