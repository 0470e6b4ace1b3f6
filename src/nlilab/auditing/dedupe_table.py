"""What `dedupe` removed and what it left: the table, with its findings.

It is not in `results/`, since each result there is a target of the workflow, which has no step that dedupes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from nlilab import caveats
from nlilab.auditing.exact_repeats import DUPLICATE, LEAKED
from nlilab.auditing.result_parts import name_in, percentage
from nlilab.data.split_names import VALIDATION, role_of
from nlilab.data.tables.audited_splits import UNSPLIT
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.records import Plan, SurveyRecord, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, result
from nlilab.wording import counted, listed

NAME = "deduplication"
REMOVED = {
    DUPLICATE: "An earlier row of its split has the same text and label",
    LEAKED: "A later split has the same text, and not another label",
}
AMONG_DUPLICATES = {
    "respelled": "It differs from the row that stays in letter case or spacing",
    "other file": "The row that stays is in another file",
    "possible vote": "It has another annotator or other votes than the row that stays, or its text has two labels",
    "other cell": "It differs from the row that stays in the column",
}
LEFT = {
    "held-out duplicate": "It repeats a row of its split, which is held out",
    "held-out leak": "A later split has it too, but it is held out",
    "unlabelled leak": "A later split has its text, but it has no label",
    "minimal pair": "It repeats a row of its split, but completes a minimal pair of its own id or group",
    "distinct": "It repeats a row of its split, but differs in a column that is part of the example",
    "kept repeat": "It repeats a row of its split, and repeats were to be kept",
    "conflict": "Another row has the same text and another label",
    "swapped": "An earlier row has the same label, and the two texts the other way round",
}
_SECTIONS = {"Removed": REMOVED, "Among the removed duplicates": AMONG_DUPLICATES, "Left": LEFT}
_COLUMNS = ["measure", "split", "label", "column", "count", "examples"]
_NOTABLE_SHIFT = 2
"""Points, in a label's share of its split."""


@dataclass(frozen=True)
class Deduplication:
    record: SurveyRecord
    rows: pd.DataFrame
    """The whole set's."""
    is_cleaned: pd.Series
    """Which are of a split that can lose rows."""
    measured: Mapping[str, pd.Index]
    """The rows of each measure."""
    differing: Mapping[str, pd.Index]
    """By column, the removed duplicates that differ there from the row that stays."""


def _counts(done: Deduplication) -> Iterator[TidyRow]:
    """A measure of removal has a row for each split that can lose any, and another only where it counts some."""
    splits = done.rows["split"]
    sizes = splits[done.rows["label"] != ""].value_counts()
    sizes_with_unlabelled = splits.value_counts()
    cleaned = splits[done.is_cleaned].unique()
    parts = [(measure, "", found) for measure, found in done.measured.items()]
    parts += [("other cell", column, found) for column, found in done.differing.items()]
    for measure, column, found in parts:
        counts = splits[found].value_counts()
        among = sizes_with_unlabelled if measure in ("held-out leak", "unlabelled leak") else sizes
        for split in splits.unique():
            if split in counts or (measure in REMOVED and split in cleaned):
                numbers = {"count": counts.get(split, 0), "examples": among.get(split, 0)}
                yield {"measure": measure, "split": split, "label": "", "column": column, **numbers}


def _by_label(done: Deduplication) -> pd.DataFrame:
    rows = done.rows[done.is_cleaned & (done.rows["label"] != "")]
    is_removed = rows.index.to_series().isin(done.measured[DUPLICATE].union(done.measured[LEAKED]))
    counts = is_removed.groupby([rows["split"], rows["label"]], sort=False).agg(count="sum", examples="size")
    return counts.reset_index().assign(measure="removed", column="")


def compute(done: Deduplication) -> pd.DataFrame:
    table = pd.concat([pd.DataFrame(_counts(done)), _by_label(done)])[_COLUMNS]
    table.insert(0, "dataset", done.record["dataset"])
    return table.assign(caveats=caveats.join(done.record["data"]["caveats"]))


def _of(rows: pd.DataFrame, *measures: str) -> pd.DataFrame:
    return rows[rows["measure"].isin(measures)]


