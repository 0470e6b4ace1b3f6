"""Duplicates, the same text under different labels, and leakage between splits."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd

from nlilab.auditing import exact_repeats
from nlilab.auditing.groups import first_of_text
from nlilab.auditing.leakage import in_earlier_split, leaked_from, near_with_its_label, near_without_label
from nlilab.auditing.result_parts import name_in, percentage, sections, stacked
from nlilab.data.label_agreement import HIDDEN, comparable_labels
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import Cell, Table, headings, result
from nlilab.wording import counted

COLUMNS = [
    "measure",
    "count",
    "examples",
    "value",
    "same_text",
    "unlabelled",
    "worst_split",
    "worst_count",
    "worst_examples",
    "removable",
    "held_out",
    "paired",
]
MEASURES = {
    "duplicate": "An earlier row of its split has the same text and label",
    "near-duplicate": "An earlier row of its split has nearly the same text, and the same label",
    "conflict": "Another row has the same text and another label",
    "contrast": "Earlier rows of its split have nearly the same text, but only other labels, as in a minimal pair",
    "leaked": "An earlier split has the same text, or nearly, and not another label",
    "minimal pair": "An earlier split has the same text, or nearly, but not under this label. That is no leak",
    "shared premise": "An earlier split has its premise",
}
_BETWEEN_SPLITS = ("leaked", "minimal pair", "shared premise")
_SHOWN = ["id", "split", "premise", "hypothesis", "label"]


def _within_splits(rows: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """For each measure and labelled row, the place of the other row that makes it so, or -1."""
    labelled = rows[rows["label"] != ""]
    places = labelled.index.to_series()
    labels = labelled["label"]
    texts = first_of_text(labelled)

    original = places.groupby([texts, labelled["split"], labels]).transform("first")
    yield "duplicate", original.where(original != places, -1)
    yield "near-duplicate", labelled["near_in_split"].where(original == places, -1)

    yield "conflict", exact_repeats.conflicts(labelled, texts.to_numpy())

    is_new = (rows["same_as"] < 0) & (near_with_its_label(rows) < 0) & ~near_without_label(rows)
    yield "contrast", rows["near_to"].where(is_new & (in_earlier_split(rows, rows["near_to"]) < 0), -1)


def _between_splits(audit: Audit) -> Iterator[tuple[str, pd.Series]]:
    """Likewise, for the rows without a label too."""
    rows = audit.rows
    if rows["split"].nunique() < 2:
        return
    leaked = leaked_from(rows)
    yield "leaked", leaked
    same = in_earlier_split(rows, rows["same_as"])
    near = in_earlier_split(rows, rows["near_to"])
    yield "minimal pair", same.where(same >= 0, near).where(leaked < 0, -1)
    if audit.kind != "text":
        yield "shared premise", in_earlier_split(rows, rows["premise_of"])


def _worst_split(found: pd.Series, splits: pd.Series) -> TidyRow:
    """Of several later splits, the one with the largest share. A small test set would be lost among the others."""
    counts = found.groupby(splits, sort=False).agg(["sum", "size", "mean"])[1:]
    if len(counts) < 2 or not found.any():
        return {}
    worst = counts["mean"].idxmax()
    return {"worst_split": worst, "worst_count": counts["sum"][worst], "worst_examples": counts["size"][worst]}


def _what_dedupe_would_do(audit: Audit, texts: np.ndarray) -> dict[str, TidyRow]:
    """By measure: the training rows that it would remove, and the rows with the very same text that are held out."""
    rows = audit.rows
    is_for_training = exact_repeats.can_lose_rows(rows["split"])
    if not is_for_training.any():
        return {}
    removal = exact_repeats.choose(rows, texts, is_for_training)
    leaked = rows.loc[removal.leaked.index].assign(text=texts[removal.leaked.index])
    duplicates = len(removal.duplicates) + leaked.duplicated(["text", "label"]).sum()
    votes = exact_repeats.possible_votes(rows, texts, removal.duplicates)
    # An audit does not see whether rows with one original have different edits.
    columns = [file["taken"]["columns"] for file in audit.record["data"]["files"].values() if "taken" in file]
    if len(exact_repeats.splits_of_votes(rows, texts, votes)) or any("edited_premise" in taken for taken in columns):
        duplicates = 0
    would_empty = len(leaked) == (is_for_training & (rows["label"] != "")).sum()
    return {
        "duplicate": {
            "removable": 0 if would_empty else duplicates,
            "held_out": len(removal.left["held-out duplicate"]),
            "paired": len(removal.left["minimal pair"]),
        },
        "leaked": {"removable": 0 if would_empty else len(leaked), "held_out": len(removal.left["held-out leak"])},
    }


def _side_by_side(rows: pd.DataFrame, others: pd.Series) -> pd.DataFrame:
    """Each row that `others` has in its index, beside the row that it has as its value."""
    other_rows = rows.loc[others, _SHOWN].add_prefix("other_").set_axis(others.index)
    return rows.loc[others.index, _SHOWN].join(other_rows)


def _tables(audit: Audit) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = audit.rows
    in_later_splits = int((rows["split"] != rows["split"].iloc[0]).sum())
    texts = first_of_text(rows).to_numpy()
    is_unlabelled = (comparable_labels(rows) == HIDDEN).to_numpy()
    by_dedupe = _what_dedupe_would_do(audit, texts)
    counts = []
    listed = []
    for measure, others in chain(_within_splits(rows), _between_splits(audit)):
        found = others[others >= 0]
        among = in_later_splits if measure in _BETWEEN_SPLITS else len(audit.labelled)
        count = {"measure": measure, "count": len(found), "examples": among, "value": 100 * len(found) / among}
        if measure in _BETWEEN_SPLITS:
            count["same_text"] = (texts[found] == texts[found.index]).sum()
            count["unlabelled"] = (is_unlabelled[found] | is_unlabelled[found.index]).sum()
            count |= _worst_split(others >= 0, rows["split"])
        counts.append(count | by_dedupe.get(measure, {}))
        listed.append(_side_by_side(rows, found).assign(measure=measure))
    return audit.described(pd.DataFrame(counts, columns=COLUMNS)), audit.described(pd.concat(listed))


def compute(audits: Iterable[Audit]) -> tuple[pd.DataFrame, pd.DataFrame]:
    return stacked(map(_tables, audits))


def _of(rows: pd.DataFrame, *measures: str) -> pd.DataFrame:
    return rows[rows["measure"].isin(measures)]


def _opening(counts: pd.DataFrame) -> str:
    """The start of a sentence about the rows that have any of these measures."""
    count, share = counts[["count", "value"]].sum()
    among = f"{counts['examples'].iloc[0]:,} rows"
    if counts["measure"].iloc[0] in _BETWEEN_SPLITS:
        among += " outside the first split"
    subject = f"{count:,.0f} of the {among} ({percentage(share)})" if count else f"none of the {among}"
    return f"In {name_in(counts)}, {subject} {'have' if count > 1 else 'has'}"


def _check(name: str, counts: pd.DataFrame, text: str, measure: str, advice: str) -> Finding:
    finding = Finding.from_rows(text, counts, measure=measure, column="count", statistic="sum")
    return finding.as_check(name, counts["value"].sum(), advice)


def _in_worst_split(row: pd.Series) -> str:
    if pd.isna(row.get("worst_count")):
        return ""
    count, among = row[["worst_count", "worst_examples"]]
    return f" In {row['worst_split']} it is {count:,.0f} of {among:,.0f} ({percentage(100 * count / among)})."


def _number_in(row: pd.Series, column: str) -> int:
    """A table from an earlier version lacks some columns."""
    return 0 if pd.isna(row.get(column)) else int(row[column])


def _duplicates(rows: pd.DataFrame) -> Finding:
    counts = _of(rows, "duplicate", "near-duplicate")
    by_measure = counts.set_index("measure")["count"]
    text = f"{_opening(counts)} the label and the text, or nearly, of an earlier row of the same split."
    if by_measure.any():
        text += f" For {by_measure['duplicate']:,} of them the text is the same."
    advice = "Keep one of each, so that no example counts twice"
    if by_measure["near-duplicate"]:
        advice += ", but first read the near ones: a small edit can be intended"
    advice += "."
    exact = _of(rows, "duplicate").iloc[0]
    if removable := _number_in(exact, "removable"):
        advice += f" nlilab dedupe removes {counted(removable, 'exact repeat')} from the training rows."
    if paired := _number_in(exact, "paired"):
        advice += f" Leave the {counted(paired, 'repeat that completes', 'repeats that complete')} a minimal pair."
    if held_out := _number_in(exact, "held_out"):
        advice += (
            f" Held-out splits have {counted(held_out, 'exact repeat')}, and scores from before and after a change "
            "to those splits can't be compared."
        )
    return _check("duplicates", counts, text, "rows that repeat an earlier row of their split", advice)


def _conflicts(rows: pd.DataFrame) -> Finding:
    counts = _of(rows, "conflict")
    text = f"{_opening(counts)} the same text as a row with another label."
    advice = "Decide on one label for each text, or keep the labels as votes."
    return _check("conflicts", counts, text, "rows whose text also has another label", advice)


def _on_minimal_pairs(rows: pd.DataFrame) -> str:
    counts = _of(rows, "minimal pair")
    if not counts["count"].any():
        return ""
    pairs = counts.iloc[0]
    text = (
        f" {counted(pairs['count'], 'row has', 'rows have')} such a text but not its label: a minimal pair is no leak."
    )
    if pairs.get("same_text"):
        text += f" For {pairs['same_text']:,.0f} of those the text is the very same, and they count under conflicts."
    return text


def _leakage(rows: pd.DataFrame) -> Finding:
    counts = _of(rows, "leaked")
    leaked = counts.iloc[0]
    if leaked.get("unlabelled"):
        text = f"{_opening(counts)} the text, or nearly, of a row of an earlier split, "
        text += "and its label where the labels can be compared."
    else:
        text = f"{_opening(counts)} the label and the text, or nearly, of a row of an earlier split."
    text += _in_worst_split(leaked)
    advice = "Remove each leaked row from one of its splits, since a model can score on it from memory."
    same_text = leaked.get("same_text", leaked["count"])
    if same_text < leaked["count"]:
        text += f" For {same_text:,.0f} of the {leaked['count']:,} the text is the same."
        advice += " First read the near ones: a small edit can be intended."
    if removable := _number_in(leaked, "removable"):
        advice += f" nlilab dedupe removes the {counted(removable, 'training row')} with the very same text."
    if held_out := _number_in(leaked, "held_out"):
        advice += f" A later split also has the very text of {counted(held_out, 'held-out row')}."
    text += _on_minimal_pairs(rows)
    return _check("leakage", counts, text, "rows that an earlier split has too", advice)


def _shared_premises(rows: pd.DataFrame) -> Finding:
    counts = _of(rows, "shared premise")
    premise = texts_of(rows).premise
    text = f"{_opening(counts)} a {premise} that an earlier split has too.{_in_worst_split(counts.iloc[0])}"
    advice = f"Split by {premise}, if the scores should hold for new ones."
    return _check("shared_premises", counts, text, f"rows whose {premise} an earlier split has too", advice)


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    measures = set(rows["measure"])
    yield _duplicates(rows)
    yield _conflicts(rows)
    if "leaked" in measures:
        yield _leakage(rows)
    if "shared premise" in measures:
        yield _shared_premises(rows)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        names = headings(row["measure"].capitalize(), MEASURES[row["measure"]])
        numbers = (f"{row['count']:,}", f"{row['examples']:,}", f"{row['value']:.1f}")
        return [*names, *(result(text, row) for text in numbers)]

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
    findings=findings,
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
    text_columns=lambda _: ["worst_split", *(f"other_{column}" for column in _SHOWN)],
    layout=layout,
)
