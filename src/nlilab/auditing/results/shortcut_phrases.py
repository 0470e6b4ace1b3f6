"""Every word and two-word phrase that goes with a label more often than chance allows, with examples."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab import caveats
from nlilab.auditing.result_parts import name_in, sections
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import texts_of
from nlilab.reporting.shortening import cut
from nlilab.reporting.table import Cell, Table, headings, result
from nlilab.wording import counted, listed

_OF_A_LABEL = 6
_LEAST_GAIN = 1e-6
"""A check whose value is 0 has passed, and this one has not if any word is significant."""
_ADVICE = {
    "text": "Read them: a word that has nothing to do with the task is a shortcut.",
    "other": "Show writers these words, and ask for rows that use them under the other labels.",
}


def _marked(audit: Audit) -> pd.DataFrame:
    """A set with none keeps one row, of no phrase."""
    table = audit.phrases.query("significant").drop(columns=["critical_z", "significant"])
    table = table.rename(columns={"hypothesis": "examples"}).reset_index(drop=True)
    if table.empty:
        table = table.reindex([0]).assign(phrase="", label="", examples="")
    if audit.phrases.empty:
        wording = f"no word of {audit.record['data']['title']} is common enough for a test."
        return audit.described(table, Kind.TOO_FEW.says(wording))
    return audit.described(table)


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_marked, audits)).astype({"count": "Int64", "total": "Int64"})


def _kinds_of(phrases: pd.Series) -> str:
    """As in "3 words and 1 two-word phrase"."""
    two_words = phrases.str.contains(" ").sum()
    counts = {"word": len(phrases) - two_words, "two-word phrase": two_words}
    return listed(counted(count, noun) for noun, count in counts.items() if count)


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    if Kind.TOO_FEW.among(caveats.split(rows["caveats"])):
        return
    name = name_in(rows)
    hypotheses = texts_of(rows).hypotheses
    marked = rows.dropna(subset="z")
    if marked.empty:
        text = f"In {name}, no word or phrase of the {hypotheses} is shown to go with a label."
        yield Finding.from_rows(text, rows).as_check("words", 0)
        return
    distinct = marked.drop_duplicates("phrase")
    gain = max(marked["gain"].sum(), _LEAST_GAIN)
    clearest = listed(
        f'"{row.phrase}" ({row.share:.0%} {row.label}, against {row.chance:.0%})' for row in distinct[:3].itertuples()
    )
    text = (
        f"In the {hypotheses} of {name}, {_kinds_of(distinct['phrase'])} "
        f"{'go' if len(distinct) > 1 else 'goes'} with a label more often than chance allows, above all {clearest}. "
        f"Over all rows, guesses from them are right {gain:.1f} points more often than the same guesses are by chance."
    )
    measure = "gain over chance of guesses from these words (points)"
    if gain > _LEAST_GAIN:
        finding = Finding.from_rows(text, marked, measure=measure, column="gain", statistic="sum")
    else:
        finding = Finding.from_rows(text, marked)
    yield finding.as_check("words", gain, _ADVICE.get(rows["kind"].iloc[0], _ADVICE["other"]))


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        numbers = (f"{row['count']:,.0f}/{row['total']:,.0f}", f"{100 * row['share']:.0f}", f"{row['z']:.1f}")
        return [
            *headings(row["label"], row["phrase"]),
            *(result(text, row) for text in numbers),
            Cell(cut(row["examples"])),
        ]

    shown = tidy.dropna(subset="z").groupby(["dataset", "label"]).head(_OF_A_LABEL).sort_values("label", kind="stable")
    return Table(
        f"The clearest words and phrases of each label, up to {_OF_A_LABEL}. Rows counts those with the label, and all "
        "that hold the phrase.",
        headings("Label", "Phrase", "Rows", "%", "z", "Examples"),
        "llrrrp",
        sections(shown, plan, cells, empty="None is significant."),
        [
            "One-sided tests at 1%, with Bonferroni's correction for the words, and apart from that for the phrases. "
            "Copies of an example count as one in z. No example is from a test split."
        ],
        long=len(shown) > 20,
    )


ANALYSIS = Analysis(
    title="Words and phrases that give a label away",
    question="Which words and two-word phrases go with each label, and in which rows?",
    caption="Each goes with its label more often than chance allows, after correcting for the number of tests.",
    group="artifacts",
    place=0,
    needs=("audits",),
    compute=compute,
    findings=findings,
    searched=("phrase", "label", "count", "total", "share", "z", "examples"),
    text_columns=lambda _: ["examples"],
    layout=layout,
)
