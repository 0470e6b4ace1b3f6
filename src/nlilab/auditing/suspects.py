"""Rank rows by how likely their label is to be wrong."""

import numpy as np
import pandas as pd
from scipy.special import betainc

from nlilab.auditing.baselines import is_commonest
from nlilab.auditing.votes import of_label, posterior, vote_counts
from nlilab.errors import InputError
from nlilab.storage import PROBABILITY

_FRINGE = 0.1
"""A label that a smaller share of all people would give is an error, and no fair reading of the row."""


def label_probabilities(table: pd.DataFrame) -> pd.DataFrame:
    """The table's columns of probabilities, each named by its label."""
    return table.filter(regex=f"^{PROBABILITY}").rename(columns=lambda name: name.removeprefix(PROBABILITY))


def as_labels_of(model: str, probabilities: pd.DataFrame, labels: set[str], nli: bool) -> pd.DataFrame:
    """A model's probabilities, under the names that a set has for its labels."""
    if nli and len(labels) == 2 and "entailment" in labels and "entailment" in probabilities:
        (other_label,) = labels - {"entailment"}
        entailed = probabilities["entailment"]
        return pd.DataFrame({"entailment": entailed, other_label: 1 - entailed})
    spellings = {label.casefold(): label for label in labels}
    named = probabilities.rename(columns=lambda output: spellings.get(output.casefold(), output))
    lacking = sorted(labels - set(named))
    if lacking:
        raise InputError(
            f"{model} has the labels {', '.join(probabilities)}, and can't judge {', '.join(lacking)}. If they are "
            "only named otherwise, name its outputs in order, as in {model: ..., labels: [...]}, or the set's with the "
            "labels option"
        )
    return named


def is_weak(is_right: pd.Series, labels: pd.Series) -> bool:
    """Whether a model gets less than halfway from the commonest label to a perfect score.

    Then most of its doubts are its own errors.
    """
    return bool(is_right.mean() < (1 + is_commonest(labels).mean()) / 2)


def _most_tolerated(doubts: pd.Series, labels: pd.Series, probabilities: pd.DataFrame, agrees: pd.Series) -> float:
    """The model's doubt in a label, above which the label is suspect.

    Confident learning (Northcutt et al. 2021) estimates how many labels are wrong, and that many are the most doubted.
    """
    if is_weak(agrees, labels):
        return 1
    from cleanlab.filter import find_label_issues  # slow to import

    numbers, present = pd.factorize(labels, sort=True)
    shares = probabilities[present].to_numpy() + 1e-12
    is_issue = find_label_issues(numbers, shares / shares.sum(axis=1, keepdims=True), n_jobs=1) & ~agrees
    if not is_issue.any():
        return 1
    least_suspect = doubts.nlargest(is_issue.sum()).min()
    tolerated = doubts[agrees | (doubts < least_suspect)]
    return float(max(0.5, tolerated.max()))


def _on_the_scale_of_votes(doubts: pd.Series, tolerated: float) -> pd.Series:
    """On it, a label is suspect above a half."""
    excess = (doubts - tolerated) / max(1 - tolerated, 1e-12)
    return ((1 + excess) / 2).where(doubts > tolerated, doubts / tolerated / 2)


def _by_votes(counts: pd.DataFrame, labels: pd.Series, probabilities: pd.DataFrame) -> pd.DataFrame:
    """A label is suspect just if it is outvoted, and then scores above a half. The model only helps to order the rows.

    On each side of a half, the score rises with the chance that under a tenth of all people would give the label.
    """
    weights = pd.DataFrame(posterior(counts.to_numpy(), probabilities.to_numpy()), counts.index, counts.columns)
    for_label = of_label(weights, labels)
    chance_of_fringe = betainc(for_label, weights.sum(axis=1) - for_label, _FRINGE)
    most_votes = counts.max(axis=1)
    is_outvoted = of_label(counts, labels) < most_votes
    winners = weights.where(counts.eq(most_votes, axis=0), 0).idxmax(axis=1)
    score = np.where(is_outvoted, 0.501, 0) + 0.499 * chance_of_fringe
    return pd.DataFrame({"suggested": winners.where(is_outvoted, labels), "suspect": is_outvoted, "score": score})


def rank(rows: pd.DataFrame, probabilities: pd.DataFrame) -> pd.DataFrame:
    """For each labelled row, most suspect first: the `suggested` label, the `score`, and whether it is `suspect`.

    In a set without votes the score is the model's doubt in the label. Every suspect outscores every other row.
    """
    labels = rows["label"]
    counts = vote_counts(rows)
    names = pd.Index(sorted({*probabilities, *counts}))
    probabilities = probabilities.reindex(columns=names, fill_value=0.0)
    has_model = probabilities.notna().all(axis=None)
    probabilities = probabilities.fillna(1 / len(names))

    suggested = probabilities.idxmax(axis=1) if has_model else labels
    agrees = (suggested == labels) & has_model
    doubts = 1 - of_label(probabilities, labels)
    tolerated = _most_tolerated(doubts, labels, probabilities, agrees)
    table = pd.DataFrame({"suggested": suggested, "suspect": doubts > tolerated, "score": doubts})
    if len(counts):
        voted = counts.index
        table["score"] = _on_the_scale_of_votes(doubts, tolerated)
        counts = counts.reindex(columns=names, fill_value=0)
        table.loc[voted] = _by_votes(counts, labels[voted], probabilities.loc[voted])
    table = table.assign(model_agrees=agrees, voted=np.isin(rows.index, counts.index))
    return table.sort_values(["suspect", "score"], ascending=False, kind="stable")
