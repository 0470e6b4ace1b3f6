"""What columns that have no role show by their values: held-out rows, or versions of one example.

`cells` has a column of texts for each of them, and a row for each example.
"""

import re

import pandas as pd
from scipy.stats import binom

from nlilab.data.audited_rows import LINKS
from nlilab.data.split_names import HELD_OUT, is_split_name, role_of
from nlilab.data.tables.column_names import named_like
from nlilab.data.tables.reading import ID_LIKE, LANGUAGE, Reading
from nlilab.data.tables.related_rows import BY_CHANCE, links, unnamed_groups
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
    is_labelled = rows["label"] != ""
    labels = rows["label"][is_labelled]
    keys = keys[is_labelled]
    filled = keys[keys != ""]
    too_few = max(2 * labels.nunique(), len(filled) / _MOST_VERSIONS)
    if not too_few < filled.nunique() < len(filled):
        return False
    linked = links(rows[is_labelled], keys)
    previous_labels = labels[linked >= 0].groupby(linked[linked >= 0]).shift().dropna()
    repeats = len(previous_labels)
    alike = (previous_labels == labels[previous_labels.index]).sum()
    chance = labels.value_counts(normalize=True).pow(2).sum()
    return bool(alike >= _SAME_LABEL * repeats and binom.sf(alike - 1, repeats, chance) < BY_CHANCE)


def _versions(rows: pd.DataFrame, cells: pd.DataFrame) -> pd.Series:
    """A key that the versions of an example share, or empty cells."""
    languages = cells[named_like(LANGUAGE, cells)]
    unread_ids = [cells[column] for column in named_like(ID_LIKE, cells) if column not in languages]
    for ids in unread_ids:
        if _marks_versions(rows, ids):
            return ids
    for ids in [rows["id"], *unread_ids]:
        stems = _stems(ids, languages)
        if stems.nunique() < ids.nunique() and _marks_versions(rows, stems):
            return stems
    return pd.Series("", rows.index)


def guessed_groups(rows: pd.DataFrame, groups: pd.Series, cells: pd.DataFrame, *, ask: bool) -> pd.Series:
    """Each row's group, where the user has named no column for them. `rows` have an id, a source, a split and a label.

    `groups` are the cells of any column that is called so. If those are of no use, the versions of an example are one.
    """
    groups = unnamed_groups(rows, groups, ask)
    return _versions(rows, cells) if groups.eq("").all() else groups


def _joins_languages(languages: pd.Series, row_links: pd.Series) -> bool:
    """Whether most of the linked rows are linked to one in another language."""
    languages_in_group = languages[row_links >= 0].groupby(row_links).transform("nunique")
    return bool((languages_in_group > 1).mean() > 0.5)


def check_languages(rows: pd.DataFrame, cells: pd.DataFrame) -> None:
    """Stop if the rows are in several languages, and their links don't say which translate each other."""
    for column in named_like(LANGUAGE, cells):
        languages = cells[column][cells[column] != ""]
        if languages.empty or languages.value_counts().iloc[0] >= (1 - _STRAY) * len(languages):
            continue
        if not any(_joins_languages(languages, rows[link][languages.index]) for link in LINKS):
            raise InputError(
                f"the column {column!r} has {languages.nunique():,} languages, and no id says which rows translate "
                "each other. Taken as separate examples, translations make shortcuts out of nothing. Name a column "
                "that they share in the columns option, as in {group: example}. If there are none, write {group: null}"
            )
