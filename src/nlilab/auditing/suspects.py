"""Rank rows by how likely their label is to be wrong."""

import numpy as np
import pandas as pd

from nlilab.auditing.shares import is_commonest
from nlilab.auditing.votes import chance_of_losing, of_label, vote_counts
from nlilab.errors import InputError
from nlilab.storage import PROBABILITY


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


def rank(rows: pd.DataFrame, probabilities: pd.DataFrame) -> pd.DataFrame:
    """For each labelled row, most suspect first: the `suggested` label, the `score`, and whether it is `suspect`.

    Without votes the score is the model's doubt in the label. With votes it is the chance that more people would choose
    another label, and a label is suspect if it is outvoted. Every suspect row scores higher than every other.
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
        voted = counts.index
        contest = chance_of_losing(counts.reindex(columns=names, fill_value=0), labels[voted], given.loc[voted])
        table.loc[voted, "score"] = contest["chance"]
        table.loc[voted, "suspect"] = contest["chance"] > 0.5
        table.loc[voted, "suggested"] = contest["rival"].where(contest["chance"] > 0.5, labels)
    table = table.assign(model_agrees=agrees, voted=np.isin(rows.index, counts.index))
    return table.sort_values(["suspect", "score"], ascending=False, kind="stable")
