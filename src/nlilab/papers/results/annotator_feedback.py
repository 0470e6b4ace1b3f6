"""What each annotator's hypotheses give away."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from nlilab import caveats
from nlilab.auditing.word_counts import survey, word_label_pmi
from nlilab.auditing.writers import writers
from nlilab.data.tables.annotations import Turn
from nlilab.declaration import Analysis
from nlilab.examples import Example
from nlilab.outputs import Annotations, Audit, turns_by_dataset
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import MEAN_AND_SD, NO_VALUE, Cell, Section, Table, headings, number, with_interval

WORDS_SHOWN = 3
FEEDBACK = ["dataset", "batch", "annotator", "label", "examples", "length_mean", "length_sd", "words"]
_AUDITED = ("value", "low", "high", "majority")


def _bound_words(pmi: pd.DataFrame, label: str) -> str:
    """A word that was used once, or no more with this label than with the others, is no habit."""
    is_habit = (pmi["count"] > 1) & (pmi["count"] > pmi["total"] / 2) & (pmi["pmi"] > 0)
    habits = pmi[is_habit & (pmi["label"] == label)].head(WORDS_SHOWN)
    return ", ".join(f"{row['word']} ({row['count']}/{row['total']})" for row in habits.to_dict("records"))


def feedback(turns: Sequence[Turn]) -> Iterator[TidyRow]:
    """A row for each batch, annotator and label."""
    written: defaultdict[tuple[str, str], list[Example]] = defaultdict(list)
    for turn in turns:
        written[turn.batch, turn.annotator] += turn.examples
    for (batch, annotator), examples in written.items():
        if not examples:
            continue
        statistics, words = survey(examples)
        pmi = word_label_pmi(words)
        for row in statistics[statistics["field"] == "hypothesis"].to_dict("records"):
            yield {"batch": batch, "annotator": annotator, **row, "words": _bound_words(pmi, row["label"])}


def _audited_columns(audit: Audit) -> dict[str, TidyRow]:
    """By annotator: how often their hypotheses alone give the label."""
    table = writers(audit.measured, audit.habits, nli=True)
    return {row["annotator"]: {column: row[column] for column in _AUDITED} for row in table.to_dict("records")}


def compute(exports: Iterable[Annotations], audits: Iterable[Audit] = ()) -> pd.DataFrame:
    """The audit's `value`, with its interval and `majority`, goes with the batches that make up the data set."""
    by_dataset = turns_by_dataset(exports)
    audited = {}
    for audit in audits:
        if audit.record["dataset"] in by_dataset:
            audited[audit.record["dataset"]] = _audited_columns(audit)
    rows = []
    for dataset, turns in by_dataset.items():
        is_only_a_pilot = all(turn.batch == "pilot" for turn in turns)
        for row in feedback(turns):
            if row["batch"] != "pilot" or is_only_a_pilot:
                row |= audited.get(dataset, {}).get(row["annotator"], {})
            rows.append({"dataset": dataset, **row})
    return pd.DataFrame(rows, columns=[*FEEDBACK, *_AUDITED]).assign(caveats=caveats.join())


def _cells(row: TidyRow) -> list[Cell]:
    length = f"{number(row['length_mean'], 1)} ({number(row['length_sd'], 1)})"
    return headings(row["label"], f"{row['examples']:,}", length, row["words"])


def _section(rows: pd.DataFrame) -> Section:
    """One annotator's work in one batch."""
    first = rows.iloc[0]
    heading = f"{first['dataset']}, {first['batch']}, {first['annotator']}"
    if pd.notna(first.get("low")):
        guessed = with_interval(first["value"], first["low"], first["high"], 0)
        heading += f": the hypothesis alone gives {guessed}% of the labels, against {first['majority']:.0f}%"
    return Section(Cell(heading), [_cells(row) for row in rows.to_dict("records")])


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    annotators = tidy.fillna({"words": NO_VALUE}).groupby(["dataset", "batch", "annotator"], sort=False)
    return Table(
        "Each annotator's hypotheses: their length in tokens, and the words most bound to a label, by smoothed PMI.",
        headings("Label", "Examples", f"Length\n{MEAN_AND_SD}", "Words (with this label / in all)"),
        "lrrp",
        [_section(rows) for _, rows in annotators],
        ["In a small pilot, a word can be listed by chance."],
        long=len(tidy) > 40,
    )


ANALYSIS = Analysis(
    title="Feedback for annotators",
    question="Which habits of each annotator would become artifacts?",
    caption="Habits that would become artifacts.",
    group="annotation",
    place=2,
    needs=("annotations", "export_audits"),
    compute=compute,
    layout=layout,
)
