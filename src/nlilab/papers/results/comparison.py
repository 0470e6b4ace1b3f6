"""Every printed number of the two papers beside ours, with a verdict."""

from collections.abc import Mapping

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.papers.verdicts.display import HOW_CELLS_ARE_JUDGED, footnotes, interval, ours, place, printed
from nlilab.papers.verdicts.measured import Measures
from nlilab.papers.verdicts.printed_numbers import compare, read_printed
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings


def compute(measures: Measures, absent: Mapping[str, str]) -> pd.DataFrame:
    return compare(read_printed(), measures, absent)


def _verdict(cell: TidyRow) -> Cell:
    notes = footnotes(cell["reason"])
    if cell["note"]:
        notes.append(cell["note"])
    return Cell(cell["verdict"], notes)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections: dict[str, list[list[Cell]]] = {}
    for cell in tidy.fillna({"item": "", "note": ""}).to_dict("records"):
        block, row, column = place(cell)
        heading = f"{cell['table']}: {block}" if block else cell["table"]
        texts = headings(row, column, printed(cell), ours(cell), interval(cell, cell["digits"]))
        sections.setdefault(heading, []).append([*texts, _verdict(cell)])
    counts = ", ".join(f"{count} {verdict}" for verdict, count in tidy["verdict"].value_counts().items())
    return Table(
        f"Every number in the papers' tables, beside ours: {counts}.",
        headings("Row", "Column", "Printed", "Ours", "Interval", "Verdict"),
        "llrrrl",
        [Section(Cell(heading), rows) for heading, rows in sections.items()],
        [HOW_CELLS_ARE_JUDGED, "After a printed number, in brackets, is its corrected value, which ours is held to."],
        long=True,
    )


ANALYSIS = Analysis(
    title="The printed numbers",
    question="Does each number in the papers' tables come out again?",
    caption="Each printed number beside ours, with a verdict.",
    group="verdicts",
    place=1,
    needs=(),
    compute=compute,
    layout=layout,
)
