"""Which exact repeats `dedupe` removes, and which it leaves. An audit asks too, before it advises that command.

`rows` are an audited set's, in the order of their splits and indexed by their place. `texts` is [rows], of numbers
that are equal for rows with the same text. A *match* is a Series from the places of some rows to those of others.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nlilab.auditing.repeats import NONE
from nlilab.data.audited_rows import LINKS
from nlilab.data.label_agreement import greatest_among_agreeing, with_three_classes
from nlilab.data.split_names import TRAIN, VALIDATION, role_of
from nlilab.data.tables.remarks import same_text

DUPLICATE = "duplicate"
LEAKED = "leaked"
_FEWEST_VOTED_TEXTS = 10
_LEAST_VOTED_SHARE = 0.05
"""Of a split's distinct texts. Fewer can be writers who happened on the same words, or slips in labelling."""
_LARGEST_CONTRAST_GROUP = 50
"""Rows. A larger group is a document or a batch, and not the edits of one example."""


@dataclass(frozen=True)
class Removal:
    """Each field is a match, from a row to one that stays and has its text."""

    duplicates: pd.Series
    leaked: pd.Series
    left: dict[str, pd.Series]
    """The repeats that stay, by the reason."""

    @property
    def removed(self) -> pd.Series:
        return pd.concat([self.duplicates, self.leaked]).sort_index()


def can_lose_rows(splits: pd.Series, with_validation: bool = False) -> pd.Series:
    """Which rows are for training, as all of a set are if it has one split whose name says nothing."""
    names = splits.unique()
    chosen = [name for name in names if name == TRAIN or (len(names) == 1 and role_of(name) is None)]
    if with_validation:
        chosen += [name for name in names if role_of(name) == VALIDATION]
    return splits.isin(chosen)


def _first_alike(rows: pd.DataFrame, *keys: pd.Series | np.ndarray) -> pd.Series:
    """The place of the first row with each row's keys, which can be its own."""
    return rows.index.to_series().groupby(list(keys), sort=False).transform("first")


def in_later_split(rows: pd.DataFrame, texts: np.ndarray) -> pd.Series:
    """A match, to the first row of the last split that has the text and not another label.

    It is `leakage.leaked_from` for the very same text, seen from the earlier row.
    """
    ranks = pd.factorize(rows["split"])[0]
    # The greatest is the first row of the last split.
    lateness = pd.Series(ranks * len(rows) + np.arange(len(rows))[::-1])
    latest = greatest_among_agreeing(lateness, rows, texts)
    others = len(rows) - 1 - latest % len(rows)
    return others[ranks[others] > ranks]


def conflicts(rows: pd.DataFrame, texts: np.ndarray) -> pd.Series:
    """A match, to a row with the same text and another label. `rows` must have labels, and can be a part of a set."""
    places = rows.index.to_series()
    labels = with_three_classes(rows["label"], texts)
    opposes = labels != labels.groupby(texts).transform("first")
    first_opponent = places.where(opposes).groupby(texts).transform("first").fillna(NONE)
    others = _first_alike(rows, texts).where(opposes, first_opponent).astype(int)
    return others[others != NONE]


def _words(rows: pd.DataFrame) -> list[set[str]]:
    return [set(same_text(text).split()) for text in rows["premise"] + " " + rows["hypothesis"]]


