"""The words and two-word phrases that go with a label, in a whole set and in each writer's rows.

`rows` have the columns of `groups.grouped`.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing.features import Features
from nlilab.auditing.groups import dependence
from nlilab.data.audited_rows import quotable
from nlilab.stats.association import FEWEST_ROWS, z_tests

_EXAMPLES = 2
_CANDIDATE_EXAMPLES = 50
_SHORT_ENOUGH = 6
"""Tokens. No shorter example is preferred to one of this length."""
_MOST_LABELS_LISTED = 20
"""With more, a word keeps its clearest test and its significant ones. All of them would be millions of rows."""
_FEWEST_OF_A_WRITER = 5
"""A word is tested if so many of a writer's rows hold it."""
_HABITS_LISTED = 5
_NEGATIONS = ("no", "not", "n't", "never", "nobody", "none", "nothing", "nowhere", "neither", "nor")


def _tested(rows: pd.DataFrame, features: Features, holds: sparse.csr_array, fewest: int) -> pd.DataFrame:
    """The clearest first. Words are corrected for the number of words, and phrases for the number of phrases."""
    related = dependence(rows)
    held = np.unique(holds.indices)
    is_word = features.is_single_token[held]
    tables = []
    for columns in (held[is_word], held[~is_word]):
        tests = z_tests(holds[:, columns], rows["label"], related, fewest)
        tables.append(tests.assign(column=columns[tests["column"]]))
    tests = pd.concat(tables)
    tests.insert(0, "phrase", features.vocabulary[tests["column"]])
    return tests.sort_values(["z", "phrase", "label"], ascending=[False, True, True], ignore_index=True)


def _rows_holding(features: Features, tests: pd.DataFrame) -> Iterator[np.ndarray]:
    """For each test, the places of the rows whose hypothesis holds its phrase."""
    holds = features.hypotheses[:, tests["column"].to_numpy(int)].tocsc()
    for number in range(len(tests)):
        yield holds.indices[holds.indptr[number] : holds.indptr[number + 1]]


def _gains_and_examples(rows: pd.DataFrame, features: Features, significant: pd.DataFrame) -> pd.DataFrame:
    labels, names = pd.factorize(rows["label"])
    texts = rows["hypothesis"].to_numpy()
    may_quote = quotable(rows["split"]).to_numpy()
    has_no_clearer_phrase = np.ones(len(rows), bool)
    described = []
    for test, holding in zip(significant.itertuples(), _rows_holding(features, significant), strict=True):
        has_label = labels[holding] == names.get_loc(test.label)
        gain = 100 * (has_label - test.chance)[has_no_clearer_phrase[holding]].sum() / len(rows)
        has_no_clearer_phrase[holding] = False

        candidates = holding[has_label & may_quote[holding]][:_CANDIDATE_EXAMPLES]
        lengths = np.maximum(features.hypothesis_lengths[candidates], _SHORT_ENOUGH)
        shortest_first = texts[candidates[np.argsort(lengths, kind="stable")]]
        examples = list(dict.fromkeys(shortest_first))[:_EXAMPLES]
        described.append((gain, " / ".join(examples)))
    return pd.DataFrame(described, significant.index, ["gain", "hypothesis"]).astype({"gain": float, "hypothesis": str})


def tested_phrases(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """The test of each common word, and each significant phrase. The significant ones have their shortest examples.

    They have a `gain` too, in points: how many more rows than by chance have its label, among those whose clearest
    phrase it is.
    """
    tests = _tested(rows, features, features.hypotheses, FEWEST_ROWS)
    tests = tests[tests["significant"] | features.is_single_token[tests["column"]]]
    if rows["label"].nunique() > _MOST_LABELS_LISTED:
        tests = tests[tests["significant"] | ~tests["phrase"].duplicated()]
    described = _gains_and_examples(rows, features, tests[tests["significant"]])
    examples = described["hypothesis"].reindex(tests.index, fill_value="")
    return tests.drop(columns="column").assign(gain=described["gain"], hypothesis=examples)


def habits(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """For each `annotator`, a few of the words that go with a label within their own rows."""
    listed = {}
    for writer, places in rows.groupby("annotator").indices.items():
        written = rows.iloc[places]
        if writer and written["label"].nunique() > 1 and len(places) >= FEWEST_ROWS:
            tests = _tested(written, features, features.hypotheses[places], _FEWEST_OF_A_WRITER)
            clearest = tests[tests["significant"]].head(_HABITS_LISTED).to_dict("records")
            listed[writer] = ", ".join("{phrase} ({label} {count}/{total})".format(**test) for test in clearest)
    return pd.DataFrame(listed.items(), columns=["annotator", "phrase"])


def negated(features: Features) -> np.ndarray:
    """[rows]: whether the hypothesis holds one of English's words of negation."""
    is_negation = pd.Series(features.vocabulary).isin(_NEGATIONS).to_numpy()
    return features.hypotheses @ is_negation > 0
