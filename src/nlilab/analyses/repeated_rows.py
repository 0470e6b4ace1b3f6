"""Duplicates, the same text under different labels, and leakage between splits."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.declaration import Analysis, Check
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.audit_tables import name_in, percentage, sections
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import Cell, Table, headings, result

MEASURES = {
    "duplicate": "An earlier row of its split has the same text and label",
    "near-duplicate": "An earlier row of its split has nearly the same text, and the same label",
    "conflict": "Another row has the same text and another label",
    "contrast": "An earlier row of its split has nearly the same text and another label, which can be intended",
    "leaked": "An earlier split has the same text, or nearly",
    "shared premise": "An earlier split has its premise, with other hypotheses",
}
_BETWEEN_SPLITS = ("leaked", "shared premise")
_SHOWN = ["id", "split", "premise", "hypothesis", "label"]


def _others(audit: Audit) -> Iterator[tuple[str, pd.Series]]:
    """For each measure and row, the place of the other row that makes it so, or -1. Only leakage needs no label."""
    every, rows = audit.rows, audit.labelled
    same, near = rows["same_as"], rows["near_to"].where(rows["near_to"].isin(rows.index), -1)
    text = same.where(same >= 0, rows.index.to_series())

    def differs(column: str, other: pd.Series) -> pd.Series:
        return (other >= 0) & (every[column].to_numpy()[other] != every[column][other.index])

    def first(*keys: pd.Series) -> pd.Series:
        return rows.index.to_series().groupby(list(keys)).transform("first")

    twin = first(text, rows["split"], rows["label"])
    yield "duplicate", twin.where(twin != rows.index, -1)
    yield "near-duplicate", near.where((twin == rows.index) & ~differs("split", near) & ~differs("label", near), -1)
    opener = first(text)
    rival = rows.index.to_series().where(differs("label", opener)).groupby(text).transform("first").fillna(-1)
    yield "conflict", opener.where(differs("label", opener), rival).astype(int)
    yield "contrast", near.where(~differs("split", near) & differs("label", near), -1)
    if every["split"].nunique() > 1:
        same, near, premise = every["same_as"], every["near_to"], every["premise_of"]
        leaked = same.where(differs("split", same), near.where(differs("split", near), -1))
        yield "leaked", leaked
        if audit.kind != "text":
            yield "shared premise", premise.where(differs("split", premise) & (leaked < 0), -1)


def _tables(audit: Audit) -> tuple[pd.DataFrame, pd.DataFrame]:
    counts, listed, rows, labelled = [], [], audit.rows, len(audit.labelled)
    later = int((rows["split"] != rows["split"].iloc[0]).sum())
    for measure, others in _others(audit):
        others, among = others[others >= 0], later if measure in _BETWEEN_SPLITS else labelled
        counts.append({"measure": measure, "count": len(others), "examples": among, "value": 100 * len(others) / among})
        theirs = audit.rows.loc[others, _SHOWN].add_prefix("other_").set_axis(others.index)
        listed.append(rows.loc[others.index, _SHOWN].join(theirs).assign(measure=measure))
    return audit.described(pd.DataFrame(counts)), audit.described(pd.concat(listed))


def compute(audits: Iterable[Audit]) -> tuple[pd.DataFrame, ...]:
    return tuple(map(pd.concat, zip(*map(_tables, audits), strict=True)))


def checks(rows: pd.DataFrame) -> Iterator[Check]:
    name, by, premise = name_in(rows), rows.set_index("measure"), texts_of(rows).premise

    def said(*measures: str) -> tuple[float, str]:
        count, value = by.loc[list(measures), ["count", "value"]].sum()
        among = f"{by['examples'][measures[0]]:,} rows{' outside the first split' * (measures[0] in _BETWEEN_SPLITS)}"
        some = f"{count:,.0f} of the {among} ({percentage(value)})" if count else f"none of the {among}"
        return value, f"In {name}, {some} {'have' if count > 1 else 'has'}"

    value, start = said("duplicate", "near-duplicate")
    exact = f". For {by['count']['duplicate']:,} of them the text is the same" * bool(value)
    advice = "Keep one of each, so that no example counts twice"
    advice += ", but first read the near ones: a small edit can be intended." if by["count"]["near-duplicate"] else "."
    yield Check("duplicates", value, f"{start} an earlier row's label and its text, or nearly{exact}.", advice)
    value, start = said("conflict")
    advice = "Decide on one label for each text, or keep the labels as votes."
    yield Check("conflicts", value, f"{start} the same text as a row with another label.", advice)
    if "leaked" in by.index:
        value, start = said("leaked")
        advice = "Remove them from one of the splits, since a model can score on them from memory."
        yield Check("leakage", value, f"{start} the same text as a row of an earlier split, or nearly.", advice)
    if "shared premise" in by.index:
        value, start = said("shared premise")
        advice = f"Split by {premise}, if the scores should hold for new ones."
        yield Check("shared_premises", value, f"{start} a {premise} that an earlier split has too.", advice)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        numbers = (f"{row['count']:,}", f"{row['examples']:,}", f"{row['value']:.1f}")
        return [
            *headings(row["measure"].capitalize(), MEASURES[row["measure"]]),
            *(result(one, row) for one in numbers),
        ]

    return Table(
        "Rows that repeat another. Letter case and spacing are ignored.",
        headings("", "Meaning", "Rows", "Of", "%"),
        "lprrr",
        sections(tidy, plan, cells),
        ["Two texts are nearly the same if they share 80% of their words and two-word phrases."],
        long=len(tidy) > 30,
    )


ANALYSIS = Analysis(
    title="Repeats and leakage",
    question="Which rows repeat another, contradict another, or leak between splits?",
    caption="Repeats weigh some examples twice. Across splits, they let a model score from memory.",
    group="artifacts",
    place=-2,
    needs=("audits",),
    compute=compute,
    extra=("rows",),
    checks=checks,
    searched=(
        "measure",
        "id",
        "split",
        "premise",
        "hypothesis",
        "label",
        "other_id",
        "other_split",
        "other_hypothesis",
        "other_label",
    ),
    text_columns=lambda _: [f"other_{column}" for column in _SHOWN],
    layout=layout,
)
