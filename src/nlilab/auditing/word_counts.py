"""The sentence lengths and word counts of a training set, and each word's pointwise mutual information with a label."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd

from nlilab.data.words import tokens

Counts = TypeVar("Counts", float, np.ndarray, pd.Series)
SMOOTHING = 10
LABEL_COUNT = 3
"""Bowman et al.'s printed values smooth over three labels even in two-class data."""
_NLI_LABELS = ("entailment", "neutral", "contradiction", "not_entailment")


def survey(examples: Iterable[Mapping[str, object]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 2's rows for one data set, and each word's `count` in each label's hypotheses, and its `examples`."""
    sizes = []
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    holders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        label = str(example["label"])
        premise = tokens(str(example["premise"]))
        hypothesis = tokens(str(example["hypothesis"]))
        uses[label].update(hypothesis)
        holders[label].update(set(hypothesis))
        known = set(premise)
        unique = sum(word not in known for word in hypothesis)
        sizes.append((label, len(premise), len(hypothesis), unique))

    counts = []
    for label, words in uses.items():
        counts += [(word, label, count, holders[label][word]) for word, count in words.items()]
    statistics = _statistics(pd.DataFrame(sizes, columns=["label", "premise", "hypothesis", "unique"]))
    return statistics, pd.DataFrame(counts, columns=["word", "label", "count", "examples"])


def _moments(name: str, values: pd.Series) -> dict[str, float]:
    return {f"{name}_mean": values.mean(), f"{name}_sd": values.std(ddof=1)}


def _statistics(sizes: pd.DataFrame) -> pd.DataFrame:
    """`unique` counts the tokens of a hypothesis that its premise lacks."""
    rows = [{"field": "premise", "label": "all", "examples": len(sizes), **_moments("length", sizes["premise"])}]
    other_labels = sorted(set(sizes["label"]) - set(_NLI_LABELS))
    for label in [*_NLI_LABELS, *other_labels]:
        of_label = sizes[sizes["label"] == label]
        if len(of_label):
            measures = _moments("length", of_label["hypothesis"]) | _moments("unique", of_label["unique"])
            rows.append({"field": "hypothesis", "label": label, "examples": len(of_label), **measures})
    return pd.DataFrame(rows)


def smoothed_pmi(
    count: Counts, total: Counts, label_tokens: Counts, all_tokens: Counts | float, *, vocabulary: int
) -> Counts:
    """From a word's occurrences with a label and in all, and the number of tokens likewise."""
    word_given_label = (count + SMOOTHING) / (label_tokens + SMOOTHING * vocabulary)
    word = (total + SMOOTHING * LABEL_COUNT) / (all_tokens + SMOOTHING * LABEL_COUNT * vocabulary)
    return np.log(word_given_label / word)


def word_label_pmi(counts: pd.DataFrame) -> pd.DataFrame:
    """From rows of word, label and count to word, label, pmi, count and total, strongest first."""
    total = counts.groupby("word")["count"].transform("sum")
    label_tokens = counts.groupby("label")["count"].transform("sum")
    pmi = smoothed_pmi(counts["count"], total, label_tokens, counts["count"].sum(), vocabulary=counts["word"].nunique())
    table = counts.assign(pmi=pmi, total=total)
    table = table.sort_values(["pmi", "word", "label"], ascending=[False, True, True], ignore_index=True)
    return table[["word", "label", "pmi", "count", "total"]]


def merge_neutral(counts: pd.DataFrame) -> pd.DataFrame:
    """The counts of the two-class version of a data set, where neutral counts as contradiction."""
    merged = counts.assign(label=counts["label"].replace("neutral", "contradiction"))
    return merged.groupby(["word", "label"], as_index=False)["count"].sum()