def _counting(text: str, rows: pd.DataFrame, measure: str, advice: str = "") -> Finding:
    """With advice it is a warning. The report's opening shows only the text, so that has the advice too."""
    return Finding.from_rows(
        f"{text} {advice}".rstrip(),
        rows,
        measure=measure,
        column="count",
        statistic="sum",
        severity=Severity.WARNING if advice else Severity.NOTE,
        advice=advice,
    )


def _rows_of_splits(rows: pd.DataFrame) -> str:
    """As in "3 rows of validation and 1 row of test"."""
    counts = rows.groupby("split", sort=False)["count"].sum()
    return listed(f"{counted(count, 'row')} of {split}" for split, count in counts.items())


def _removed(tidy: pd.DataFrame, split: str) -> Finding:
    rows = tidy[tidy["split"] == split]
    removed = _of(rows, *REMOVED)
    counts = removed.set_index("measure")["count"]
    total = counts.sum()
    size = removed["examples"].iloc[0]
    where = name_in(rows) if split == UNSPLIT else f"{split} in {name_in(rows)}"
    if not total:
        return _counting(f"None of the {size:,} labelled rows of {where} is removed.", removed, "removed rows")
    reasons = []
    if counts[DUPLICATE]:
        reasons.append(f"{counted(counts[DUPLICATE], 'repeats', 'repeat')} an earlier row's text and label")
    if counts[LEAKED]:
        reasons.append(f"{counted(counts[LEAKED], 'is', 'are')} in a later split")
    text = (
        f"Of the {size:,} labelled rows of {where}, {counted(total, 'is', 'are')} removed "
        f"({percentage(100 * total / size)}), which leaves {size - total:,}: {', and '.join(reasons)}."
    )
    respelled = _of(rows, "respelled")["count"].sum()
    if respelled:
        text += f" Of the repeats, {counted(respelled, 'differs', 'differ')} in letter case or spacing."
    if of_other_files := _of(rows, "other file")["count"].sum():
        text += f" For {counted(of_other_files, 'repeat')}, the row that stays is in another file."
    return _counting(text, removed, "removed rows")


def _shifted_label(by_label: pd.DataFrame, *, lost_repeats: bool) -> Iterator[Finding]:
    """Of one split: a label that is gone, or else the one whose share falls most."""
    staying = by_label["examples"] - by_label["count"]
    before = 100 * by_label["examples"] / by_label["examples"].sum()
    after = 100 * staying / staying.sum()
    row = staying.idxmin() if staying.eq(0).any() else (before - after).idxmax()
    if staying[row] and before[row] - after[row] < _NOTABLE_SHIFT:
        return
    split, label, count, size = by_label.loc[row, ["split", "label", "count", "examples"]]
    where = "" if split == UNSPLIT else f" in {split}"
    text = (
        f"The label {label} loses {count:,} of its {counted(size, 'row')}{where}, and its share falls from "
        f"{percentage(before[row])} to {percentage(after[row])}."
    )
    advice = "If rows were repeated on purpose to balance the labels, add --repeats keep."
    is_from_repeats = lost_repeats and bool(staying[row])  # the first of some repeats stays
    yield _counting(text, by_label.loc[[row]], "removed rows of the label", advice if is_from_repeats else "")


def _other_cells(tidy: pd.DataFrame) -> Iterator[Finding]:
    rows = _of(tidy, "other cell")
    if rows.empty:
        return
    counts = rows.groupby("column", sort=False)["count"].sum().sort_values(ascending=False, kind="stable")
    column = counts.index[0]
    text = f"In the column {column!r}, {counted(counts[column], 'removed repeat differs', 'removed repeats differ')}"
    text += " from the row that stays."
    if len(counts) > 1:
        text += f" The table has {counted(len(counts) - 1, 'more such column')}."
    advice = "If such a column is part of the example, name it with --distinct-by."
    yield _counting(text, rows[rows["column"] == column], "removed repeats that differ in the column", advice)


def _votes(tidy: pd.DataFrame) -> Iterator[Finding]:
    rows = _of(tidy, "possible vote")
    if len(rows):
        text = (
            f"Of the removed repeats, {counted(rows['count'].sum(), 'has', 'have')} another annotator or other votes "
            "than the row that stays, or a text that also has another label. One row of each label stays, so the copy "
            "does not show which label had more."
        )
        yield _counting(text, rows, "removed repeats that may be votes", "If they are votes, add --repeats keep.")


