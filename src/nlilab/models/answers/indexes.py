"""The index of a pandas table, which can tell whose prediction each row is."""

from collections.abc import Iterable, Sequence

import pandas as pd

from nlilab.data.tables.cells import category
from nlilab.errors import InputError
from nlilab.examples import TableExample
from nlilab.models.answers.other_columns import columns_of


def _is_default(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _with_own_index(table: object) -> pd.DataFrame | None:
    """The table, if it is a DataFrame whose index is more than its row numbers."""
    return table if isinstance(table, pd.DataFrame) and not _is_default(table.index) else None


def _follows(index: pd.Index, other: pd.Index) -> bool:
    """Whether the index is the other, in its order, perhaps without some rows."""
    return index.nlevels == other.nlevels and index.equals(other[other.isin(index)])


def with_index_as_columns(saved: object, given_sets: Iterable[object]) -> object:
    """Saved predictions, with their index as columns to match by. One that is in step with a set's adds nothing."""
    table = _with_own_index(saved)
    if table is None:
        return saved
    for given_set in map(_with_own_index, given_sets):
        if given_set is not None and _follows(table.index, given_set.index):
            return saved
    levels = range(table.index.nlevels)
    return table.assign(**{f"index level {level}": table.index.get_level_values(level) for level in levels})


def _holds_index_in_another_order(cells: list[str], index: list[str]) -> bool:
    values = set(cells)
    are_row_numbers = cells == list(map(str, range(len(cells))))
    is_a_key = len(values) == len(cells) and values <= set(index) and not are_row_numbers
    return is_a_key and cells != [value for value in index if value in values]


def _contradicts(index: pd.Index, given: object, saved: Sequence[TableExample]) -> bool:
    has_index = isinstance(given, pd.DataFrame | pd.Series)
    if has_index and set(given.index) == set(index) and not _follows(given.index, index):  # type: ignore[attr-defined]
        return True
    columns = columns_of(saved).values()
    for level in range(index.nlevels):
        values = [str(category(value)) for value in index.get_level_values(level)]
        if any(_holds_index_in_another_order(cells, values) for cells in columns):
            return True
    return False


def check_order(name: str, given: object, saved: Sequence[TableExample], dataset: str, given_set: object) -> None:
    """pandas would line two tables up by their index, so an order that contradicts the set's is in doubt.

    `given` and `given_set` are the predictions and the set as the user gave them, and `saved` the former as read.
    """
    table = _with_own_index(given_set)
    if table is not None and _contradicts(table.index, given, saved):
        raise InputError(
            f"{name} has the index of {dataset} in another order. To match by the index, reindex it like the set. "
            "To match in order, reset the index of both"
        )
