"""All that an audit works out for each row of a set. Its tables are cheap summaries of this."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from nlilab.auditing import phrases
from nlilab.auditing.features import Features, weighted
from nlilab.auditing.groups import grouped
from nlilab.auditing.linear import Inputs, held_out, out_of_fold
from nlilab.data.audited_rows import COLUMNS, LINKS, are_tested_for_shortcuts
from nlilab.progress import progress
from nlilab.records import SetKind
from nlilab.storage import PROBABILITY

RIGHT = "right_"
"""With what a cheap model was shown, the column that says whether it got each row right.

A training row is judged by cross-validation. Any other row is judged only on its hypothesis, after all training rows.
"""
_MOST_PARTIAL_INPUTS = 4


class Study(NamedTuple):
    rows: pd.DataFrame
    """The set's, each with its group, its repeats, its lengths and what the cheap models make of it."""
    phrases: pd.DataFrame
    """The test of each common word or phrase with each label."""
    habits: pd.DataFrame
    """Each writer's telling words."""


def _by_writer(holds: sparse.csr_array, writers: np.ndarray) -> sparse.csr_array:
    """From [rows, phrases] to a column for each writer's use of each phrase."""
    writer_of_entry = writers.repeat(np.diff(holds.indptr)).astype(np.int64)
    columns = pd.factorize(writer_of_entry * holds.shape[1] + holds.indices)[0]
    return sparse.csr_array((holds.data, columns.astype(holds.indices.dtype), holds.indptr))


def _partial_inputs(rows: pd.DataFrame, features: Features, kind: SetKind) -> Iterator[tuple[str, Inputs]]:
    """By name. They are made one at a time, since each is large."""
    hypotheses = weighted(features.hypotheses)
    if kind == "text":  # the text is the whole input, and no shortcut
        yield "length", features.overlap
    else:
        yield "overlap", features.overlap
        yield "hypothesis", hypotheses
        yield "premise", weighted(features.premises)
    if rows["annotator"].ne("").any():
        # What all writers share is learned from all of them, and a writer's own habits from their rows (Daumé 2007).
        habits = weighted(_by_writer(features.hypotheses, pd.factorize(rows["annotator"])[0]))
        yield "annotator", sparse.hstack([hypotheses, habits], format="csr")


def _whole_input(features: Features, kind: SetKind) -> sparse.csr_array:
    hypotheses = weighted(features.hypotheses)
    if kind == "text":
        return hypotheses
    if kind == "nli":
        not_in_premise = features.hypotheses - features.hypotheses * features.premises
        return features.beside_overlap(hypotheses, weighted(not_in_premise))
    return features.beside_overlap(hypotheses, weighted(features.premises))


def _label_probabilities(labelled: pd.DataFrame, features: Features, kind: SetKind) -> pd.DataFrame:
    """From a cross-validated model of the whole input. It judges the labels if the user gives no model."""
    labels, names = pd.factorize(labelled["label"], sort=True)
    probabilities = out_of_fold(_whole_input(features, kind), labels, labelled["group"].to_numpy())
    return pd.DataFrame(probabilities, labelled.index, [PROBABILITY + name for name in names], float)


def right_in_training(measured: pd.DataFrame, features: Features, kind: SetKind) -> dict[str, pd.Series]:
    """By column: 1 or 0 for each row, or NaN if there are too few groups to cross-validate."""
    labels = pd.factorize(measured["label"], sort=True)[0]
    partial_inputs = _partial_inputs(measured, features, kind)
    columns = {}
    for name, inputs in progress(partial_inputs, _MOST_PARTIAL_INPUTS, "fitting cheap models"):
        probabilities = out_of_fold(inputs, labels, measured["group"].to_numpy())
        is_right = np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1) == labels)
        columns[RIGHT + name] = pd.Series(is_right, measured.index)
    return columns


def _right_in_other_splits(labelled: pd.DataFrame, features: Features, is_training: np.ndarray) -> pd.Series:
    """1 or 0 for each of their rows, from a model of the training rows' hypotheses."""
    labels = pd.factorize(labelled["label"], sort=True)[0]
    guesses = held_out(weighted(features.hypotheses), labels, is_training).argmax(axis=1)
    return pd.Series(guesses == labels[~is_training], labelled.index[~is_training], float)


def with_groups(rows: pd.DataFrame) -> tuple[pd.DataFrame, Features]:
    """The rows, indexed by their place and with the columns of `grouped`, and their features."""
    rows = rows[[*COLUMNS, *LINKS]].reset_index(drop=True)
    features = Features.of(rows)
    return pd.concat([rows, grouped(rows, features)], axis=1), features


def study_words(rows: pd.DataFrame) -> Study:
    """As `study`, but it fits no model. Only the table of phrases has any rows."""
    measured, features = with_groups(rows[are_tested_for_shortcuts(rows)])
    no_rows = measured[:0]
    return Study(no_rows, phrases.tested_phrases(measured, features), phrases.habits(no_rows, features))


def study(rows: pd.DataFrame, kind: SetKind) -> Study:
    """`rows` are those of an audited set."""
    rows, features = with_groups(rows)
    table = rows.assign(
        premise_length=features.premise_lengths,
        hypothesis_length=features.hypothesis_lengths,
        negated=phrases.negated(features),
    )
    labelled = rows[rows["label"] != ""]
    table = table.join(_label_probabilities(labelled, features.part(labelled.index.to_numpy()), kind))

    measured = rows[are_tested_for_shortcuts(rows)]
    in_other_splits = None
    if kind != "text" and len(measured) < len(labelled):
        is_training = labelled.index.isin(measured.index)
        in_other_splits = _right_in_other_splits(labelled, features.part(labelled.index.to_numpy()), is_training)

    features = features.part(measured.index.to_numpy())  # which frees those of the other rows
    table = table.assign(**right_in_training(measured, features, kind))
    if in_other_splits is not None:
        table.loc[in_other_splits.index, RIGHT + "hypothesis"] = in_other_splits
    return Study(table, phrases.tested_phrases(measured, features), phrases.habits(measured, features))
