"""The accuracy of each seed of the models that have several."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import ALL, Board, Model, boards
from nlilab.evaluation.model_tables import LONGEST_ON_A_PAGE, estimate, message_section
from nlilab.evaluation.score_notes import UNSEEN, has_overlap
from nlilab.findings import Finding, Severity
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NOT_AVAILABLE, Cell, Section, Table, headings, result
from nlilab.wording import listed

COLUMNS = [
    *("model", "seed", "dataset", "title", "by", "category", "examples", "value", "low", "high", *UNSEEN),
    *("collapsed", "caveats"),
]
_DESCRIBED = 3
"""The most models and sets that the finding on collapsed seeds describes."""


def _rows(board: Board, model: Model, by: Sequence[str]) -> Iterator[TidyRow]:
    right = board.right_by_seed(model)
    collapsed = [board.has_collapsed(scoring) for scoring in model.seeds]
    alone = [Model(scoring.model, [scoring]) for scoring in model.seeds]
    for category in board.categories(by):
        for place, scoring in enumerate(model.seeds):
            yield {
                **board.about(model),
                "seed": scoring.seed,
                "by": category.by,
                "category": category.name,
                "examples": len(category.rows),
                **board.accuracy_columns(alone[place], right[place], category.rows),
                "collapsed": collapsed[place],
                "caveats": board.caveats_of_seed(scoring, category.rows),
            }


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    rows: list[TidyRow] = []
    for board in boards(scorings, by):
        for model in board.models:
            if model.seeds[0].pool:
                rows += _rows(board, model, by)
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table if has_overlap(table) else table.drop(columns=UNSEEN)


# From here on, some `seeds` are the tidy rows of one model on one whole set.


def _collapse(seeds: pd.DataFrame) -> str:
    first = seeds.iloc[0]
    collapsed = seeds[seeds["collapsed"]]
    others = seeds[~seeds["collapsed"]]
    numbers = listed(map(str, collapsed["seed"]))
    if len(collapsed) == 1:
        subject = f"Seed {numbers} of {first['model']} gives"
    else:
        subject = f"Seeds {numbers} of {first['model']} each give"
    return (
        f"{subject} nearly every example of {first['title']} the same answer. The model's score there is "
        f"{seeds['value'].mean():.1f}% with all {len(seeds)} seeds, and {others['value'].mean():.1f}% without "
        f"{'that one' if len(collapsed) == 1 else 'those'}."
    )


def _collapses(every: Sequence[pd.DataFrame]) -> Finding:
    sentences = [_collapse(seeds) for seeds in every[:_DESCRIBED]]
    if len(every) > _DESCRIBED:
        sentences.append(f"The table seed_accuracy has {len(every) - _DESCRIBED} more of these.")
    advice = "Train again with a lower learning rate, or report the seeds one by one. Don't drop a seed unsaid."
    return Finding.from_rows(" ".join(sentences), pd.concat(every), severity=Severity.WARNING, advice=advice)


def _widest_spread(every: Sequence[pd.DataFrame]) -> Finding:
    seeds = max(every, key=lambda seeds: seeds["value"].max() - seeds["value"].min()).sort_values("value")
    lowest = seeds.iloc[0]
    highest = seeds.iloc[-1]
    text = f"On {lowest['title']}, the {len(seeds)} seeds of {lowest['model']}"
    if f"{lowest['value']:.1f}" == f"{highest['value']:.1f}":
        text += f" each score {lowest['value']:.1f}%."
    else:
        text += f" score from {lowest['value']:.1f}% (seed {lowest['seed']})"
        text += f" to {highest['value']:.1f}% (seed {highest['seed']})."
    if has_overlap(seeds):
        text += " That includes rows that they were trained on."
    if len(every) > 1:
        text += " No model's seeds differ more on a whole set."
    return Finding.from_rows(text, seeds, measure="the lowest seed's accuracy (%)", column="value", statistic="first")


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    whole_sets = tidy[tidy["by"] == ALL].groupby(["model", "dataset"], sort=False)
    every = [seeds for _, seeds in whole_sets if len(seeds) > 1]
    # If all have collapsed, that is a finding on the model.
    partly_collapsed = [seeds for seeds in every if seeds["collapsed"].nunique() > 1]
    if partly_collapsed:
        yield _collapses(partly_collapsed)
    elif every:
        yield _widest_spread(every)


def _cells(heading: str, rows: pd.DataFrame, seeds: Sequence[int]) -> list[Cell]:
    by_seed = {row["seed"]: result(estimate(row), row) for row in rows.to_dict("records")}
    return [Cell(heading), *(by_seed.get(seed) or Cell(NOT_AVAILABLE) for seed in seeds)]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    caption = "Accuracy (%) of each seed, with 95% intervals over the examples alone."
    if tidy.empty:
        return Table(caption, headings(""), "l", [message_section("No model has several seeds.")])
    seeds = sorted(tidy["seed"].unique())
    sections = []
    for model, of_model in tidy[tidy["by"] == ALL].groupby("model", sort=False):
        sets = of_model.groupby("dataset", sort=False)
        sections.append(Section(Cell(model), [_cells(rows["title"].iloc[0], rows, seeds) for _, rows in sets]))
    header = headings("", *(f"Seed {seed}" for seed in seeds))
    is_long = sum(len(section.rows) for section in sections) > LONGEST_ON_A_PAGE
    return Table(caption, header, "l" + "r" * len(seeds), sections, long=is_long)


ANALYSIS = Analysis(
    title="Each seed's accuracy",
    question="How much do the seeds of one training differ?",
    caption="In the other results, the seeds of one training are one model, with the mean of their scores. Choosing "
    "the best seed by a test set would overstate it. The tidy table also has each category.",
    group="evaluation",
    place=2,
    needs=("scorings",),
    settings=("by",),
    compute=compute,
    findings=findings,
    lacks="no model has several seeds",
    text_columns=lambda _: ("title", "by", "category"),
    layout=layout,
)
