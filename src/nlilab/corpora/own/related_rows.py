"""Rows that their ids, or a column of groups, mark as belonging together: the translations of an example, say."""

import numpy as np
import pandas as pd
from scipy.stats import binom, chi2_contingency

from nlilab.corpora.split_names import role_of
from nlilab.errors import InputError

_BY_CHANCE = 0.001
_FEWEST_GROUPS = 20
"""A column that is called group and has fewer values is a condition or a genre, unless the user says otherwise."""


def links(rows: pd.DataFrame, keys: pd.Series) -> np.ndarray:
    """[rows]: a number that rows share if they have the same key, or -1 for a row whose key is empty.

    Keys often start afresh in each file or split. So they count across those only if rows with the same key have the
    same label more often than by chance, as translations do, and never between a training and a held-out split.
    """
    table = rows[["source", "split", "label"]].assign(key=keys)[keys != ""]
    table["role"] = table["split"].map({split: role_of(split) or "" for split in table["split"].unique()})
    table["part"] = table.groupby(["source", "split"]).ngroup()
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
    return bool(binom.sf((earlier == later).sum() - 1, len(later), min(chance, 1)) < _BY_CHANCE)


def unnamed_groups(rows: pd.DataFrame, cells: pd.Series, ask: bool) -> pd.Series:
    """The cells of a column that was found by its name, or empty ones if it has too few values to hold groups."""
    count = cells[cells != ""].nunique()
    if count >= _FEWEST_GROUPS or cells.value_counts().drop("", errors="ignore").sum() < len(cells) / 2:
        return cells
    labelled = (cells != "") & (rows["label"] != "")
    labels = pd.crosstab(cells[labelled], rows["label"][labelled]).to_numpy()
    if ask and count > 1 and labels.size:
        lead = (labels.max(axis=1).sum() - labels.sum(axis=0).max()) / labels.sum()
        if lead > 0.05 and chi2_contingency(labels).pvalue < _BY_CHANCE:
            raise InputError(
                f"the column of groups has only {count} values, and they go with the labels. If a group's rows are "
                "versions of one example or come from one document, name the column in the columns option, as in "
                "{group: group}. If the groups are conditions or genres, write {group: null}"
            )
    return pd.Series("", cells.index)
