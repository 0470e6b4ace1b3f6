"""How predictable each writer's labels are from their hypotheses, and by which words."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing.writers import writers
from nlilab.caveats import Kind
from nlilab.declaration import Analysis, Check
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.audit_tables import estimate, name_in, sections
from nlilab.reporting.names import counted, texts_of
from nlilab.reporting.table import NO_VALUE, Cell, Table, headings, number
from nlilab.stats.intervals import FEWEST

_FEW = Kind.TOO_FEW.says(f"a writer with under {FEWEST} distinct premises gets no interval, and no test.")
_SHOWN = 25


def _table(audit: Audit) -> pd.DataFrame:
    table = writers(audit.measured, audit.habits, audit.kind == "nli")
    return audit.described(table, *[_FEW] * bool(table["low"].isna().any()))


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_table, audits))


def checks(rows: pd.DataFrame) -> Iterator[Check]:
    if (tested := rows.dropna(subset="low")).empty:
        return
    odd, negated = rows[rows["stands_out"]], tested["negated"].dropna()
    top = (odd if len(odd) else tested).iloc[0]
    excess = ((odd["value"] - odd["majority"] - odd["overall"].clip(lower=0)) * odd["examples"]).sum()
    among = counted(len(tested), "writer")
    if len(tested) < len(rows):
        among = f"the {among} with enough rows for a test"
    text = (
        f"In {name_in(rows)}, {len(odd) or 'none'} of {among} {'are' if len(odd) > 1 else 'is'} "
        f"shown to be more predictable than the set as a whole. A model that sees the {texts_of(rows).hypothesis} and "
        f"its writer gets {top['value']:.1f}% of {top['annotator']}'s {top['examples']:,} labels, against "
        f"{top['majority']:.1f}% for their commonest."
    )
    if len(negated) > 1:
        least, most = negated.min(), negated.max()
        text += f" Negation is in {least:.0f}% of one writer's contradictions, and {most:.0f}% of another's."
    advice = "Show those writers their own words, and limit each writer's share of the rows."
    yield Check("annotators", excess / rows["examples"].sum(), text, advice)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    negation = bool(tidy["negated"].notna().any())

    def cells(row: TidyRow) -> list[Cell]:
        who = row["annotator"] + " *" * row["stands_out"]
        rest = [number(row["majority"], 1), *[number(row["negated"], 0)] * negation, row["words"] or NO_VALUE]
        return [*headings(who, f"{row['examples']:,}"), estimate(row), *headings(*rest)]

    return Table(
        f"Accuracy (%) on each writer's rows, from the {texts_of(tidy).hypothesis} alone, with 95% intervals.",
        headings("Writer", "Rows", "Accuracy", "Majority", *["Negation"] * negation, "Words (label, with it / in all)"),
        "lrrr" + "r" * negation + "p",
        sections(tidy, plan, cells, _SHOWN, "It names no writers."),
        [
            "* marks a writer whose lead over their commonest label is larger than the set's, at 1% with "
            "Bonferroni's correction.",
            *["Negation is the percentage of their contradictions that hold an English word of negation."] * negation,
        ],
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
    checks=checks,
    searched=("annotator", "examples", "value", "majority", "negated", "words"),
    lacks="no column names the writers",
    text_columns=lambda _: ["words"],
    layout=layout,
    rule="tidy_audit",
)