def _are_edits(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """[rows]: whether each shares half of the shorter one's words with the other beside it."""
    pairs = zip(_words(rows), _words(others), strict=True)
    return np.array([2 * len(first & second) >= min(len(first), len(second)) for first, second in pairs], bool)


def _in_minimal_pairs(rows: pd.DataFrame, texts: np.ndarray, duplicates: pd.Series, staying: pd.Series) -> pd.Index:
    """The duplicates whose id or group ties them to an edit with another label, and has no earlier copy of them.

    Contrast sets repeat an original for each of its edits, and an edit without its original is no pair.
    """
    needed = []
    for link in LINKS:
        members = rows[["split", "label", link]].assign(text=texts, row=rows.index)
        sizes = members.groupby(link)["row"].transform("size")
        members = members[(members[link] != NONE) & sizes.between(2, _LARGEST_CONTRAST_GROUP)]
        members = members.drop_duplicates(["split", link, "text", "label"])
        repeated = members[members["row"].isin(duplicates.index)]
        pairs = repeated.merge(members[staying[members.index]], on=["split", link], suffixes=("", "_of_edit"))
        pairs = pairs[(pairs["label"] != pairs["label_of_edit"]) & (pairs["text"] != pairs["text_of_edit"])]
        needed += pairs["row"][_are_edits(rows.loc[pairs["row"]], rows.loc[pairs["row_of_edit"]])].tolist()
    return duplicates.index[duplicates.index.isin(needed)]


def _among(match: pd.Series, is_chosen: pd.Series) -> pd.Series:
    return match[is_chosen[match.index]]


def choose(
    rows: pd.DataFrame,
    texts: np.ndarray,
    is_cleaned: pd.Series,
    variants: np.ndarray | None = None,
    keeps_repeats: bool = False,
) -> Removal:
    """Only rows that `is_cleaned` marks go. `variants` is [rows], and rows that differ in it are no duplicates."""
    is_labelled = rows["label"] != ""
    in_later = in_later_split(rows, texts)
    leaked = _among(in_later, is_cleaned & is_labelled)

    first = _first_alike(rows, texts, rows["split"], rows["label"])
    is_candidate = is_labelled & ~rows.index.isin(leaked.index)
    is_repeat = is_candidate & (first != rows.index)
    first_of_variant = first if variants is None else _first_alike(rows, first, variants)
    is_variant = first_of_variant == rows.index
    duplicates = first_of_variant[is_repeat & is_cleaned & ~is_variant]
    left = {
        "held-out duplicate": first[is_repeat & ~is_cleaned],
        "held-out leak": _among(in_later, ~is_cleaned),
        "unlabelled leak": _among(in_later, is_cleaned & ~is_labelled),
        "distinct": first[is_repeat & is_cleaned & is_variant],
    }
    if keeps_repeats:
        return Removal(duplicates[:0], leaked, left | {"kept repeat": duplicates})
    paired = _in_minimal_pairs(rows, texts, duplicates, staying=is_candidate & ~rows.index.isin(duplicates.index))
    return Removal(duplicates.drop(paired), leaked, left | {"minimal pair": duplicates[paired]})


def differ_from_their_first(rows: pd.DataFrame, duplicates: pd.Series, columns: list[str]) -> np.ndarray:
    """[duplicates]: whether each differs in one of these columns from the row that stays."""
    cells = rows[columns].to_numpy()
    return (cells[duplicates.index] != cells[duplicates]).any(axis=1)


def possible_votes(rows: pd.DataFrame, texts: np.ndarray, duplicates: pd.Series) -> pd.Series:
    """Those `duplicates` that may be another person's judgement, so that removing them changes a text's tally.

    They have another annotator or other votes than the row that stays, or their split has the text under two labels.
    """
    labels = rows["label"].where(rows["label"] != "")
    is_disputed = labels.groupby([texts, rows["split"]]).transform("nunique") > 1
    is_of_others = differ_from_their_first(rows, duplicates, ["annotator", "votes"])
    return duplicates[is_disputed[duplicates.index] | is_of_others]


def splits_of_votes(rows: pd.DataFrame, texts: np.ndarray, votes: pd.Series) -> pd.DataFrame:
    """The splits that seem to have a row for each vote, with how many `texts` they have and how many are `voted` on."""
    by_row = pd.Series(texts)
    counts = pd.DataFrame(
        {
            "texts": by_row.groupby(rows["split"]).nunique(),
            "voted": by_row[votes.index].groupby(rows["split"]).nunique(),
        }
    )
    is_frequent = counts["voted"] >= np.maximum(_FEWEST_VOTED_TEXTS, _LEAST_VOTED_SHARE * counts["texts"])
    return counts[is_frequent].astype(int)
