"""Rank rows by how likely their label is to be wrong."""

import numpy as np
import pandas as pd
from scipy.special import betainc

from nlilab.auditing.shares import is_commonest
from nlilab.auditing.votes import of_label, posterior, vote_counts
from nlilab.errors import InputError
from nlilab.storage import PROBABILITY

FRINGE = 0.1


def label_probabilities(table: pd.DataFrame) -> pd.DataFrame:
    return table.filter(regex=f"^{PROBABILITY}").rename(columns=lambda name: name.removeprefix(PROBABILITY))


def as_labels_of(model: str, probabilities: pd.DataFrame, labels: set[str], nli: bool) -> pd.DataFrame:
    """A model's probabilities, under the names that a set has for its labels."""
    if nli and len(labels) == 2 and "entailment" in labels and "entailment" in probabilities:
        entailed = probabilities["entailment"]
        return pd.DataFrame({"entailment": entailed, min(labels - {"entailment"}): 1 - entailed})
    named = probabilities.rename(columns={one: label for one in probabilities for label in labels if _same(one, label)})
    if not labels <= set(named):
        raise InputError(
            f"{model} has the labels {', '.join(probabilities)}, and can't judge "
            f"{', '.join(sorted(labels - {*named}))}. If they are only named otherwise, name its outputs in order, as "
            "in {model: ..., labels: [...]}, or the set's with the labels option"
        )
    return named


def _same(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()


def is_weak(right: pd.Series, labels: pd.Series) -> bool:
    """Less than halfway from the commonest label to a perfect score. Then most of its doubts are its own errors."""
    return bool(right.mean() < (1 + is_commonest(labels).mean()) / 2)


def _most_tolerated(doubts: pd.Series, labels: pd.Series, probabilities: pd.DataFrame, agrees: pd.Series) -> float:
    """The model's doubt in a label, above which the label is suspect.

    Confident learning (Northcutt et al. 2021) estimates how many labels are wrong, and that many are the most doubted.
    """
    from cleanlab.filter import find_label_issues  # slow to import

    if is_weak(agrees, labels):
        return 1
    numbers, present = pd.factorize(labels, sort=True)
    shares = probabilities[present].to_numpy() + 1e-12
    issues = find_label_issues(numbers, shares / shares.sum(axis=1, keepdims=True), n_jobs=1) & ~agrees
    if not issues.any():
        return 1
    least_suspect = doubts.nlargest(issues.sum()).min()
    return float(max(0.5, doubts[agrees | (doubts < least_suspect)].max()))


def _by_votes(counts: pd.DataFrame, labels: pd.Series, probabilities: pd.DataFrame) -> pd.DataFrame:
    """A label is suspect just if it is outvoted, and then scores above a half. The model only helps to order the rows.

    On each side of a half, the score rises with the chance that under a tenth of all people would give the label.
    """
    weights = pd.DataFrame(posterior(counts.to_numpy(), probabilities.to_numpy()), counts.index, counts.columns)
    for_label = of_label(weights, labels)
    is_fringe = betainc(for_label, weights.sum(axis=1) - for_label, FRINGE)
    most = counts.max(axis=1)
    outvoted = of_label(counts, labels) < most
    winners = weights.where(counts.eq(most, axis=0), 0).idxmax(axis=1)
    score = 0.501 * outvoted + 0.499 * is_fringe
    return pd.DataFrame({"suggested": winners.where(outvoted, labels), "suspect": outvoted, "score": score})


def rank(rows: pd.DataFrame, probabilities: pd.DataFrame) -> pd.DataFrame:
    """For each labelled row, most suspect first: the `suggested` label, the `score`, and whether it is `suspect`.

    In a set without votes the score is the model's doubt in the label. Every suspect outscores every other row.
    """
    labels, counts = rows["label"], vote_counts(rows)
    names = pd.Index(sorted({*probabilities, *counts}))
    given = probabilities.reindex(columns=names, fill_value=0.0)
    has_model, given = given.notna().all(axis=None), given.fillna(1 / len(names))
    agrees = (given.idxmax(axis=1) == labels) & has_model
    doubts = 1 - of_label(given, labels)
    tolerated = _most_tolerated(doubts, labels, given, agrees)
    suggested = given.idxmax(axis=1) if has_model else labels
    table = pd.DataFrame({"suggested": suggested, "suspect": doubts > tolerated, "score": doubts})
    if len(counts):
        # Rows without votes go on the same scale, on which a label is suspect above a half.
        excess = (doubts - tolerated) / max(1 - tolerated, 1e-12)
        table["score"] = ((1 + excess) / 2).where(table["suspect"], doubts / tolerated / 2)
        counts = counts.reindex(columns=names, fill_value=0)
        table.loc[counts.index] = _by_votes(counts, labels[counts.index], given.loc[counts.index])
    table = table.assign(model_agrees=agrees, voted=np.isin(rows.index, counts.index))
    return table.sort_values(["suspect", "score"], ascending=False, kind="stable")
