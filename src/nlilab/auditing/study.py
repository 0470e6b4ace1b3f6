"""All that an audit works out for each row of a set. Its tables are cheap summaries of this."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing import phrases
from nlilab.auditing.features import Features, weighted
from nlilab.auditing.groups import grouped
from nlilab.auditing.linear import fitted, out_of_fold
from nlilab.data.audited_rows import COLUMNS, LINKS, described
from nlilab.progress import progress
from nlilab.records import SetKind
from nlilab.storage import PROBABILITY

PACKAGES = ("nltk", "icu4py", "scikit-learn")
RIGHT = "right_"
"""With what a cheap model was shown, the column that says whether it got each row right.

A training row is judged by cross-validation. Any other row is judged only on its hypothesis, after all training rows.
"""


def _own_copies(holds: sparse.csr_array, writers: np.ndarray) -> sparse.csr_array:
    """A column for each writer's use of each phrase."""
    pairs = writers.repeat(np.diff(holds.indptr)).astype(np.int64) * holds.shape[1] + holds.indices
    return sparse.csr_array((holds.data, pd.factorize(pairs)[0].astype(holds.indices.dtype), holds.indptr))


def _partial_inputs(rows: pd.DataFrame, features: Features, kind: SetKind) -> Iterator[tuple[str, Any]]:
    yield "length" if kind == "text" else "overlap", features.overlap
    hypotheses = weighted(features.hypotheses)
    if kind != "text":  # there it is the whole input, and no shortcut
        yield "hypothesis", hypotheses
        yield "premise", weighted(features.premises)
    if rows["annotator"].ne("").any():
        # What all writers share is learned from all of them, and a writer's own habits from their rows (Daumé 2007).
        own = weighted(_own_copies(features.hypotheses, pd.factorize(rows["annotator"])[0]))
        yield "annotator", sparse.hstack([hypotheses, own], format="csr")


def _whole_input(features: Features, kind: SetKind) -> sparse.csr_array:
    if kind == "text":
        return weighted(features.hypotheses)
    added = features.hypotheses - features.hypotheses * features.premises
    return features.beside_overlap(*map(weighted, [features.hypotheses, added if kind == "nli" else features.premises]))


def _with_groups(rows: pd.DataFrame) -> tuple[pd.DataFrame, Features]:
    rows = rows[[*COLUMNS, *LINKS]].reset_index(drop=True)
    features = Features.of(rows)
    return pd.concat([rows, grouped(rows, features)], axis=1), features


def study_words(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """As `study`, but it fits no model. Only the table of phrases has any rows."""
    table, features = _with_groups(rows[described(rows)])
    return table[:0], phrases.tested_phrases(table, features), phrases.habits(table[:0], features)


def study(rows: pd.DataFrame, kind: SetKind) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """From an audited set's rows to those with the outputs for each, its tested phrases, and its writers' habits."""
    rows, features = _with_groups(rows)
    table = rows.assign(
        premise_length=features.lengths[:, 0],
        hypothesis_length=features.lengths[:, 1],
        negated=phrases.negated(features),
    )
    groups, labelled = table["group"].to_numpy(), np.flatnonzero(rows["label"] != "")
    labels, names = pd.factorize(rows["label"].iloc[labelled], sort=True)
    probabilities = out_of_fold(_whole_input(features.part(labelled), kind), labels, groups[labelled])
    table = table.join(pd.DataFrame(probabilities, labelled, [PROBABILITY + name for name in names], float))

    measured = np.flatnonzero(described(rows))
    training, held_out = np.isin(labelled, measured), pd.Series()
    if kind != "text" and not training.all():
        guesses = fitted(weighted(features.part(labelled).hypotheses), labels, training, ~training).argmax(axis=1)
        held_out = pd.Series(guesses == labels[~training], labelled[~training], float)
    rows, features = rows.iloc[measured], features.part(measured)
    labels = pd.factorize(rows["label"], sort=True)[0]
    for name, inputs in progress(_partial_inputs(rows, features, kind), 4, "fitting cheap models"):
        probabilities = out_of_fold(inputs, labels, groups[measured])
        right = np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1) == labels)
        table[RIGHT + name] = pd.Series(right, measured)
    if len(held_out):
        table.loc[held_out.index, RIGHT + "hypothesis"] = held_out
    return table, phrases.tested_phrases(rows, features), phrases.habits(rows, features)
