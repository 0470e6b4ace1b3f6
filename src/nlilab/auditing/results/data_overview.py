"""A data set's size, labels and lengths, split by split."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.audit_tables import name_in, sections
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import NO_VALUE, Cell, Table, headings, result
from nlilab.wording import listed


def _rows(rows: pd.DataFrame) -> Iterator[TidyRow]:
    for split, own in rows.groupby("split", sort=False):
        for label, some in [("", own), *own.groupby("label")]:
            lengths = some[["premise_length", "hypothesis_length"]].mean()
            yield {
                "split": split,
                "label": label,
                "examples": len(some),
                "share": 100 * len(some) / len(own),
                **lengths,
            }


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    """The row of a whole split has an empty label."""
    return pd.concat(one.described(pd.DataFrame(_rows(one.labelled))) for one in audits)


def finding(rows: pd.DataFrame) -> str:
    splits, labels = rows[rows["label"] == ""], rows[rows["label"] != ""].groupby("label")["examples"].sum()
    sizes = f": {listed(f'{one.examples:,} in {one.split}' for one in splits.itertuples())}" * (len(splits) > 1)
    return (
        f"In {name_in(rows)} there are {labels.sum():,} labelled rows{sizes}. The commonest of its {len(labels)} "
        f"labels has {labels.max() / labels.sum():.1%} of them, and the rarest {labels.min() / labels.sum():.1%}."
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    roles = {f"{role}_length": name for role, name in texts_of(tidy)._asdict().items() if name and role != "hypotheses"}

    def cells(row: TidyRow) -> list[Cell]:
        lengths = [f"{row[column]:.1f}" if row[column] else NO_VALUE for column in roles]
        numbers = (result(text, row) for text in (f"{row['examples']:,}", f"{row['share']:.1f}", *lengths))
        return [*headings("" if row["label"] else row["split"], row["label"] or "all labels"), *numbers]

    return Table(
        "The rows of each split and label, and the mean length of their texts in tokens.",
        headings("Split", "Label", "Rows", "%", *(name.capitalize() for name in roles.values())),
        "llrr" + "r" * len(roles),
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
    finding=finding,
    layout=layout,
    rule="tidy_audit",
)
