"""Which rows depend on each other. They share a fold, and a test doesn't count them as independent."""

import hashlib

import numpy as np
import pandas as pd

from nlilab.auditing.features import Features
from nlilab.auditing.repeats import earliest, repeats, same_texts
from nlilab.data.tables.related_rows import LARGEST_CHAIN, joined
from nlilab.data.tables.splits import same_text
from nlilab.stats.association import FEWEST, Dependence

FEWEST_GROUPS = 20
"""A set should have so many, so a group with more than that part of its rows is a large one."""
_MANY = 50
"""So many rows are no versions of one example, and are enough to be compared with each other."""


def _links(numbers: np.ndarray) -> np.ndarray:
    return np.where(numbers < 0, -1, earliest(numbers))


def _chains(groups: np.ndarray, links: np.ndarray, most: float) -> bool:
    """Whether the links would make a new group of more rows than `most`."""
    return bool(np.bincount(joined(groups, links)).max() > max(most, np.bincount(groups).max()))


def grouped(rows: pd.DataFrame, features: Features) -> pd.DataFrame:
    """The `repeats`, and each row's `family` and `group`.

    A family is the versions of one example: rows with nearly the same text, the same id or the same named group.
    A group is whole families, with all rows that share a premise, or a hypothesis that few others have.
    """
    table = repeats(rows, features)
    texts = rows["premise"].where(rows["premise"] != "", rows["hypothesis"]).map(same_text)
    # The numbers follow a hash of the texts, so that the folds are in no order of the file's.
    groups = pd.factorize(texts.map(lambda text: hashlib.sha256(text.encode()).digest()[:8].hex()), sort=True)[0]
    families = np.arange(len(rows))
    for links in (table["same_as"].to_numpy(), table.pop("akin_to").to_numpy(), _links(rows["group_link"].to_numpy())):
        groups, families = joined(groups, links), joined(families, links)
    # Ids that start afresh within one file, as after joining two, would chain unrelated premises into one group.
    if not _chains(groups, by_id := _links(rows["id_link"].to_numpy()), LARGEST_CHAIN * len(rows)):
        groups, families = joined(groups, by_id), joined(families, by_id)
    # So would hypotheses that many writers happen on. One that comes often with one label is a real shortcut.
    hypotheses = same_texts(rows["hypothesis"])
    by_hypothesis = _links(np.where(np.bincount(hypotheses)[hypotheses] < FEWEST, hypotheses, -1))
    if not _chains(groups, by_hypothesis, max(len(rows) / FEWEST_GROUPS, FEWEST)):
        groups = joined(groups, by_hypothesis)
    is_small = np.bincount(families)[families] < _MANY
    return table.assign(group=groups, family=np.where(is_small, families, len(rows) + np.arange(len(rows))))


def first_of_text(rows: pd.DataFrame) -> pd.Series:
    """The place of the first row with each row's text, which can be its own."""
    return rows["same_as"].where(rows["same_as"] >= 0, rows.index)


def copies(rows: pd.DataFrame) -> np.ndarray:
    """[rows]: numbers that rows share if they have the same text and label. They need the columns of `grouped`."""
    return rows.groupby([first_of_text(rows), "label"], sort=False).ngroup().to_numpy()


def dependence(rows: pd.DataFrame) -> Dependence:
    """A group is one cluster. One that is a large part of the set is a stratum instead, and its families are."""
    is_copy = earliest(copies(rows)) >= 0
    groups = pd.factorize(rows["group"])[0]
    sizes = np.bincount(groups, ~is_copy)[groups]
    is_large = sizes >= max(_MANY, (~is_copy).sum() / FEWEST_GROUPS)
    clusters = np.where(is_large, len(rows) + rows["family"], groups)
    return Dependence(is_copy, clusters, pd.factorize(np.where(is_large, groups, -1))[0])
