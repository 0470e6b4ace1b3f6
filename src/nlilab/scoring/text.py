"""The sentence lengths and word counts of a training set, and each word's pointwise mutual information with a label."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from nltk.tokenize import NLTKWordTokenizer

from nlilab.records import Example

_TOKENIZER = NLTKWordTokenizer()
_LAST_SPACE = re.compile(r"(.*) (?=.*[a-z0-9])", re.DOTALL)
"""The last before the last word. What follows it stays together, since it decides which period is the final one."""
_PLAIN = {last: re.compile(rf"([a-z0-9]+)({mark}?)") for last, mark in {False: ",", True: r"\."}.items()}
"""A word and its usual mark, within a sentence and at its end. Most new pieces are such."""


@lru_cache(maxsize=2**20)
def _piece(text: str, first: bool = False, last: bool = False) -> tuple[str, ...]:
    """The tokens of a piece of a sentence. An "x" stands for the words around it."""
    plain = _PLAIN[last].fullmatch(text)
    if plain and not any(rule.search(plain[1] + " ") for rule in _TOKENIZER.CONTRACTIONS2):
        return tuple(filter(None, plain.groups()))
    padded = _TOKENIZER.tokenize(("" if first else "x ") + text + ("" if last else " x"))
    return tuple(padded[0 if first else 1 : None if last else -1])


def tokens(text: str) -> tuple[str, ...]:
    """NLTK's tokens of the lower-cased text. Its rules are slow and stop at spaces, so the pieces are cached."""
    text = text.lower()
    if not (head := _LAST_SPACE.match(text)):
        return _piece(text, True, True)
    first, *middle = head[1].split(" ")
    return (*_piece(first, True), *chain.from_iterable(map(_piece, middle)), *_piece(text[head.end() :], False, True))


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
    for label in ("entailment", "neutral", "contradiction", "not_entailment"):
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
