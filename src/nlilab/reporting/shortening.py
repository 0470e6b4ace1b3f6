"""Cut a table or a text down to what a page or a workbook can hold."""

import pandas as pd

MOST_LISTED = 20_000
"""Of a table that has a line for each row of a data set, on the page of rows and in a workbook. Its .tsv has all."""


def first_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Of several data sets, as many of each."""
    if "dataset" in table and len(table) > MOST_LISTED:
        return table.groupby("dataset").head(MOST_LISTED // table["dataset"].nunique())
    return table.head(MOST_LISTED)


def cut(text: str, longest: int = 200) -> str:
    return text if len(text) <= longest else text[:longest] + "\N{HORIZONTAL ELLIPSIS}"
