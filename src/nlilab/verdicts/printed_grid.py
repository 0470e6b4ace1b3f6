"""A printed table in its own shape, with our number and the verdict in each cell."""

from collections import Counter
from dataclasses import dataclass
from string import ascii_lowercase

import pandas as pd

from nlilab import caveats
from nlilab.records import TidyRow
from nlilab.verdicts.comparison import NOT_RUN
from nlilab.verdicts.wording import footnotes, interval, ours, place, printed


@dataclass(frozen=True)
class PrintedGrid:
    source: str
    columns: list[str]
    blocks: dict[str, dict[str, dict[str, TidyRow]]]
    """By block, row and column."""
    reasons: dict[tuple[str, str], int]
    """How many cells have each verdict for each reason."""
    notes: dict[str, str]
    """Each with its mark: a letter, since a digit would read as an exponent."""
    tolerances: list[str]
    was_run: bool
    by_model: bool
    """Whether the blocks are the paper's encoders, which ours need not be."""


def printed_grid(cells: pd.DataFrame) -> PrintedGrid:
    """`cells` are one table's rows of `comparison`. With an empty verdict, only the printed numbers are shown."""
    blocks: dict[str, dict[str, dict[str, TidyRow]]] = {}
    columns: dict[str, float] = {}
    reasons: Counter[tuple[str, str]] = Counter()
    cells = cells.fillna({"item": "", "note": ""})
    marks = dict(zip(filter(None, cells["note"].unique()), ascii_lowercase, strict=False))
    for cell in cells.to_dict("records"):
        block, row, column = place(cell)
        columns[column] = cell["tolerance"]
        blocks.setdefault(block, {}).setdefault(row, {})[column] = {
            **cell,
            "printed": printed(cell),
            "ours": "" if pd.isna(cell["ours"]) else ours(cell),
            "interval": interval(cell, cell["digits"]),
            "note": marks.get(cell["note"], ""),
        }
        if cell["verdict"]:
            reasons.update((cell["verdict"], caveats.sentence(one)) for one in footnotes(cell["reason"]))
    usual = Counter(columns.values()).most_common(1)[0][0]
    tolerances = [
        f"{usual:g}" if usual else "none for counts",
        *(f"{value:g} for {column}" for column, value in columns.items() if value != usual),
    ]
    by_verdict = dict(sorted(reasons.items(), key=lambda item: (item[0][0], -item[1])))
    was_run = bool((cells["verdict"] != NOT_RUN).any())
    source, model = cells[["table", "model"]].iloc[0]
    return PrintedGrid(source, list(columns), blocks, by_verdict, marks, tolerances, was_run, model in blocks)
