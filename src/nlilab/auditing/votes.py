"""How far several people's votes agree, and what they and a model together say of a row's label."""

import json

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import gammaln, softmax

from nlilab.stats.intervals import TAILS, Interval, ratio, resampled_sums

CLEAR = 2 / 3
"""A row is contested if its label has a smaller share of the votes."""
_MOST_FITTED = 20_000
"""Rows. Two numbers need no more."""
_SHARPNESS_RANGE = (0.05, 5)
_WORTH_RANGE = (0.1, 100)
"""In votes."""


def vote_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """[rows, labels], for the rows that have two votes or more. A lone vote is as a rule the writer's own label."""
    voted = rows[rows["votes"] != ""]
    counts = pd.DataFrame(map(json.loads, voted["votes"]), voted.index)
    labels = sorted({*counts, *rows["label"].unique()} - {""})
    counts = counts.reindex(columns=labels).fillna(0).astype(int)
    return counts[counts.sum(axis=1) > 1]


def of_label(table: pd.DataFrame, labels: pd.Series) -> pd.Series:
    """Each row's value under its own label. It is 0 for a label that is no column."""
    columns = table.columns.get_indexer(labels.loc[table.index])  # -1 for such a label
    with_zeros_last = np.column_stack([table, np.zeros(len(table))])
    return pd.Series(with_zeros_last[np.arange(len(table)), columns], table.index)


def is_contested(counts: pd.DataFrame, labels: pd.Series) -> pd.Series:
    return of_label(counts, labels) < CLEAR * counts.sum(axis=1)


def spelled(votes: str) -> str:
    """A row's votes, as in "neutral 3, entailment 2"."""
    counts = json.loads(votes or "{}")
    return ", ".join(f"{label} {counts[label]}" for label in sorted(counts, key=lambda label: -counts[label]))


def agreeing(counts: pd.DataFrame) -> pd.Series:
    """For each row, the share of the pairs of its votes that agree."""
    sizes = counts.sum(axis=1)
    return (counts * (counts - 1)).sum(axis=1) / (sizes * (sizes - 1))


def _alpha_of(sums: np.ndarray) -> pd.Series:
    """From [samples, 1 + labels]: the votes that disagree with another of their row, and then each label's votes."""
    disagreeing = sums[:, 0]
    votes = sums[:, 1:]
    total = votes.sum(axis=1)
    return pd.Series(1 - ratio((total - 1) * disagreeing, total**2 - (votes**2).sum(axis=1)))


def alpha(counts: pd.DataFrame, groups: np.ndarray) -> Interval:
    """Krippendorff's, for labels with no order. Each row needs two votes, but they needn't all have as many.

    Resamples can't show a kind of row that the sample happens to lack. So, as in the exact interval of a share, each
    end allows for about one more group: one that only disagrees, or one that agrees on the rarest label.
    """
    counts = counts.loc[:, counts.any()]
    disagreeing = (1 - agreeing(counts)) * counts.sum(axis=1)
    sums = resampled_sums(np.column_stack([disagreeing, counts]), groups)  # the sample's own come first
    value = _alpha_of(sums)[0]
    if np.isnan(value):
        return Interval(value)

    votes = sums[0, 1:]
    resamples = sums[1:]
    votes_in_a_group = votes.sum() / len(set(groups))
    unseen_votes = np.random.default_rng(0).exponential(votes_in_a_group, (len(resamples), 1))
    only_disagreeing = np.append(1, np.full(len(votes), 1 / len(votes)))
    agreeing_on_the_rarest = np.append(0, np.eye(len(votes))[votes.argmin()])
    low = _alpha_of(resamples + unseen_votes * only_disagreeing).quantile(TAILS[0])
    high = _alpha_of(resamples + unseen_votes * agreeing_on_the_rarest).quantile(TAILS[1])
    return Interval(value, np.clip(low, -1, value), np.clip(high, value, 1))


def _prior(log_probabilities: np.ndarray, log_parameters: np.ndarray) -> np.ndarray:
    """[rows, labels]: the model's probabilities, as so many votes."""
    sharpness, worth = np.exp(log_parameters)
    return worth * softmax(sharpness * log_probabilities, axis=1) + 1e-9


def posterior(counts: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """[rows, labels]: the Dirichlet distribution of the share of people who would give each label.

    The votes are Dirichlet-multinomial around the model's probabilities. How many votes the model is worth, and its
    temperature, are those under which the votes are likeliest. So nothing is set by hand.
    """
    log_probabilities = np.log(np.clip(probabilities, 1e-9, 1))
    sample = slice(None, None, 1 + len(counts) // _MOST_FITTED)
    votes = counts[sample]

    def surprise(log_parameters: np.ndarray) -> float:
        prior = _prior(log_probabilities[sample], log_parameters)
        of_labels = (gammaln(prior + votes) - gammaln(prior)).sum(axis=1)
        log_likelihoods = of_labels + gammaln(prior.sum(axis=1)) - gammaln((prior + votes).sum(axis=1))
        return -log_likelihoods.mean()

    best = minimize(surprise, np.zeros(2), bounds=np.log([_SHARPNESS_RANGE, _WORTH_RANGE])).x
    return counts + _prior(log_probabilities, best)
