"""Duplicates, the same text under different labels, and leakage between splits."""

from collections.abc import Iterable, Iterator
from itertools import chain

import pandas as pd

from nlilab.auditing.groups import first_of_text
from nlilab.auditing.leakage import in_earlier_split, leaked_from, near_without_label
from nlilab.declaration import Analysis, Check
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.audit_tables import name_in, percentage, sections
from nlilab.reporting.names import counted, texts_of
from nlilab.reporting.table import Cell, Table, headings, result

COLUMNS = [
    *["measure", "count", "examples", "value"],
    *["same_text", "unlabelled", "worst_split", "worst_count", "worst_examples"],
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
    places, labels = labelled.index.to_series(), labelled["label"]
    texts = first_of_text(labelled)

    original = places.groupby([texts, labelled["split"], labels]).transform("first")
    yield "duplicate", original.where(original != places, -1)
    yield "near-duplicate", labelled["near_in_split"].where(original == places, -1)

    opener = places.groupby(texts).transform("first")
    opposes = labels != labels.groupby(texts).transform("first")
    first_opponent = places.where(opposes).groupby(texts).transform("first").fillna(-1)
    yield "conflict", opener.where(opposes, first_opponent).astype(int)

    is_new = (rows["same_as"] < 0) & (rows["near_in_label"] < 0) & ~near_without_label(rows)
    yield "contrast", rows["near_to"].where(is_new & (in_earlier_split(rows, rows["near_to"]) < 0), -1)


def _between_splits(audit: Audit) -> Iterator[tuple[str, pd.Series]]:
    """Likewise, for the rows without a label too."""
    if (rows := audit.rows)["split"].nunique() < 2:
        return
    leaked = leaked_from(rows)
    yield "leaked", leaked
    same, near = in_earlier_split(rows, rows["same_as"]), in_earlier_split(rows, rows["near_to"])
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


def _tables(audit: Audit) -> tuple[pd.DataFrame, pd.DataFrame]:
    counts, listed, rows = [], [], audit.rows
    later = int((rows["split"] != rows["split"].iloc[0]).sum())
    texts = first_of_text(rows).to_numpy()
    unlabelled = (rows["label"] == "").to_numpy()
    for measure, others in chain(_within_splits(rows), _between_splits(audit)):
        found, is_between = others[others >= 0], measure in _BETWEEN_SPLITS
        among = later if is_between else len(audit.labelled)
        count = {"measure": measure, "count": len(found), "examples": among, "value": 100 * len(found) / among}
        if is_between:
            count["same_text"] = (texts[found] == texts[found.index]).sum()
            count["unlabelled"] = (unlabelled[found] | unlabelled[found.index]).sum()
            count |= _worst_split(others >= 0, rows["split"])
        counts.append(count)
        theirs = rows.loc[found, _SHOWN].add_prefix("other_").set_axis(found.index)
        listed.append(rows.loc[found.index, _SHOWN].join(theirs).assign(measure=measure))
    return audit.described(pd.DataFrame(counts, columns=COLUMNS)), audit.described(pd.concat(listed))


def compute(audits: Iterable[Audit]) -> tuple[pd.DataFrame, ...]:
    return tuple(map(pd.concat, zip(*map(_tables, audits), strict=True)))


def _opening(rows: pd.DataFrame, *measures: str) -> tuple[float, str]:
    """The percentage that has any of these measures, and the start of a sentence about those rows."""
    counts = rows[rows["measure"].isin(measures)]
    count, value = counts[["count", "value"]].sum()
    among = f"{counts['examples'].iloc[0]:,} rows"
    if measures[0] in _BETWEEN_SPLITS:
        among += " outside the first split"
    subject = f"{count:,.0f} of the {among} ({percentage(value)})" if count else f"none of the {among}"
    return value, f"In {name_in(rows)}, {subject} {'have' if count > 1 else 'has'}"


def _in_worst_split(row: pd.Series) -> str:
    if pd.isna(row.get("worst_count")):
        return ""
    count, among = row["worst_count"], row["worst_examples"]
    return f" In {row['worst_split']} it is {count:,.0f} of {among:,.0f} ({percentage(100 * count / among)})."


def _duplicates(rows: pd.DataFrame) -> Check:
    counts = rows.set_index("measure")["count"]
    value, opening = _opening(rows, "duplicate", "near-duplicate")
    text = f"{opening} the label and the text, or nearly, of an earlier row of the same split."
    advice = "Keep one of each, so that no example counts twice"
    if value:
        text += f" For {counts['duplicate']:,} of them the text is the same."
    if counts["near-duplicate"]:
        advice += ", but first read the near ones: a small edit can be intended"
    return Check("duplicates", value, text, advice + ".")


def _leakage(rows: pd.DataFrame) -> Check:
    by_measure = rows.set_index("measure")
    leaked, pairs = by_measure.loc["leaked"], by_measure["count"].get("minimal pair", 0)
    value, opening = _opening(rows, "leaked")
    text = f"{opening} the label and the text, or nearly, of a row of an earlier split."
    if leaked.get("unlabelled"):
        text = f"{opening} the text, or nearly, of a row of an earlier split, and its label where both have one."
    text += _in_worst_split(leaked)
    advice = "Remove each leaked row from one of its splits, since a model can score on it from memory."
    if (same := leaked.get("same_text", leaked["count"])) < leaked["count"]:
        text += f" For {same:,.0f} of the {leaked['count']:,} the text is the same."
        advice += " First read the near ones: a small edit can be intended."
    if pairs:
        text += f" {counted(pairs, 'row has', 'rows have')} such a text but not its label: a minimal pair is no leak."
        if copied := by_measure.loc["minimal pair"].get("same_text"):
            text += f" For {copied:,.0f} of those the text is the very same, and they count under conflicts."
    return Check("leakage", value, text, advice)


def checks(rows: pd.DataFrame) -> Iterator[Check]:
    by_measure, premise = rows.set_index("measure"), texts_of(rows).premise
    yield _duplicates(rows)
    value, opening = _opening(rows, "conflict")
    advice = "Decide on one label for each text, or keep the labels as votes."
    yield Check("conflicts", value, f"{opening} the same text as a row with another label.", advice)
    if "leaked" in by_measure.index:
        yield _leakage(rows)
    if "shared premise" in by_measure.index:
        value, opening = _opening(rows, "shared premise")
        text = (
            f"{opening} a {premise} that an earlier split has too.{_in_worst_split(by_measure.loc['shared premise'])}"
        )
        yield Check("shared_premises", value, text, f"Split by {premise}, if the scores should hold for new ones.")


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
    text_columns=lambda _: ["worst_split", *(f"other_{column}" for column in _SHOWN)],
    layout=layout,
)
