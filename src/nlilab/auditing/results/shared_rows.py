"""The rows that one data set has in common with another. In a revision of that other, they were left unchanged."""

from collections.abc import Iterable, Iterator
from itertools import permutations

import pandas as pd

from nlilab import caveats
from nlilab.auditing.comparing.compared_set import ComparedSet, can_be_revisions, compared_sets
from nlilab.auditing.result_parts import name_in, percentage, sections
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import NO_VALUE, Cell, Table, headings, result

_LISTED = ["id", "split", "premise", "hypothesis", "label"]
_NOTABLE = 1
"""The percentage of rows from which a finding points to them, while it is not known which set is the original."""
_MANY_COPIES = 10
"""Likewise for rows with another set's text and label. Writers happen on a few of those by themselves."""


def _counts(compared: ComparedSet, other: ComparedSet, found: pd.DataFrame) -> TidyRow:
    kind = compared.audit.kind
    return {
        "dataset": compared.name,
        "other": other.name,
        "examples": len(found),
        **found.sum(),
        "value": 100 * found["same_text"].mean(),
        "can_be_revision": can_be_revisions(found, kind),
        "other_is_original": other is compared.original,
        "original_is_known": bool(compared.original or other.original),
        "conflicts": int(compared.measures["conflicts"].values.sum()),
        "kind": kind,
        "caveats": caveats.join(compared.caveats, other.caveats),
    }


