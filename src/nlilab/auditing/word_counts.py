"""The sentence lengths and word counts of a training set, and each word's pointwise mutual information with a label."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from nlilab.data.words import tokens
from nlilab.records import Example


def survey(examples: Iterable[Example]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 2's rows for one data set, and each word's `count` in each label's hypotheses, and its `examples`."""
    sizes = []
    words: defaultdict[str, Counter[str]] = defaultdict(Counter)
    holders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        premise, hypothesis = tokens(example["premise"]), tokens(example["hypothesis"])
        words[example["label"]].update(hypothesis)
        holders[example["label"]].update(set(hypothesis))
        known = set(premise)
        sizes.append((example["label"], len(premise), len(hypothesis), sum(w not in known for w in hypothesis)))
    counts = [
        (word, label, count, holders[label][word]) for label, uses in words.items() for word, count in uses.items()
    ]
    return (
        _statistics(pd.DataFrame(sizes, columns=["label", "premise", "hypothesis", "unique"])),
        pd.DataFrame(counts, columns=["word", "label", "count", "examples"]),
    )


def _statistics(sizes: pd.DataFrame) -> pd.DataFrame:
    def moments(name: str, values: pd.Series) -> dict[str, float]:
        return {f"{name}_mean": values.mean(), f"{name}_sd": values.std(ddof=1)}

    rows = [{"field": "premise", "label": "all", "examples": len(sizes), **moments("length", sizes["premise"])}]
    for label in dict.fromkeys(
        ["entailment", "neutral", "contradiction", "not_entailment", *sorted({*sizes["label"]})]
    ):
        group = sizes[sizes["label"] == label]
        if len(group):
            measures = moments("length", group["hypothesis"]) | moments("unique", group["unique"])
            rows.append({"field": "hypothesis", "label": label, "examples": len(group), **measures})
    return pd.DataFrame(rows)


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
