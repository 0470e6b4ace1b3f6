"""Which rows depend on each other. They share a fold, and a test doesn't count them as independent.

A *link* is, for each row, the place of an earlier row that it belongs with, or NONE.
"""

import hashlib

import numpy as np
import pandas as pd

from nlilab.auditing.features import Features
from nlilab.auditing.repeats import NONE, earliest, repeats, same_texts
from nlilab.data.tables.related_rows import FEWEST_GROUPS, LARGEST_CHAIN, joined
from nlilab.data.tables.remarks import same_text
from nlilab.stats.association import FEWEST_ROWS, Dependence

_MANY = 50
"""So many rows are no versions of one example, and are enough to be compared with each other."""


def _links(numbers: np.ndarray) -> np.ndarray:
    """[rows]: each is linked to the first with its number, unless that is negative."""
    return np.where(numbers < 0, NONE, earliest(numbers))


def _would_chain(groups: np.ndarray, links: np.ndarray, most: float) -> bool:
    """Whether the links would make a new group of more rows than `most`."""
    largest_before = np.bincount(groups).max()
    largest_after = np.bincount(joined(groups, links)).max()
    return bool(largest_after > max(most, largest_before))


def by_premise(rows: pd.DataFrame) -> np.ndarray:
    """[rows]: numbers that follow a hash of the premise, or of a single text. So no fold follows the file's order."""
    texts = rows["premise"].where(rows["premise"] != "", rows["hypothesis"]).map(same_text)
    hashes = texts.map(lambda text: hashlib.sha256(text.encode()).digest()[:8].hex())
    return pd.factorize(hashes, sort=True)[0]


def _links_by_rare_hypothesis(rows: pd.DataFrame) -> np.ndarray:
    """A hypothesis that comes often with one label is a real shortcut, and ties no rows."""
    hypotheses = same_texts(rows["hypothesis"])
    is_rare = np.bincount(hypotheses)[hypotheses] < FEWEST_ROWS
    return _links(np.where(is_rare, hypotheses, NONE))


def grouped(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """The `repeats`, and each row's `family` and `group`.

    A family is the versions of one example: rows with nearly the same text, the same id or the same named group.
    A group is whole families, with all rows that share a premise, or a hypothesis that few others have.
    """
    table = repeats(rows, features)
    groups = by_premise(rows)
    families = np.arange(len(rows))
    for links in (table["same_as"].to_numpy(), table.pop("akin_to").to_numpy(), _links(rows["group_link"].to_numpy())):
        groups = joined(groups, links)
        families = joined(families, links)

    # Ids that start afresh within one file, as after joining two, would chain unrelated premises into one group.
    by_id = _links(rows["id_link"].to_numpy())
    if not _would_chain(groups, by_id, LARGEST_CHAIN * len(rows)):
        groups = joined(groups, by_id)
        families = joined(families, by_id)
    # So would hypotheses that many writers happen on.
    by_hypothesis = _links_by_rare_hypothesis(rows)
    if not _would_chain(groups, by_hypothesis, max(len(rows) / FEWEST_GROUPS, FEWEST_ROWS)):
        groups = joined(groups, by_hypothesis)

    is_small = np.bincount(families)[families] < _MANY
    each_by_itself = len(rows) + np.arange(len(rows))
    return table.assign(group=groups, family=np.where(is_small, families, each_by_itself))


def first_of_text(rows: pd.DataFrame) -> pd.Series:
    """The place of the first row with each row's text, which can be its own."""
    return rows["same_as"].where(rows["same_as"] != NONE, rows.index.to_numpy())


def copies(rows: pd.DataFrame) -> np.ndarray:
    """[rows]: numbers that rows share if they have the same text and label. They need the columns of `grouped`."""
    return rows.groupby([first_of_text(rows), "label"], sort=False).ngroup().to_numpy()


def dependence(rows: pd.DataFrame) -> Dependence:
    """A group is one cluster. One that is a large part of the set is a stratum instead, and its families are."""
    is_copy = earliest(copies(rows)) != NONE
    groups = pd.factorize(rows["group"])[0]
    distinct_rows_in_group = np.bincount(groups, ~is_copy)[groups]
    is_large = distinct_rows_in_group >= max(_MANY, (~is_copy).sum() / FEWEST_GROUPS)
    clusters = np.where(is_large, len(rows) + rows["family"], groups)
    strata = pd.factorize(np.where(is_large, groups, NONE))[0]
    return Dependence(is_copy, clusters, strata)
