"""Sentence lengths and word counts of a training set (Bowman et al., Table 2)."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

import pandas as pd
from nltk.tokenize import NLTKWordTokenizer

from nlilab.storage import Record

_TOKENIZER = NLTKWordTokenizer()


# Examples that share a premise usually follow one another.
@lru_cache(maxsize=64)
def tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKENIZER.tokenize(text.lower()))


def survey(examples: Iterable[Record]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 2's rows for one data set, and how often each word occurs in the hypotheses of each label."""
    sizes = []
    words: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        premise, hypothesis = tokens(example["premise"]), tokens(example["hypothesis"])
        words[example["label"]].update(hypothesis)
        known = set(premise)
        sizes.append((example["label"], len(premise), len(hypothesis), sum(w not in known for w in hypothesis)))
    counts = [(word, label, count) for label, found in words.items() for word, count in found.items()]
    return (
        _statistics(pd.DataFrame(sizes, columns=["label", "premise", "hypothesis", "unique"])),
        pd.DataFrame(counts, columns=["word", "label", "count"]),
    )


def _statistics(sizes: pd.DataFrame) -> pd.DataFrame:
    def moments(name: str, values: pd.Series) -> Record:
        return {f"{name}_mean": values.mean(), f"{name}_sd": values.std(ddof=1)}

    rows = [{"field": "premise", "label": "all", "examples": len(sizes), **moments("length", sizes["premise"])}]
    for label in ("entailment", "neutral", "contradiction"):
        group = sizes[sizes["label"] == label]
        if len(group):
            measures = moments("length", group["hypothesis"]) | moments("unique", group["unique"])
            rows.append({"field": "hypothesis", "label": label, "examples": len(group), **measures})
    return pd.DataFrame(rows)
