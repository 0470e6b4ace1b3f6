"""How each two of several data sets differ, and which of those differences are beyond chance."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import pandas as pd

from nlilab.auditing.comparing.compared_set import compared_sets
from nlilab.auditing.comparing.differences import differences
from nlilab.auditing.comparing.measures import BASELINES, described, rank
from nlilab.auditing.result_parts import estimate
from nlilab.caveats import sentence
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.errors import NothingToShow
from nlilab.findings import Finding, Severity
from nlilab.outputs import Audit
from nlilab.progress import progress
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import Cell, Section, Table, headings, number
from nlilab.stats.association import ALPHA
from nlilab.stats.intervals import FEWEST, Interval
from nlilab.stats.proportions import holm
from nlilab.stats.two_samples import p_of_difference
from nlilab.wording import counted, listed


def compute(audits: Iterable[Audit], original: str | None) -> pd.DataFrame:
    """Each set is compared with every earlier one. `value` is that of `dataset` less that of `other`."""
    sets = compared_sets(audits, original)
    pairs = [(later, earlier) for earlier, later in combinations(sets, 2) if later.audit.kind == earlier.audit.kind]
    if not pairs:
        raise NothingToShow("no two of the data sets are of the same kind")
    table = pd.DataFrame(row for pair in progress(pairs, len(pairs), "comparing sets") for row in differences(*pair))
    tested = table.dropna(subset="low")
    p_values = {row.Index: p_of_difference(Interval(row.value, row.low, row.high)) for row in tested.itertuples()}
    # Two baselines that both fail to beat the commonest label can differ, but not in any shortcut.
    are_no_shortcuts = table[["dataset_value", "other_value"]].max(axis=1) <= table["majority"]
    is_significant = table.index.isin(holm(p_values, ALPHA)) & ~are_no_shortcuts
    table.insert(table.columns.get_loc("high") + 1, "significant", is_significant)
    return table


def _higher_and_lower(row: pd.Series) -> tuple[str, str]:
    names = title(row["dataset"]), title(row["other"])
    return names if row["value"] > 0 else (names[1], names[0])


def _on_other_pairs(shown: pd.DataFrame) -> str:
    above: dict[str, list[str]] = {}
    for _, row in shown.iterrows():
        higher, lower = _higher_and_lower(row)
        above.setdefault(higher, []).append(lower)
    parts = [f"{higher} is above {listed(lower)}" for higher, lower in above.items()]
    return f" Also beyond chance: {'; '.join(parts)}." if parts else ""


def _difference(shown: pd.DataFrame) -> Finding:
    """From the significant rows of one measure. It gives the numbers of the largest difference."""
    shown = shown.sort_values("value", key=abs, ascending=False, kind="stable")
    row = shown.iloc[0]
    measure = described(row["check"], texts_of(shown[:1]))
    text = (
        f"{sentence(measure.phrase)} is {'higher' if row['value'] > 0 else 'lower'} in "
        f"{title(row['dataset'])} than in {title(row['other'])}: {measure.spelled(row['dataset_value'])} against "
        f"{measure.spelled(row['other_value'])}"
    )
    if row["check"] in BASELINES:
        text += f", on {row['examples']:,} rows of each with the same label counts"
    text += (
        f" ({row['value']:+.1f} {measure.unit_of_difference}, 95% interval {number(row['low'], 1)} to "
        f"{number(row['high'], 1)}).{_on_other_pairs(shown[1:])}"
    )
    return Finding.from_rows(
        text,
        shown,
        measure=f"the difference in {measure.phrase} ({measure.unit_of_difference})",
        column="value",
        statistic="first",
        interval=("low", "high"),
    )


def _no_difference(rows: pd.DataFrame, tests: int) -> Finding:
    """From the tested rows of the measures in which no two sets are shown to differ."""
    titles = [described(check, texts_of(rows)).title for check in sorted(rows["check"].unique(), key=rank)]
    text = (
        f"Allowing for the {counted(tests, 'comparison')} made, no difference between the sets is shown in: "
        f"{'; '.join(titles)}. The intervals say how large one could still be."
    )
    return Finding.from_rows(text, rows)


def _untested(rows: pd.DataFrame, total: int) -> Finding:
    text = (
        f"Of the {total} differences between the sets, {len(rows)} could not be tested, since a set has under "
        f"{FEWEST} independent groups among the rows in question."
    )
    measure = "differences that could not be tested"
    return Finding.from_rows(text, rows, measure=measure, statistic="count", severity=Severity.WARNING)


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    tested = tidy.dropna(subset="low")
    if len(tested) < len(tidy):
        yield _untested(tidy.drop(tested.index), len(tidy))
    shown = tested[tested["significant"]]
    # A label's share rises as another's falls, so only the largest of those differences gets a sentence.
    for _, rows in shown.groupby(shown["check"].map(rank)):
        largest = rows.loc[rows["value"].abs().idxmax()]
        yield _difference(rows[rows["check"] == largest["check"]])
    alike = tested[~tested["check"].isin(shown["check"])]
    if len(alike):
        yield _no_difference(alike, len(tested))


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        measure = described(row["check"], texts_of(pd.DataFrame([row])))
        verdict = "yes" if row["significant"] else "no"
        if pd.isna(row["low"]):
            verdict = "not tested"
        values = headings(measure.heading, number(row["dataset_value"], 1), number(row["other_value"], 1))
        return [*values, estimate(row), Cell(verdict)]

    sections = []
    for (dataset, other), rows in tidy.groupby(["dataset", "other"], sort=False):
        heading = Cell(f"A is {title(dataset)}, B is {title(other)}")
        is_beside_the_first = other == tidy["other"].iloc[0]
        sections.append(Section(heading, list(map(cells, rows.to_dict("records"))), folded=not is_beside_the_first))
    return Table(
        "Differences between the data sets, with 95% intervals that are paired where two sets share premises.",
        headings("Measure", "A", "B", "A minus B", "Beyond chance"),
        "lrrrl",
        sections,
        [
            "The accuracies are of linear models that are cross-validated on samples with the same number of rows "
            "under each label in both sets. So they can differ from pair to pair, and from the shortcut baselines.",
            f"A difference is beyond chance at {ALPHA:.0%}, with Holm's correction for all the rows of this table.",
        ],
        long=len(tidy) > 30,
    )


ANALYSIS = Analysis(
    title="How the data sets differ",
    question="How do several data sets differ in their shortcuts, repeats and lengths?",
    caption="Each set was audited by itself. Each interval is for its own row, so among many some miss zero by chance: "
    "go by the last column.",
    group="artifacts",
    place=-6,
    needs=("compared_audits",),
    settings=("original",),
    compute=compute,
    findings=findings,
    compares=True,
    text_columns=lambda _: ["other", "check"],
    layout=layout,
)
