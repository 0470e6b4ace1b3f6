"""What each annotator's hypotheses give away."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from nlilab import caveats
from nlilab.auditing.word_counts import survey, word_label_pmi
from nlilab.auditing.writers import writers
from nlilab.data.tables.annotations import Turn
from nlilab.declaration import Analysis
from nlilab.outputs import Annotations, Audit
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings, number, with_interval

WORDS_SHOWN = 3
FEEDBACK = ["dataset", "batch", "annotator", "label", "examples", "length_mean", "length_sd", "words"]
_AUDITED = ("value", "low", "high", "majority")


def _bound_words(pmi: pd.DataFrame, label: str) -> str:
    """A word that was used once, or no more with this label than with the others, is no habit."""
    habits = pmi[(pmi["label"] == label) & (pmi["count"] > 1) & (2 * pmi["count"] > pmi["total"]) & (pmi["pmi"] > 0)]
    return ", ".join(
        f"{word} ({count}/{total})"
        for word, count, total in habits[["word", "count", "total"]].head(WORDS_SHOWN).values
    )


def feedback(turns: Sequence[Turn]) -> Iterator[TidyRow]:
    """For each batch, annotator and label."""
    for batch, who in dict.fromkeys((turn.batch, turn.annotator) for turn in turns):
        own = (turn for turn in turns if (turn.batch, turn.annotator) == (batch, who))
        if examples := [line.values for turn in own for line in turn.lines if not line.dropped]:
            statistics, words = survey(examples)
            pmi = word_label_pmi(words)
            for row in statistics[statistics["field"] == "hypothesis"].to_dict("records"):
                yield {"batch": batch, "annotator": who, **row, "words": _bound_words(pmi, row["label"])}


def compute(exports: Iterable[Annotations], audits: Iterable[Audit] = ()) -> pd.DataFrame:
    """The audit's `value`, with its interval and `majority`, is for the batch that is the data set."""
    by_name = {name: turns for export in exports for name, turns in export.by_dataset().items()}
    rows = [{"dataset": name, **row} for name, turns in by_name.items() for row in feedback(turns)]
    audited = {
        (name, row["annotator"]): {column: row[column] for column in _AUDITED}
        for one in audits
        if (name := one.record["dataset"]) in by_name
        for row in writers(one.measured, one.habits, nli=True).to_dict("records")
    }
    for row in rows:
        if row["batch"] != "pilot" or all(turn.batch == "pilot" for turn in by_name[row["dataset"]]):
            row |= audited.get((row["dataset"], row["annotator"]), {})
    return pd.DataFrame(rows, columns=[*FEEDBACK, *_AUDITED]).assign(caveats=caveats.join())


def _heading(about: Sequence[str], first: pd.Series) -> Cell:
    if pd.isna(first.get("low")):
        return Cell(", ".join(about))
    guessed = with_interval(first["value"], first["low"], first["high"], 0)
    return Cell(
        f"{', '.join(about)}: the hypothesis alone gives {guessed}% of the labels, against {first['majority']:.0f}%"
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        length = f"{number(row['length_mean'], 1)} ({number(row['length_sd'], 1)})"
        return headings(row["label"], f"{row['examples']:,}", length, row["words"])

    groups = tidy.fillna({"words": NO_VALUE}).groupby(["dataset", "batch", "annotator"], sort=False)
    return Table(
        "Each annotator's hypotheses: their length in tokens, and the words most bound to a label, by smoothed PMI.",
        headings("Label", "Examples", "Length\n\u03bc (\u03c3)", "Words (with this label / in all)"),
        "lrrp",
        [Section(_heading(about, part.iloc[0]), list(map(cells, part.to_dict("records")))) for about, part in groups],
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
    rule="tidy_effort",
)
