"""Pointwise mutual information between hypothesis words and labels (Bowman et al., Table 3)."""

from typing import Any

import numpy as np
import pandas as pd

SMOOTHING = 10
# The printed values smooth over three labels even in two-class data.
LABEL_COUNT = 3


def smoothed_pmi(count: Any, total: Any, label_tokens: Any, tokens: Any, *, vocabulary: int) -> Any:
    """From a word's occurrences with a label and in all, and the number of tokens likewise. Takes arrays."""
    word_given_label = (count + SMOOTHING) / (label_tokens + SMOOTHING * vocabulary)
    word = (total + SMOOTHING * LABEL_COUNT) / (tokens + SMOOTHING * LABEL_COUNT * vocabulary)
    return np.log(word_given_label / word)


def word_label_pmi(counts: pd.DataFrame) -> pd.DataFrame:
    """From rows of word, label and count to word, label, pmi, count and total, strongest first."""
    vocabulary, tokens = counts["word"].nunique(), counts["count"].sum()
    total = counts.groupby("word")["count"].transform("sum")
    label_tokens = counts.groupby("label")["count"].transform("sum")
    pmi = smoothed_pmi(counts["count"], total, label_tokens, tokens, vocabulary=vocabulary)
    table = counts.assign(pmi=pmi, total=total)
    table = table.sort_values(["pmi", "word", "label"], ascending=[False, True, True], ignore_index=True)
    return table[["word", "label", "pmi", "count", "total"]]


def merge_neutral(counts: pd.DataFrame) -> pd.DataFrame:
    """The counts of the two-class version of a data set, where neutral counts as contradiction."""
    merged = counts.assign(label=counts["label"].replace("neutral", "contradiction"))
    return merged.groupby(["word", "label"], as_index=False)["count"].sum()
