"""How far the votes on a row agree, and the rows whose label is contested."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing import votes
from nlilab.auditing.result_parts import estimate, name_in, percentage, sections, stacked
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Table, headings, number

COLUMNS = [
    "split",
    "examples",
    "votes_a_row",
    "value",
    "low",
    "high",
    "pairwise",
    "unanimous",
    "contested",
    "unlabelled",
]
_LISTED = ["id", "split", "premise", "hypothesis", "label", "votes"]


def _agreement(split: str, rows: pd.DataFrame, counts: pd.DataFrame) -> TidyRow:
    """`counts` is [rows, labels]: the votes for each."""
    agreeing = votes.agreeing(counts)
    return {
        "split": split,
        "examples": len(counts),
        "votes_a_row": counts.sum(axis=1).mean(),
        **votes.alpha(counts, rows["group"].to_numpy())._asdict(),
        "pairwise": 100 * agreeing.mean(),
        "unanimous": 100 * agreeing.eq(1).mean(),
        "contested": int(votes.is_contested(counts, rows["label"]).sum()),
        "unlabelled": int(rows["label"].eq("").sum()),
    }


def _tables(audit: Audit) -> tuple[pd.DataFrame, pd.DataFrame]:
    counts = votes.vote_counts(audit.rows)
    rows = audit.rows.loc[counts.index]
    splits = [
        _agreement(split, split_rows, counts.loc[split_rows.index])
        for split, split_rows in rows.groupby("split", sort=False)
    ]
    support = 100 * votes.of_label(counts, rows["label"]) / counts.sum(axis=1)
    listed = rows[_LISTED].assign(votes=rows["votes"].map(votes.spelled), support=support)
    contested = listed[votes.is_contested(counts, rows["label"])].sort_values("support", kind="stable")
    notes = audit.record["data"].get("on_votes", ())
    return audit.described(pd.DataFrame(splits, columns=COLUMNS), *notes), audit.described(contested)


def compute(audits: Iterable[Audit]) -> tuple[pd.DataFrame, pd.DataFrame]:
    return stacked(map(_tables, audits))


def _alpha_in(split: str, alpha: float) -> str:
    return number(alpha, 2) if split == "all" else f"{number(alpha, 2)} in {split}"


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    count, among = rows[["contested", "examples"]].sum()
    share = 100 * count / among
    alphas = ", ".join(_alpha_in(row.split, row.value) for row in rows.itertuples())
    reason = "under two thirds of the votes back the label"
    unlabelled = int(rows["unlabelled"].sum()) if "unlabelled" in rows else 0  # older tables lack it
    if unlabelled:
        reason += f", or for {unlabelled:,} of them there is no label"
    text = (
        f"In {name_in(rows)}, {count:,} of the {among:,} rows with several votes ({percentage(share)}) "
        f"{'is' if count == 1 else 'are'} contested: {reason}. Krippendorff's alpha is {alphas}."
    )
    finding = Finding.from_rows(text, rows, measure="contested rows", column="contested", statistic="sum")
    yield finding.as_check("contested", share, "Publish the votes, and score those rows apart from the clear ones.")


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        start = headings(row["split"], f"{row['examples']:,}", number(row["votes_a_row"], 1))
        shares = (number(row[column], 1) for column in ("pairwise", "unanimous"))
        return [*start, estimate(row, 2), *headings(*shares, f"{row['contested']:,}")]

    return Table(
        "Agreement on the rows that have two votes or more. Alpha is Krippendorff's, with its 95% interval.",
        headings("Split", "Rows", "Votes\na row", "Alpha", "Agreeing\npairs (%)", "Unanimous\n(%)", "Contested"),
        "lrrrrrr",
        sections(tidy, plan, cells, empty="No row has two votes."),
        ["A row is contested if its label has less than two thirds of its votes, or if it has votes and no label."],
    )


ANALYSIS = Analysis(
    title="Agreement and contested rows",
    question="How far do the votes agree, and which rows are contested?",
    caption="Alpha is 1 if all votes on a row agree, and 0 if they agree no more than by chance. A set that was "
    "released without its most contested rows looks better than its collection was.",
    group="artifacts",
    place=6,
    needs=("own_audits",),
    compute=compute,
    extra=("contested",),
    findings=findings,
    searched=("id", "split", "premise", "hypothesis", "label", "votes", "support"),
    lacks="no row has two votes",
    layout=layout,
)
