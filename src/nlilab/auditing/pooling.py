"""`audit` and `dedupe` take all their files as one data set. Where they look like several, a caveat says so."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from nlilab.auditing.given_data import GivenTable, tables_in
from nlilab.auditing.options import DataSpec
from nlilab.caveats import Kind
from nlilab.data.audited_rows import are_tested_for_shortcuts
from nlilab.data.split_names import role_of
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.audited_splits import quoted
from nlilab.data.tables.remarks import same_text


def _are_numbered_parts(tables: Sequence[GivenTable]) -> bool:
    """As train-1.csv and train-2.csv are, in one folder."""
    if not all(given.path for given in tables):
        return False
    patterns = {(given.path.parent, re.sub(r"\d+", "0", given.path.name)) for given in tables if given.path}
    return len(patterns) == 1


def _share_most_premises(rows: pd.DataFrame) -> bool:
    """As the sets of several writers do, who were given the same premises."""
    premises = rows["premise"].map(same_text)
    is_shared = rows["source"].groupby(premises).transform("nunique").gt(1) & premises.ne("")
    return bool(is_shared.mean() > 0.5)


def _seem_several_sets(rows: pd.DataFrame, tables: Sequence[GivenTable]) -> bool:
    """`rows` are all for training, or all for another use. Whoever writes train=FILE twice has said that it is one."""
    sources = [tables[source] for source in rows["source"].unique()]
    if len(sources) < 2 or all(role_of(given.split or "") for given in sources):
        return False
    return not _are_numbered_parts(sources) or _share_most_premises(rows)


def with_pooling_noted(data: AuditedSet, spec: DataSpec, consequence: str) -> AuditedSet:
    """With a caveat, if the rows for training come from tables that may be different data sets.

    `consequence` follows their names in it.
    """
    if spec.train_split:  # whoever names the training files has said what belongs together
        return data
    tables = tables_in(spec.data)
    measured = data.rows[are_tested_for_shortcuts(data.rows)]
    roles = {split: role_of(split) or "" for split in measured["split"].unique()}
    for _, rows in measured.groupby(measured["split"].map(roles)):
        if _seem_several_sets(rows, tables):
            names = [data.opened[source].contents.file for source in rows["source"].unique()]
            caveat = Kind.POOLED.says(f"{quoted(names)} {consequence}")
            return replace(data, record=data.record | {"caveats": [*data.record["caveats"], caveat]})
    return data
