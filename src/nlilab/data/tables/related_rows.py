"""Rows that their ids, or a column of groups, mark as belonging together: the translations of an example, say."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom, chi2_contingency

from nlilab.data.split_names import role_of
from nlilab.errors import InputError

BY_CHANCE = 0.001
"""The p-value below which a pattern among the rows counts as real."""
FEWEST_GROUPS = 20
"""A set needs so many to be tested for shortcuts.

So a column that is called group and has fewer values is a condition or a genre, unless the user says otherwise.
"""
_LEAST_LEAD = 0.05
"""In accuracy over the commonest label, for a column's values to go with the labels."""
LARGEST_CHAIN = 0.2
"""Of the rows, which is one fold. Ids that start afresh within a file, or batches, can chain any number of premises."""


def joined(groups: np.ndarray, links: np.ndarray) -> np.ndarray:
    """[rows]: `groups`, with each row's joined to that of the row in `links`, where that is not -1."""
    is_linked = links >= 0
    starts = groups[is_linked]
    ends = groups[links[is_linked]]
    count = groups.max() + 1
    graph = sparse.coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    _, components = connected_components(graph, directed=False)
    return components[groups]


def joined_by(groups: np.ndarray, keys: pd.Series) -> np.ndarray:
    """[rows]: `groups`, joined wherever two rows have the same key. A missing key joins nothing."""
    first = pd.Series(np.arange(len(keys))).groupby(keys.to_numpy()).transform("min")
    return joined(groups, first.fillna(-1).to_numpy(int))


def links(rows: pd.DataFrame, keys: pd.Series) -> np.ndarray:
    """[rows]: a number that rows share if they have the same key, or -1 for a row whose key is empty.

    Keys often start afresh in each file or split. So they count across those only if rows with the same key have the
    same label more often than by chance, as translations do, and never between a training and a held-out split.
    """
    table = rows[["source", "split", "label"]].assign(key=keys)[keys != ""]
    table["role"] = table["split"].map({split: role_of(split) or "" for split in table["split"].unique()})
    table["part"] = table.groupby(["source", "split"]).ngroup()  # one split of one file
    spanning = [role for role, same_role in table.groupby("role") if _keys_span_parts(same_role)]
    table.loc[table["role"].isin(spanning), "part"] = -1
    numbers = table.groupby(["role", "part", "key"]).ngroup()
    return numbers.reindex(rows.index, fill_value=-1).to_numpy()


def _keys_span_parts(table: pd.DataFrame) -> bool:
    """Compares the nth row with a key in each part to the nth with that key in the part before."""
    if table["part"].nunique() < 2:
        return False
    turn = table.groupby(["part", "key"]).cumcount()
    earlier = table["label"].groupby([table["key"], turn]).shift().dropna()
    later = table["label"][earlier.index]
    chance = earlier.value_counts(normalize=True).mul(later.value_counts(normalize=True), fill_value=0).sum()
    return bool(binom.sf((earlier == later).sum() - 1, len(later), min(chance, 1)) < BY_CHANCE)


def unnamed_groups(rows: pd.DataFrame, cells: pd.Series, ask: bool) -> pd.Series:
    """The cells of a column that was found by its name, or empty ones if it has too few values to hold groups."""
    if not _are_few(cells):
        return cells
    if ask and _go_with_labels(rows, cells):
        raise InputError(
            f"the column of groups has only {cells[cells != ''].nunique()} values, and they go with the labels. If a "
            "group's rows are versions of one example or come from one document, name the column in the columns "
            "option, as in {group: group}. If the groups are conditions or genres, write {group: null}"
        )
    return pd.Series("", cells.index)


def telling_ids(rows: pd.DataFrame) -> pd.Series:
    """Empty, if a few ids are spread over all rows and labels. Those stand for batches, and not for examples."""
    ids = rows["id"]
    are_batches = _are_few(ids) and len(ids) >= FEWEST_GROUPS * ids.nunique() and not _go_with_labels(rows, ids)
    return pd.Series("", ids.index) if are_batches else ids


def _are_few(cells: pd.Series) -> bool:
    filled = cells[cells != ""]
    return filled.nunique() < FEWEST_GROUPS and len(filled) >= len(cells) / 2


def _go_with_labels(rows: pd.DataFrame, cells: pd.Series) -> bool:
    labelled = (cells != "") & (rows["label"] != "")
    counts = pd.crosstab(cells[labelled], rows["label"][labelled]).to_numpy()  # [values, labels]
    if len(counts) < 2:
        return False
    right_by_value = counts.max(axis=1).sum()
    right_by_commonest_label = counts.sum(axis=0).max()
    lead = (right_by_value - right_by_commonest_label) / counts.sum()
    return bool(lead > _LEAST_LEAD and chi2_contingency(counts).pvalue < BY_CHANCE)


def _spoil_the_folds(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether joining left too few groups, or one that is too large. Both are [rows]."""
    _, old_sizes = np.unique(before, return_counts=True)
    _, new_sizes = np.unique(after, return_counts=True)
    are_too_few = len(new_sizes) < FEWEST_GROUPS <= len(old_sizes)
    return bool(are_too_few or new_sizes.max() - old_sizes.max() > LARGEST_CHAIN * len(after))


def check_groups(premises: pd.Series, group_links: pd.Series, were_named: bool) -> None:
    """Stop if the groups, with the premises that they share, leave nothing to cross-validate on.

    Whoever names a column that has few groups by itself gets an audit without the shortcut baselines.
    """
    keys = group_links.where(group_links >= 0)
    by_premise, _ = pd.factorize(premises)
    by_both = joined_by(by_premise, keys)
    before = joined_by(np.arange(len(keys)), keys) if were_named else by_premise
    if _spoil_the_folds(by_premise, by_both) and _spoil_the_folds(before, by_both):
        raise InputError(
            f"the groups, and the texts that they share, tie {np.bincount(by_both).max():,} of the {len(keys):,} rows "
            "together. That leaves too few independent rows to test for shortcuts. If the groups are only batches or "
            "conditions, set the columns option to {group: null}. Otherwise name a column with smaller groups there"
        )
