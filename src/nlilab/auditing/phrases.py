"""The words and two-word phrases that go with a label, in a whole set and in each writer's rows."""

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing.features import Features
from nlilab.scoring.association import FEWEST, z_tests

EXAMPLES = 2
_FEWEST_OF_A_WRITER, _HABITS = 5, 5
_NEGATIONS = ("no", "not", "n't", "never", "nobody", "none", "nothing", "nowhere", "neither", "nor")


def _significant(features: Features, holds: sparse.csr_array, labels: pd.Series, fewest: int) -> pd.DataFrame:
    """Words are corrected for the number of words, as in `word_label_z`, and phrases for the number of phrases."""
    held, totals = np.unique(holds.indices, return_counts=True)
    common, indicators = held[totals >= fewest], pd.get_dummies(labels, dtype=np.float32)
    counts = pd.DataFrame(holds[:, common].T @ indicators.to_numpy(), common, indicators.columns)
    families = (counts[features.single[common] == single] for single in (True, False))
    tests = pd.concat(z_tests(family, labels.value_counts(), fewest) for family in families).query("significant")
    tests = tests.rename(columns={"word": "column"}).assign(phrase=features.vocabulary[tests["word"].to_numpy(int)])
    return tests.sort_values(["z", "phrase", "label"], ascending=[False, True, True], ignore_index=True)


def marked_phrases(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """Each significant one with its shortest examples, the clearest first.

    Its `gain` is in points: how many more rows than by chance have its label, among those whose clearest phrase it is.
    """
    tests = _significant(features, features.hypotheses, rows["label"], FEWEST)
    holders, labels = features.hypotheses[:, tests["column"].to_numpy(int)].tocsc(), pd.factorize(rows["label"])
    texts, free, gains, examples = rows["hypothesis"].to_numpy(), np.ones(len(rows), bool), [], []
    for number, test in enumerate(tests.itertuples()):
        holding = holders.indices[holders.indptr[number] : holders.indptr[number + 1]]
        fits = labels[0][holding] == labels[1].get_loc(test.label)
        gains.append(100 * (fits - test.chance)[free[holding]].sum() / len(rows))
        free[holding] = False
        some = holding[fits][:50]
        shortest = some[np.argsort(np.maximum(features.lengths[some, 1], 6), kind="stable")]
        examples.append(" / ".join(list(dict.fromkeys(texts[shortest]))[:EXAMPLES]))
    columns = ["phrase", "label", "count", "total", "share", "chance", "z", "adjusted_p"]
    return tests[columns].assign(gain=np.array(gains, float), hypothesis=pd.Series(examples, dtype=str))


def habits(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """For each `annotator`, a few of the `words` that go with a label within their own rows."""
    listed = {}
    for who, places in rows.groupby("annotator").indices.items():
        labels = rows["label"].iloc[places]
        if who and labels.nunique() > 1 and len(places) >= FEWEST:
            tests = _significant(features, features.hypotheses[places], labels, _FEWEST_OF_A_WRITER).head(_HABITS)
            listed[who] = ", ".join(f"{one.phrase} ({one.label} {one[3]}/{one.total})" for one in tests.itertuples())
    return pd.DataFrame(listed.items(), columns=["annotator", "phrase"])


def negated(features: Features) -> np.ndarray:
    """[rows]: whether the hypothesis holds one of English's words of negation."""
    return features.hypotheses @ pd.Series(features.vocabulary).isin(_NEGATIONS).to_numpy() > 0
