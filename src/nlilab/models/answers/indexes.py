"""The index of a pandas table, which can tell whose prediction each row is."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from nlilab.data.tables.table_reader import category
from nlilab.errors import InputError
from nlilab.models.answers.other_columns import cell
from nlilab.records import Example


def _is_default(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _follows(index: pd.Index, table: Any) -> bool:
    """Whether it is that table's, perhaps without some rows."""
    if not (isinstance(table, pd.DataFrame) and index.nlevels == table.index.nlevels):
        return False
    return index.equals(table.index[table.index.isin(index)])


def with_index_as_columns(saved: Any, tables: Iterable[Any]) -> Any:
    """`tables` are the sets as they were given. An index that is in step with one's own adds nothing to the order."""
    if not isinstance(saved, pd.DataFrame) or _is_default(saved.index):
        return saved
    if any(_follows(saved.index, table) and not _is_default(table.index) for table in tables):
        return saved
    levels = range(saved.index.nlevels)
    return saved.assign(**{f"index level {level}": saved.index.get_level_values(level) for level in levels})


def check_order(name: str, given: Any, saved: Sequence[Example], dataset: str, table: Any) -> None:
    """pandas would line two tables up by their index, so an order that contradicts the set's is in doubt.

    `given` and `table` are the predictions and the set as the user gave them.
    """
    if not isinstance(table, pd.DataFrame) or _is_default(table.index):
        return
    refusal = InputError(
        f"{name} has the index of {dataset} in another order. To match by the index, reindex it like the set. "
        "To match in order, reset the index of both"
    )
    has_index = isinstance(given, pd.DataFrame | pd.Series)
    if has_index and set(given.index) == set(table.index) and not _follows(given.index, table):
        raise refusal
    row_numbers = list(map(str, range(len(saved))))
    for level in range(table.index.nlevels):
        index = [str(category(value)) for value in table.index.get_level_values(level)]
        for column in saved[0]["columns"]:
            cells = [cell(row, column) for row in saved]
            values = set(cells)
            is_a_key = len(values) == len(cells) and values <= set(index) and cells != row_numbers
            if is_a_key and cells != [value for value in index if value in values]:
                raise refusal
