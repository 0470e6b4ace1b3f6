"""The hypothesis words that are most bound to a label (Bowman et al., Table 3)."""

from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab.auditing.word_counts import merge_neutral, word_label_pmi
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import Survey
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Table, by_dataset, headings, result

KEPT = 100
WORDS_SHOWN = 4
# The printed block "MNLI Gov. 8.5k (two-class)" has the word totals of MNLI 8.5k, so both are given.
_ALSO_TWO_CLASS = ("mnli_8.5k", "mnli_gov_8.5k")


def strongest_associations(dataset: str, counts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A data set's blocks of Table 3, by name."""
    blocks = {dataset: counts}
    if dataset in _ALSO_TWO_CLASS:
        blocks[f"{dataset}_two_class"] = merge_neutral(counts)
    return {name: word_label_pmi(block).head(KEPT) for name, block in blocks.items()}


def compute(surveys: Iterable[Survey]) -> pd.DataFrame:
    return pd.concat(
        survey.described(table, name)
        for survey in surveys
        for name, table in strongest_associations(survey.record["dataset"], survey.words).items()
    )


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    top = rows.iloc[0]
    text = (
        f'In {title(top["dataset"])}, the word that is most bound to a label is "{top["word"]}": '
        f"{top['count']:,} of its {top['total']:,} uses are in {top['label']} hypotheses (PMI {top['pmi']:.2f}). "
        "That is a ranking, and no test against chance."
    )
    yield Finding.from_rows(text, top, measure="the highest PMI of a word and a label", column="pmi")


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        numbers = [f"{row['pmi']:.3f}", f"{row['count']}/{row['total']}"]
        return [Cell(row["word"]), Cell(row["label"]), *(result(text, row) for text in numbers)]

    two_class = [name for name in tidy["dataset"].unique() if name not in plan["datasets"]]
    return Table(
        "The hypothesis words most associated with a label, by smoothed PMI. Counts gives a word's "
        "occurrences with that label, and in all (Bowman et al., Table 3).",
        headings("Word", "Label", "PMI", "Counts"),
        "llrr",
        by_dataset(tidy.groupby("dataset").head(WORDS_SHOWN), [*plan["datasets"], *two_class], cells),
        ["In a two-class block, neutral counts as contradiction."] if two_class else [],
    )


ANALYSIS = Analysis(
    title="Words and labels",
    question="Which hypothesis words give a label away?",
    caption="Pointwise mutual information (PMI) compares a word's frequency with one label to its frequency in all. "
    "The higher it is, the more the word gives that label away. Some word always comes first, even by chance.",
    group="artifacts",
    place=2,
    needs=("surveys",),
    compute=compute,
    findings=findings,
    layout=layout,
)
