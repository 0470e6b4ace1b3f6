"""How predictable each writer's labels are from their hypotheses, and by which words."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing.result_parts import estimate, name_in, sections
from nlilab.auditing.writers import writers
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.table import NO_VALUE, Cell, Table, headings, number
from nlilab.stats.intervals import FEWEST
from nlilab.wording import counted

_FEW = Kind.TOO_FEW.says(f"a writer with under {FEWEST} distinct premises gets no interval, and no test.")
_SHOWN = 25


def _table(audit: Audit) -> pd.DataFrame:
    table = writers(audit.measured, audit.habits, audit.kind == "nli")
    if table["low"].isna().any():
        return audit.described(table, _FEW)
    return audit.described(table)


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_table, audits))


def _excess(rows: pd.DataFrame) -> float:
    """The percentage of all rows that is guessed right only since some writers are more predictable than the set."""
    outliers = rows[rows["stands_out"]]
    extra_lead = outliers["value"] - outliers["majority"] - outliers["overall"].clip(lower=0)
    return (extra_lead * outliers["examples"]).sum() / rows["examples"].sum()


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    tested = rows.dropna(subset="low")
    if tested.empty:
        return
    outliers = rows[rows["stands_out"]]
    top = tested.iloc[0] if outliers.empty else outliers.iloc[0]
    among = counted(len(tested), "writer")
    if len(tested) < len(rows):
        among = f"the {among} with enough rows for a test"
    text = (
        f"In {name_in(rows)}, {len(outliers) or 'none'} of {among} {'are' if len(outliers) > 1 else 'is'} "
        f"shown to be more predictable than the set as a whole. A model that sees the {texts_of(rows).hypothesis} and "
        f"its writer gets {top['value']:.1f}% of {top['annotator']}'s {top['examples']:,} labels, against "
        f"{top['majority']:.1f}% for their commonest."
    )
    negated = tested["negated"].dropna()
    if len(negated) > 1:
        text += (
            f" Negation is in {negated.min():.0f}% of one writer's contradictions, "
            f"and {negated.max():.0f}% of another's."
        )
    measure = "accuracy on the most predictable writer's rows (%)"
    finding = Finding.from_rows(text, top, measure=measure, column="value", interval=("low", "high"))
    advice = "Show those writers their own words, and limit each writer's share of the rows."
    yield finding.as_check("annotators", _excess(rows), advice)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    has_negation = bool(tidy["negated"].notna().any())

    def cells(row: TidyRow) -> list[Cell]:
        writer = f"{row['annotator']} *" if row["stands_out"] else row["annotator"]
        made = [Cell(writer), Cell(f"{row['examples']:,}"), estimate(row), Cell(number(row["majority"], 1))]
        if has_negation:
            made.append(Cell(number(row["negated"], 0)))
        return [*made, Cell(row["words"] or NO_VALUE)]

    header = ["Writer", "Rows", "Accuracy", "Majority"]
    notes = [
        "* marks a writer whose lead over their commonest label is larger than the set's, at 1% with "
        "Bonferroni's correction."
    ]
    if has_negation:
        header.append("Negation")
        notes.append("Negation is the percentage of their contradictions that hold an English word of negation.")
    return Table(
        f"Accuracy (%) on each writer's rows, from the {texts_of(tidy).hypothesis} alone, with 95% intervals.",
        headings(*header, "Words (label, with it / in all)"),
        "lrrrrp" if has_negation else "lrrrp",
        sections(tidy, plan, cells, _SHOWN, "It names no writers."),
        notes,
        long=len(tidy) > 20,
    )


ANALYSIS = Analysis(
    title="Writers",
    question="Whose hypotheses give their labels away, and by which words?",
    caption="A cross-validated linear model sees the text and who wrote it. Writers go by pseudonyms.",
    group="artifacts",
    place=5,
    needs=("own_audits",),
    compute=compute,
    findings=findings,
    searched=("annotator", "examples", "value", "majority", "negated", "words"),
    lacks="no column names the writers",
    text_columns=lambda _: ["words"],
    layout=layout,
)