def _conflicts(tidy: pd.DataFrame) -> Iterator[Finding]:
    rows = _of(tidy, "conflict")
    if len(rows):
        text = f"In the copies, {rows['count'].sum():,} rows have the same text as a row with another label."
        advice = "nlilab never picks a label, so decide on one for each text: left.tsv lists them."
        yield _counting(text, rows, "rows whose text also has another label", advice)


def _held_out(tidy: pd.DataFrame) -> Iterator[Finding]:
    parts = []
    for measure, fault in [
        ("held-out duplicate", "an earlier row of the same split"),
        ("held-out leak", "a later split"),
    ]:
        if len(rows := _of(tidy, measure)):
            parts.append(f"{fault} has the text of {_rows_of_splits(rows)}")
    if not parts:
        return
    rows = _of(tidy, "held-out duplicate", "held-out leak")
    text = f"Held-out rows stay, so that scores stay comparable. That leaves {counted(rows['count'].sum(), 'repeat')}: "
    text += f"{', and '.join(parts)}."
    of_validation = rows["split"].map(role_of).eq(VALIDATION) & ~rows["split"].isin(_of(tidy, *REMOVED)["split"])
    advice = "To remove those of a validation split, add --clean-validation." if of_validation.any() else ""
    yield _counting(text, rows, "repeats that are left in held-out splits", advice)


def _spared(tidy: pd.DataFrame) -> Iterator[Finding]:
    """The other repeats that stay."""
    wordings = {
        "minimal pair": "Repeats that stay, since each completes a minimal pair of its own id or group",
        "distinct": "Repeats that stay, since they differ in a column that is part of the example",
        "kept repeat": "Repeats that stay, as you asked",
        "unlabelled leak": "Rows with a later split's text that stay, since they have no label to train on",
        "swapped": "Rows that stay as examples of their own, and are an earlier row with its two texts swapped",
    }
    for measure, wording in wordings.items():
        if len(rows := _of(tidy, measure)):
            yield _counting(f"{wording}: {rows['count'].sum():,}.", rows, "rows that stay")


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    for split in _of(tidy, *REMOVED)["split"].unique():
        yield _removed(tidy, split)
    yield from _other_cells(tidy)
    yield from _votes(tidy)
    repeats = _of(tidy, DUPLICATE).set_index("split")["count"]
    for split, by_label in _of(tidy, "removed").groupby("split", sort=False):
        yield from _shifted_label(by_label, lost_repeats=bool(repeats[split]))
    yield from _conflicts(tidy)
    yield from _held_out(tidy)
    text = "Near-duplicates stay, since a small edit can be intended. An audit of the copies counts and lists them."
    yield Finding.from_rows(text, _of(tidy, *REMOVED))
    yield from _spared(tidy)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow, name: str, meaning: str) -> list[Cell]:
        numbers = (result(f"{row[column]:,}", row) for column in ("count", "examples"))
        return [*headings(name, meaning, row["split"]), *numbers]

    sections = []
    for heading, meanings in _SECTIONS.items():
        rows = []
        for row in _of(tidy, *meanings).to_dict("records"):
            meaning = f"{meanings[row['measure']]} {row['column']}".rstrip()
            rows.append(cells(row, row["measure"].capitalize(), meaning))
        if rows:
            sections.append(Section(Cell(heading), rows))
    by_label = [cells(row, row["label"], "") for row in _of(tidy, "removed").to_dict("records")]
    sections.append(Section(Cell("Removed, by label"), by_label))
    return Table(
        "The rows that were removed, and the repeats that were left. Letter case and spacing are ignored.",
        headings("", "Meaning", "Split", "Rows", "Of"),
        "lplrr",
        sections,
        long=len(tidy) > 30,
    )


ANALYSIS = Analysis(
    title="Removed and left",
    question="Which repeats were removed, and which were left?",
    caption="Beside this report, removed.tsv has each removed row with the one that it repeats, and left.tsv has the "
    "repeats that stay. Both can hold rows of a test split.",
    group="artifacts",
    needs=(),
    compute=compute,
    findings=findings,
    compares=True,
    text_columns=lambda _: ["column"],
    layout=layout,
)