def compute(audits: Iterable[Audit], original: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The extra table has the rows of `dataset` whose text `other` has too."""
    counts = []
    listed = []
    for compared, other in permutations(compared_sets(audits, original), 2):
        found = compared.found_in(other)
        counts.append(_counts(compared, other, found))
        shared = compared.audit.labelled[_LISTED].assign(other=other.name, other_label=found["other_label"])
        listed.append(compared.audit.described(shared[found["same_text"]]))
    return pd.DataFrame(counts), pd.concat(listed)


def _some_rows(row: pd.Series, count: int) -> str:
    """The start of a sentence."""
    among = f"{row['examples']:,} rows"
    subject = (
        f"{count:,} of the {among} ({percentage(100 * count / row['examples'])})" if count else f"none of the {among}"
    )
    return f"In {title(row['dataset'])}, {subject} {'have' if count > 1 else 'has'}"


def _text_of_a_row(row: pd.Series) -> str:
    texts = texts_of(row.to_frame().T)
    parts = f"{texts.premise} and {texts.hypothesis}" if texts.premise else texts.hypothesis
    return f"the {parts} of a row of {title(row['other'])}"


def _of_them_have(count: int, total: int) -> str:
    """The start of a sentence."""
    if total == 1:
        return "It has" if count else "It does not have"
    part = {0: "None", total: "All"}.get(count, f"{count:,}")
    return f"{part} of them {'have' if count > 1 else 'has'}"


def _unchanged(row: pd.Series) -> Finding:
    text = f"{_some_rows(row, row['same_text'])} {_text_of_a_row(row)}, unchanged."
    if row["same_text"]:
        text = f"{text[:-1]} but for any case, spacing or punctuation."
        text += f" {_of_them_have(row['other_label'], row['same_text'])} another label than the original."
    traced = max(row["same_premise"], row["same_hypothesis"])
    if row["kind"] != "text" and traced < 0.95 * row["examples"]:
        text += f" The share may be higher, since only {traced:,} rows could be traced to {title(row['other'])}."
    advice = "Drop those rows, or have them revised again. Where only the label changed, one of the two is wrong."
    finding = Finding.from_rows(text, row, measure="rows that are unchanged from the original", column="same_text")
    return finding.as_check("unchanged", row["value"], advice)


def _not_a_revision(row: pd.Series) -> Finding:
    text = (
        f"Most rows of {title(row['dataset'])} have neither of their texts in {title(row['other'])}, so the check for "
        f"unchanged rows was not made. Of its {row['examples']:,} rows, {row['same_text']:,} have both there."
    )
    advice = "Give the originals of all its rows, if it is a revision."
    return Finding.from_rows(text, row, severity=Severity.WARNING, advice=advice)


def _relabelled(row: pd.Series) -> Finding:
    name, other = title(row["dataset"]), title(row["other"])
    text = (
        f"{_some_rows(row, row['other_label'])} {_text_of_a_row(row)}, under another label. If {name} is a revision of "
        f"{other}, they were left unchanged."
    )
    advice = f"If it is, name {other} as the original, and the audit checks for that."
    measure = "rows that another set has under another label"
    return Finding.from_rows(text, row, measure=measure, column="other_label", severity=Severity.WARNING, advice=advice)


def _copied(row: pd.Series) -> Finding:
    count = row["same_text"] - row["other_label"]
    text = f"{_some_rows(row, row['same_text'])} {_text_of_a_row(row)}."
    text += f" {_of_them_have(count, row['same_text'])} its label too."
    return Finding.from_rows(text, row, measure="rows whose text another set has too", column="same_text")


def _unchanged_twice(rows: pd.DataFrame) -> Finding:
    """Without the originals, an unchanged text shows only where it was handed back for two labels."""
    row = rows.iloc[0]
    text = (
        f"{_some_rows(row, row['conflicts'])} a text that it also has under another label. If {name_in(rows)} was made "
        "by revising rows to fit new labels, its writer probably left those unchanged. A text that was left unchanged "
        "for one label only can't be seen this way, so there may be many more."
    )
    advice = "To count them, compare the originals too, under the name original."
    measure = "rows whose text also has another label"
    return Finding.from_rows(text, row, measure=measure, column="conflicts", severity=Severity.WARNING, advice=advice)


def _is_notable(count: int, row: pd.Series) -> bool:
    return bool(100 * count / row["examples"] >= _NOTABLE)


def _without_an_original(rows: pd.DataFrame) -> Iterator[Finding]:
    alike = rows[rows["can_be_revision"] & (rows["kind"] != "text")]
    if len(alike) and _is_notable(rows["conflicts"].iloc[0], rows.iloc[0]):
        yield _unchanged_twice(rows)
    relabelled = rows.loc[rows["other_label"].idxmax()]
    # Two revisions of one set share some texts too, but mostly under the same label.
    if _is_notable(relabelled["other_label"], relabelled) and relabelled["other_label"] > relabelled["same_text"] / 2:
        yield _relabelled(relabelled)


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    for _, row in rows[rows["other_is_original"]].iterrows():
        yield _unchanged(row) if row["can_be_revision"] else _not_a_revision(row)
    if not rows["original_is_known"].any():
        yield from _without_an_original(rows)
    copies = (rows["same_text"] - rows["other_label"]).where(~rows["other_is_original"], 0)
    if 100 * copies.max() / rows["examples"].iloc[0] >= _MANY_COPIES:
        yield _copied(rows.loc[copies.idxmax()])


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        def counted(column: str) -> Cell:
            return result(f"{row[column]:,} ({100 * row[column] / row['examples']:.1f}%)", row)

        other = f"{title(row['other'])} (the originals)" if row["other_is_original"] else title(row["other"])
        premises = Cell(NO_VALUE) if row["kind"] == "text" else counted("same_premise")
        return [Cell(other), premises, counted("same_text"), counted("other_label")]

    return Table(
        "The labelled rows of each data set that another has too. Letter case, spacing and punctuation are ignored.",
        headings("Other set", "Same premise", "Same text", "Same text,\nanother label"),
        "lrrr",
        sections(tidy, plan, cells),
        long=len(tidy) > 30,
    )


ANALYSIS = Analysis(
    title="Rows that the data sets share",
    question="Which rows of a data set are in another too, as when a revision left them unchanged?",
    caption="A row that has the text of an original was not revised. If it has another label, one of the two is wrong.",
    group="artifacts",
    place=-4,
    needs=("compared_audits",),
    settings=("original",),
    compute=compute,
    extra=("rows",),
    findings=findings,
    searched=("other", "id", "split", "premise", "hypothesis", "label", "other_label"),
    text_columns=lambda _: ["other"],
    layout=layout,
)
