"""Accuracy by model, test set and category."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.evaluation.boards import ALL, Board, boards
from nlilab.evaluation.failed_categories import Place, examples_in_words, failed_categories
from nlilab.evaluation.model_tables import by_model, category_sections, model_table
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Section, Table, number
from nlilab.stats.intervals import FEWEST
from nlilab.wording import listed

_NAMED = 3
"""The most sets that a finding describes, and the most models that it gives a count for."""


def _rows(board: Board, by: Sequence[str], failed: set[Place]) -> Iterator[TidyRow]:
    marks = [(one, board.right(one), board.constants(one), board.is_merged(one)) for one in board.scorings]
    collapsed = {scoring.model for scoring in board.scorings if board.has_collapsed(scoring)}
    for column, category, rows in board.categories(by):
        for scoring, right, constants, is_merged in marks:
            yield {
                **board.about(scoring),
                **{"by": column, "category": category, "examples": len(rows)},
                **board.accuracy(right, rows)._asdict(),
                "majority": 100 * constants[:, rows].mean(axis=1).max(),
                "classes": 2 if is_merged[rows].all() else 3,
                "cut": scoring.predictions["cut"].to_numpy()[rows].sum(),
                "precision": scoring.record.get("precision", ""),
                "caveats": board.caveats(scoring, rows=rows),
                "right": right[rows].sum(),
                "premises": len(set(board.clusters[rows])),
                "one_answer": scoring.model in collapsed or board.gives_one_answer(scoring, rows),
                "leans": board.leans_to_label(scoring, rows),
                "fails": Place(scoring.model, board.name, column, category) in failed,
            }


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    every_board = boards(scorings, by)
    failed = failed_categories(every_board, by)
    return pd.DataFrame(row for board in every_board for row in _rows(board, by, failed))


def _is_beyond_all(rows: pd.DataFrame) -> bool:
    """Of one category. A model that gives one answer throughout can get half of it right, or all, with no skill."""
    return bool(((rows["value"] < 50) | rows["one_answer"]).all())


def _counts(rows: pd.DataFrame) -> str:
    """What each model gets right in one category. Of many, the worst, the best, and the best that gives one answer."""
    rows = rows.sort_values(["one_answer", "right"], kind="stable")
    many = len(rows) > _NAMED
    if many:
        varied = rows[~rows["one_answer"]]
        ends = [rows.nsmallest(1, "right"), varied.tail(1), rows[rows["one_answer"]].tail(1)]
        rows = pd.concat(ends).drop_duplicates("model")
    counts: list[str] = []
    for row in rows.to_dict("records"):
        count = f"{row['model']} gets {row['right']:,}{'' if counts else ' right'}"
        if row["classes"] < rows["classes"].max():
            count += " with two classes"
        if row["one_answer"] and row["value"] >= 50:
            count += " only by giving nearly every example the same answer"
        elif row["leans"] and row["value"] >= 50:
            count += " but also gives that answer to most examples with another label"
        counts.append(count)
    if len(counts) > 1:
        counts[-1] = f"and {counts[-1]}"
    return ("at the extremes, " if many else "") + ", ".join(counts)


def _failure(rows: pd.DataFrame, models: int) -> str:
    """Of one category, with a row for each model that was scored on its set."""
    first = rows.iloc[0]
    examples = examples_in_words(first["dataset"], first["by"], first["category"])
    examples = f"{first['title']}'s {first['examples']:,} {examples}"
    if first["premises"] < FEWEST:
        examples += f", which come from only {first['premises']} {'premises' if first['premises'] > 1 else 'premise'}"
    if len(rows) == 1:
        return f"The model {first['model']} fails {examples}: it gets {first['right']:,} right."
    if _is_beyond_all(rows):
        nobody = "Neither model" if models == 2 else "No model" if len(rows) == models else "No model that was scored"
        return f"{nobody} handles {examples}: {_counts(rows)}."
    return f"Not every model handles {examples}: {_counts(rows)}."


def _failures(tidy: pd.DataFrame) -> str:
    """The worst category of each of a few sets."""
    whole = tidy[tidy["by"] == ALL]
    leaders = whole.loc[whole.groupby("dataset")["value"].idxmax()].set_index("dataset")["model"]

    def rank(rows: pd.DataFrame) -> tuple[bool, bool, float]:
        """First what is beyond every model, then what a set's best model fails: a poor one fails nearly anything."""
        failing = rows[rows["fails"]]
        spares_leader = leaders[rows["dataset"].iloc[0]] not in set(failing["model"])
        return not _is_beyond_all(rows), spares_leader, failing["value"].min()

    categories = [rows for _, rows in tidy.groupby(["dataset", "by", "category"], sort=False) if rows["fails"].any()]
    worst: dict[str, pd.DataFrame] = {}
    for rows in sorted(categories, key=rank):
        worst.setdefault(rows["dataset"].iloc[0], rows)
    sentences = [_failure(rows, tidy["model"].nunique()) for rows in list(worst.values())[:_NAMED]]
    if more := len(categories) - len(sentences):
        who = "At least one model" if tidy["model"].nunique() > 1 else "It"
        sentences.append(f"{who} fails {more:,} more {'categories' if more > 1 else 'category'}.")
    return " ".join(sentences)


def _warnings(whole: pd.DataFrame) -> Iterator[str]:
    """From the rows on whole sets."""
    is_weak = whole["caveats"].map(lambda notes: bool(Kind.WEAK.among(caveats.split([notes]))))
    has_no_skill = (is_weak | whole["one_answer"]).groupby(whole["model"], sort=False).all()
    for model, rows in whole.groupby("model", sort=False):
        # If no model has any skill, the comparison says so.
        if has_no_skill[model] and not has_no_skill.all() and not rows["one_answer"].all():
            yield f"{model} is not shown to beat always giving the commonest label on any set"
        if rows["one_answer"].any():
            yield f"{model} gives nearly every example the same answer on {listed(rows['title'][rows['one_answer']])}"


def overview(tidy: pd.DataFrame) -> Iterator[str]:
    yield _failures(tidy)
    if warnings := list(_warnings(tidy[tidy["by"] == ALL])):
        yield f"Take care: {'; '.join(warnings)}."


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def sizes(row: TidyRow) -> list[str]:
        return [f"{row['examples']:,}", str(row["classes"]), number(row["majority"], 1)]

    whole = Section(None, by_model(tidy[tidy["by"] == ALL], "dataset", plan, lambda row: [row["title"], *sizes(row)]))
    rounded = tidy[~tidy["precision"].isin(["fp32", ""])].drop_duplicates("model").to_dict("records")
    return model_table(
        "Accuracy (%), with 95% intervals.",
        ["", "Examples", "Classes", "Commonest\nlabel"],
        plan,
        [whole, *category_sections(tidy, plan, sizes)],
        *(f"Scored in {row['precision']}: {row['model']}." for row in rounded),
    )


ANALYSIS = Analysis(
    title="Accuracy by set and category",
    question="How accurate is each model on each test set, and in each of its categories?",
    caption="A registered set is broken down as its authors did. The baseline always gives the commonest label of the "
    "set or category. With two classes, a model's neutral and contradiction both count as not entailment.",
    group="evaluation",
    place=2,
    needs=("scorings",),
    settings=("by",),
    compute=compute,
    overview=overview,
    text_columns=lambda _: ("title", "by", "category", "precision"),
    layout=layout,
)
