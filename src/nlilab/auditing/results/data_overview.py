"""A data set's size, labels and lengths, split by split."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing.result_parts import name_in, sections
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import NO_VALUE, Cell, Table, headings, result
from nlilab.wording import listed


def _rows(rows: pd.DataFrame) -> Iterator[TidyRow]:
    for split, split_rows in rows.groupby("split", sort=False):
        for label, label_rows in [("", split_rows), *split_rows.groupby("label")]:
            yield {
                "split": split,
                "label": label,
                "examples": len(label_rows),
                "share": 100 * len(label_rows) / len(split_rows),
                **label_rows[["premise_length", "hypothesis_length"]].mean(),
            }


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    """The row of a whole split has an empty label."""
    return pd.concat(audit.described(pd.DataFrame(_rows(audit.labelled))) for audit in audits)


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    splits = rows[rows["label"] == ""]
    by_label = rows[rows["label"] != ""]
    counts = by_label.groupby("label")["examples"].sum()
    total = counts.sum()
    text = f"In {name_in(rows)} there are {total:,} labelled rows"
    if len(splits) > 1:
        text += ": " + listed(f"{row.examples:,} in {row.split}" for row in splits.itertuples())
    text += (
        f". The commonest of its {len(counts)} labels has {counts.max() / total:.1%} of them, "
        f"and the rarest {counts.min() / total:.1%}."
    )
    yield Finding.from_rows(text, by_label, measure="labelled rows", column="examples", statistic="sum")


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    texts = texts_of(tidy)
    length_columns = {"hypothesis_length": texts.hypothesis}
    if texts.premise:
        length_columns = {"premise_length": texts.premise} | length_columns

    def cells(row: TidyRow) -> list[Cell]:
        lengths = [f"{row[column]:.1f}" if row[column] else NO_VALUE for column in length_columns]
        numbers = (result(text, row) for text in (f"{row['examples']:,}", f"{row['share']:.1f}", *lengths))
        return [*headings("" if row["label"] else row["split"], row["label"] or "all labels"), *numbers]

    return Table(
        "The rows of each split and label, and the mean length of their texts in tokens.",
        headings("Split", "Label", "Rows", "%", *(name.capitalize() for name in length_columns.values())),
        "llrr" + "r" * len(length_columns),
        sections(tidy, plan, cells),
        long=len(tidy) > 40,
    )


ANALYSIS = Analysis(
    title="Overview",
    question="How many rows does each split have, under which labels, and how long are they?",
    caption="Splits that differ much in their labels or lengths were probably not drawn alike.",
    group="artifacts",
    place=-3,
    needs=("audits",),
    compute=compute,
    findings=findings,
    layout=layout,
)
