"""The cells that an audit does not read, of some rows of a set."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from nlilab.data.tables import delimited
from nlilab.data.tables.cells import category
from nlilab.data.tables.column_names import extra_columns
from nlilab.data.tables.copies.edits import number_of
from nlilab.data.tables.given_table import Data, frame_lines, open_table
from nlilab.data.tables.opened_table import Opened
from nlilab.data.tables.reading import EXTRAS, Reading, ending, unpacked
from nlilab.data.tables.table_reader import lines_of


def other_cells(table: Data, opened: Opened, reading: Reading, places: Collection[str]) -> pd.DataFrame:
    """By place, as text. The table is read again, since keeping every cell of a large one would take much memory.

    `opened` is what `reading` made of it. The columns of writers, votes, splits and groups are left out.
    """
    required = tuple(role for role in reading.required if role != "label")  # votes can stand in for it
    with_others = replace(reading, required=required, keeps_others=True, extras=None)
    name = opened.contents.file
    by_place: Mapping[str, Mapping[str, object]]
    if opened.path and ending(opened.path) in delimited.ENDINGS:  # the other rows need not be made into lines
        with unpacked(opened.path) as file:
            by_place = {line.place: line.others for line in delimited.read_some(file, with_others, places)}
    elif opened.path:
        with lines_of(opened.path, with_others, name) as lines:
            by_place = {line.place: line.others for line in lines if line.place in places}
    elif isinstance(table, pd.DataFrame):
        wanted = table.reset_index(drop=True).iloc[sorted(map(number_of, places))]
        by_place = {line.place: line.others for line in frame_lines(wanted, with_others)}
    else:
        # With the columns named, one of votes can't now be taken for a rival of the labels.
        columns = {role: column for role, column in opened.contents.taken["columns"].items() if role not in EXTRAS}
        contents = open_table(table, name, replace(with_others, columns=columns), argument="data").contents
        by_place = {place: example["columns"] for place, example in contents.placed() if place in places}

    as_text = [{column: str(category(cell)) for column, cell in cells.items()} for cells in by_place.values()]
    frame = pd.DataFrame(as_text, list(by_place), dtype=object)
    return frame.drop(columns=[column for role in EXTRAS for column in extra_columns(role, frame.columns, reading)])
