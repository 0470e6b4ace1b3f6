"""What columns that have no role show by their values: held-out rows, or versions of one example.

`cells` has a column of texts for each of them, and a row for each example.
"""

import re

import pandas as pd
from scipy.stats import binom

from nlilab.data.split_names import HELD_OUT, is_split_name, role_of
from nlilab.data.tables.columns import named_like
from nlilab.data.tables.reading import ID_LIKE, LANGUAGE, Reading
from nlilab.data.tables.related_rows import BY_CHANCE, links
from nlilab.errors import InputError

_MOST_SPLITS = 20
_STRAY = 0.05
"""A share of the rows. A column of words can have "test" in fewer by accident, and a column of languages a slip."""
_MOST_VERSIONS = 50
"""Of one example, on average."""
_SAME_LABEL = 0.9
"""How often two versions of an example have the same label, at least."""


def check_for_splits(file: str, cells: pd.DataFrame, reading: Reading) -> None:
    """Stop if a column marks some of these rows as held out. They are about to be taken for training."""
    for column in cells:
        counts = cells[column].value_counts()
        named = counts[[name for name in counts.index if is_split_name(name)]]
        held_out = named[[name for name in named.index if role_of(name) in HELD_OUT]]
        if held_out.empty or len(named) > _MOST_SPLITS:
            continue
        if held_out.sum() >= _STRAY * len(cells) or named.sum() >= len(cells) / 2:
            marked = ", ".join(f"{count:,} as {name!r}" for name, count in held_out.items())
            raise InputError(
                f"{file} has a column {column!r} that marks rows as held out: {marked}. If it gives their splits, "
                f"set {reading.option('columns')} to {{split: {column}}}, and otherwise to {{split: null}}"
            )


def _stems(ids: pd.Series, languages: pd.DataFrame) -> pd.Series:
    """Of "7_en" or "en-7", it is "7"."""
    names = {name for column in languages for name in languages[column].unique() if name}
    codes = "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), "[a-z]{2}"])
    return ids.str.replace(f"(?i)^(?:{codes})[-_:./ ]|[-_:./ ](?:{codes})$", "", regex=True)


def _marks_versions(rows: pd.DataFrame, keys: pd.Series) -> bool:
    """Whether keys repeat with one label, as those of translations do, and are too many to be the labels' numbers."""
    labelled = rows["label"] != ""
    labels, keys = rows["label"][labelled], keys[labelled]
    present = keys[keys != ""]
    if not max(2 * labels.nunique(), len(present) / _MOST_VERSIONS) < present.nunique() < len(present):
        return False
    linked = links(rows[labelled], keys)
    earlier = labels[linked >= 0].groupby(linked[linked >= 0]).shift().dropna()
    alike = (earlier == labels[earlier.index]).sum()
    chance = labels.value_counts(normalize=True).pow(2).sum()
    return bool(alike >= _SAME_LABEL * len(earlier) and binom.sf(alike - 1, len(earlier), chance) < BY_CHANCE)


def versions(rows: pd.DataFrame, cells: pd.DataFrame) -> pd.Series:
    """A key that the versions of an example share, or empty cells. `rows` have an id, a source, a split and a label."""
    languages = cells[named_like(LANGUAGE, cells)]
    unread_ids = [cells[column] for column in named_like(ID_LIKE, cells) if column not in languages]
    for ids in unread_ids:
        if _marks_versions(rows, ids):
            return ids
    every_id_column = [rows["id"], *unread_ids]
    for ids in every_id_column:
        stems = _stems(ids, languages)
        if stems.nunique() < ids.nunique() and _marks_versions(rows, stems):
            return stems
    return pd.Series("", rows.index)


def check_languages(rows: pd.DataFrame, cells: pd.DataFrame) -> None:
    """Stop if the rows are in several languages, and their links don't say which translate each other."""
    for column in named_like(LANGUAGE, cells):
        languages = cells[column][cells[column] != ""]
        if languages.empty or languages.value_counts().iloc[0] >= (1 - _STRAY) * len(languages):
            continue
        linked = [rows[link][languages.index] for link in ("id_link", "group_link")]
        if not any((languages[link >= 0].groupby(link).transform("nunique") > 1).mean() > 0.5 for link in linked):
            raise InputError(
                f"the column {column!r} has {languages.nunique():,} languages, and no id says which rows translate "
                "each other. Taken as separate examples, translations make shortcuts out of nothing. Name a column "
                "that they share in the columns option, as in {group: example}. If there are none, write {group: null}"
            )
