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


def rank(rows: pd.DataFrame, probabilities: pd.DataFrame) -> pd.DataFrame:
    """For each labelled row, most suspect first: the `suggested` label, the `score`, and whether it is `suspect`.

    Without votes the score is the model's doubt in the label, and confident learning (Northcutt et al. 2021) says which
    rows are suspect. With votes it is the chance that under a tenth of all people would give the label. So a label
    that a real minority holds is contested, and not an error.
    """
    from cleanlab.filter import find_label_issues  # slow to import

    labels, counts = rows["label"], vote_counts(rows)
    names = pd.Index(sorted({*probabilities, *counts}))
    given = probabilities.reindex(columns=names, fill_value=0.0)
    has_model, given = given.notna().all(axis=None), given.fillna(1 / len(names))
    agrees = (given.idxmax(axis=1) == labels) & has_model
    table = pd.DataFrame({"suggested": given.idxmax(axis=1) if has_model else labels, "suspect": False})
    table["score"] = 1 - of_label(given, labels)
    if not is_weak(agrees, labels):
        numbers, present = pd.factorize(labels, sort=True)
        shares = given[present].to_numpy() + 1e-12
        issues = find_label_issues(numbers, shares / shares.sum(axis=1, keepdims=True), n_jobs=1)
        table["suspect"] = issues & ~agrees
    if len(counts):
        # A row with no votes has one: its label.
        every = pd.get_dummies(labels, dtype=int).reindex(columns=names, fill_value=0)
        every.loc[counts.index] = counts.reindex(columns=names, fill_value=0)
        weights = posterior(every.to_numpy(), given.to_numpy(), labels.index.get_indexer(counts.index))
        own = of_label(every := pd.DataFrame(weights, labels.index, names), labels)
        table["score"], likeliest = betainc(own, every.sum(axis=1) - own, FRINGE), every.loc[counts.index]
        outdone = likeliest.max(axis=1) > of_label(likeliest, labels)
        table.loc[counts.index, "suggested"] = likeliest.idxmax(axis=1).where(outdone, labels)
        table.loc[counts.index, "suspect"] = outdone
    table = table.assign(model_agrees=agrees, voted=np.isin(rows.index, counts.index))
    return table.sort_values("score", ascending=False, kind="stable")
