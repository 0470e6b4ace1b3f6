"""The words and two-word phrases that go with a label, in a whole set and in each writer's rows.

`rows` have the columns of `groups.grouped`.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing.features import Features
from nlilab.auditing.groups import dependence
from nlilab.data.audited_rows import quotable
from nlilab.stats.association import FEWEST, z_tests

EXAMPLES = 2
_MOST_LABELS_LISTED = 20
"""With more, a word keeps its clearest test and its significant ones. All of them would be millions of rows."""
_FEWEST_OF_A_WRITER, _HABITS = 5, 5
_NEGATIONS = ("no", "not", "n't", "never", "nobody", "none", "nothing", "nowhere", "neither", "nor")


def _tested(rows: pd.DataFrame, features: Features, holds: sparse.csr_array, fewest: int) -> pd.DataFrame:
    """The clearest first. Words are corrected for the number of words, and phrases for the number of phrases."""
    related, held, tables = dependence(rows), np.unique(holds.indices), []
    for columns in (held[features.single[held]], held[~features.single[held]]):
        tests = z_tests(holds[:, columns], rows["label"], related, fewest)
        tables.append(tests.assign(column=columns[tests["column"]]))
    tests = pd.concat(tables)
    tests.insert(0, "phrase", features.vocabulary[tests["column"]])
    return tests.sort_values(["z", "phrase", "label"], ascending=[False, True, True], ignore_index=True)


def tested_phrases(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """The test of each common word, and each significant phrase. The significant ones have their shortest examples.

    They have a `gain` too, in points: how many more rows than by chance have its label, among those whose clearest
    phrase it is.
    """
    tests = _tested(rows, features, features.hypotheses, FEWEST)
    tests = tests[tests["significant"] | features.single[tests["column"]]]
    if rows["label"].nunique() > _MOST_LABELS_LISTED:
        tests = tests[tests["significant"] | ~tests["phrase"].duplicated()]
    marked = tests[tests["significant"]]
    holders = features.hypotheses[:, marked["column"].to_numpy(int)].tocsc()
    labels, names = pd.factorize(rows["label"])
    texts, may_quote = rows["hypothesis"].to_numpy(), quotable(rows["split"]).to_numpy()
    free, gains, examples = np.ones(len(rows), bool), [], []
    for number, test in enumerate(marked.itertuples()):
        holding = holders.indices[holders.indptr[number] : holders.indptr[number + 1]]
        fits = labels[holding] == names.get_loc(test.label)
        gains.append(100 * (fits - test.chance)[free[holding]].sum() / len(rows))
        free[holding] = False
        fitting = holding[fits & may_quote[holding]][:50]
        shortest = fitting[np.argsort(np.maximum(features.lengths[fitting, 1], 6), kind="stable")]
        examples.append(" / ".join(list(dict.fromkeys(texts[shortest]))[:EXAMPLES]))
    return tests.drop(columns="column").assign(
        gain=pd.Series(gains, marked.index, float),
        hypothesis=pd.Series(examples, marked.index, str).reindex(tests.index, fill_value=""),
    )


def habits(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """For each `annotator`, a few of the words that go with a label within their own rows."""
    listed = {}
    for who, places in rows.groupby("annotator").indices.items():
        written = rows.iloc[places]
        if who and written["label"].nunique() > 1 and len(places) >= FEWEST:
            tests = _tested(written, features, features.hypotheses[places], _FEWEST_OF_A_WRITER)
            clearest = tests[tests["significant"]].head(_HABITS).to_dict("records")
            listed[who] = ", ".join("{phrase} ({label} {count}/{total})".format(**test) for test in clearest)
    return pd.DataFrame(listed.items(), columns=["annotator", "phrase"])


def negated(features: Features) -> np.ndarray:
    """[rows]: whether the hypothesis holds one of English's words of negation."""
    return features.hypotheses @ pd.Series(features.vocabulary).isin(_NEGATIONS).to_numpy() > 0
