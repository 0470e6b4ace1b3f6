"""The layouts of the data study's Tables 1 to 3. `plan` lists the data sets asked for, available or not."""

from collections.abc import Callable, Iterable

import pandas as pd

from nlilab import caveats
from nlilab.corpora.catalogue import title
from nlilab.reporting.table import NO_VALUE, NOT_AVAILABLE, Cell, Section, Table, headings
from nlilab.storage import Record

WORDS_SHOWN = 4
_MEAN_AND_SD = "\N{GREEK SMALL LETTER MU} (\N{GREEK SMALL LETTER SIGMA})"


def _result(text: str, row: Record) -> Cell:
    return Cell(text, caveats.split([row["caveats"]]))


def _blocks(tidy: pd.DataFrame, datasets: Iterable[str], cells: Callable[[Record], list[Cell]]) -> list[Section]:
    return [
        Section(
            Cell(title(name)),
            [cells(row) for row in tidy[tidy["dataset"] == name].to_dict("records")] or [[Cell(NOT_AVAILABLE)]],
        )
        for name in datasets
    ]


def examples(tidy: pd.DataFrame, plan: Record) -> Table:
    by_name = {row["dataset"]: row for row in tidy.to_dict("records")}

    def cells(name: str) -> list[Cell]:
        if name not in by_name:
            return [Cell(NOT_AVAILABLE)]
        return [_result(by_name[name][key], by_name[name]) for key in ("premise", "hypothesis", "label")]

    return Table(
        "One training example from each data set, drawn at random (Bowman et al., Table 1).",
        headings("Data set", "Premise", "Hypothesis", "Label"),
        "lppl",
        [Section(None, [[Cell(title(name)), *cells(name)]]) for name in plan["datasets"]],
    )


def text_statistics(tidy: pd.DataFrame, plan: Record) -> Table:
    def moments(row: Record, name: str) -> str:
        mean, sd = row[f"{name}_mean"], row[f"{name}_sd"]
        return NO_VALUE if pd.isna(mean) else f"{mean:.1f} ({NO_VALUE if pd.isna(sd) else f'{sd:.1f}'})"

    def cells(row: Record) -> list[Cell]:
        label = "all labels" if row["label"] == "all" else row["label"]
        return [
            Cell(row["field"]),
            Cell(label),
            *(_result(moments(row, name), row) for name in ("length", "unique")),
        ]

    return Table(
        "Lengths of the training sentences, in tokens. Unique counts the tokens of a hypothesis that are "
        "not in its premise (Bowman et al., Table 2).",
        headings("Field", "Label", f"Length\n{_MEAN_AND_SD}", f"Unique\n{_MEAN_AND_SD}"),
        "llrr",
        _blocks(tidy, plan["datasets"], cells),
    )


def word_label_pmi(tidy: pd.DataFrame, plan: Record) -> Table:
    def cells(row: Record) -> list[Cell]:
        numbers = [f"{row['pmi']:.3f}", f"{row['count']}/{row['total']}"]
        return [Cell(row["word"]), Cell(row["label"]), *(_result(text, row) for text in numbers)]

    two_class = [name for name in tidy["dataset"].unique() if name not in plan["datasets"]]
    return Table(
        "The hypothesis words most associated with a label, by smoothed PMI. Counts gives a word's "
        "occurrences with that label, and in all (Bowman et al., Table 3).",
        headings("Word", "Label", "PMI", "Counts"),
        "llrr",
        _blocks(tidy.groupby("dataset").head(WORDS_SHOWN), [*plan["datasets"], *two_class], cells),
        ["In a two-class block, neutral counts as contradiction."] if two_class else [],
    )


LAYOUTS = {layout.__name__: layout for layout in (examples, text_statistics, word_label_pmi)}
