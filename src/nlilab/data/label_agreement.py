"""Whether the labels of two rows with one text agree, where splits label their rows in different ways.

A hidden label agrees with any, and not_entailment with neutral and with contradiction. `rows` are an audited set's,
in the order of their splits.
"""

import numpy as np
import pandas as pd

from nlilab.data.releases.descriptions import LABELS, NOT_ENTAILMENT

HIDDEN = ""
_NOT_ENTAILED = ("neutral", "contradiction")


def splits_with_other_labels(rows: pd.DataFrame) -> list[str]:
    """Those that share no label with the first split, as when it has pos and neg, and they have 1 and 0."""
    pairs = rows.loc[rows["label"] != HIDDEN, ["split", "label"]].drop_duplicates()
    if pairs["label"].isin([*LABELS, NOT_ENTAILMENT]).all():  # these mean the same in every split
        return []
    is_of_first = pairs["split"] == pairs["split"].iloc[0]
    is_shared = pairs["label"].isin(pairs.loc[is_of_first, "label"])
    return [split for split, shares in is_shared.groupby(pairs["split"], sort=False) if not shares.any()]


def comparable_labels(rows: pd.DataFrame) -> pd.Series:
    """The labels. Those of the `splits_with_other_labels` say nothing of the first split's, so they are hidden."""
    return rows["label"].mask(rows["split"].isin(splits_with_other_labels(rows)), HIDDEN)


def agree_as_two_classes(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[rows]: where one label is not_entailment, and the other is neutral or contradiction."""
    is_coarser = (labels == NOT_ENTAILMENT) & np.isin(others, _NOT_ENTAILED)
    is_finer = np.isin(labels, _NOT_ENTAILED) & (others == NOT_ENTAILMENT)
    return is_coarser | is_finer


def with_three_classes(labels: pd.Series, texts: np.ndarray) -> pd.Series:
    """Where a text with not_entailment also has neutral or contradiction, it takes the first of those instead."""
    finer = labels.where(labels.isin(_NOT_ENTAILED)).groupby(texts).transform("first")
    return labels.mask((labels == NOT_ENTAILMENT) & finer.notna(), finer)


def greatest_among_agreeing(values: pd.Series, rows: pd.DataFrame, texts: np.ndarray | pd.Series) -> pd.Series:
    """For each row, the greatest value of the rows with its text and a label that agrees. It is one of them."""
    labels = comparable_labels(rows)
    is_hidden = labels == HIDDEN
    is_coarse = labels == NOT_ENTAILMENT
    is_fine = labels.isin(_NOT_ENTAILED)
    is_any = pd.Series(data=True, index=rows.index)
    agreements = [(is_hidden, is_any), (is_any, is_hidden), (is_coarse, is_fine), (is_fine, is_coarse)]

    greatest = values.groupby([texts, labels]).transform("max")
    for is_row, is_other in agreements:
        of_others = values.where(is_other, values.min()).groupby(texts).transform("max")
        greatest = greatest.mask(is_row & (of_others > greatest), of_others)
    return greatest
