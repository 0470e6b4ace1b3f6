"""Accuracy by model, test set and category."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.evaluation.boards import ALL, Board, CategoryRows, Model, boards
from nlilab.evaluation.failed_categories import Place, examples_in_words, failed_categories
from nlilab.evaluation.model_tables import by_model, category_sections, model_table
from nlilab.evaluation.score_notes import count_in_words, has_overlap, mean_count, over_seeds, without_unused_notes
from nlilab.findings import Finding, Severity
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Section, Table, number
from nlilab.stats.intervals import FEWEST
from nlilab.wording import counted, listed

_NAMED = 3
"""The most sets that a finding describes, and the most models that it gives a count for."""


@dataclass(frozen=True)
class _Marked:
    """What one model's rows share, over all the categories of a set. The arrays end in [examples]."""

    model: Model
    right: np.ndarray
    constants: np.ndarray
    is_merged: np.ndarray
    has_collapsed: bool
    """Whether every seed has."""


def _marked(board: Board, model: Model) -> _Marked:
    first = model.seeds[0]
    has_collapsed = all(map(board.has_collapsed, model.seeds))
    return _Marked(model, board.right_by_seed(model), board.constants(first), board.is_merged(first), has_collapsed)


def _row(board: Board, marked: _Marked, category: CategoryRows, failed: set[Place]) -> TidyRow:
    model = marked.model
    rows = category.rows
    return {
        **board.about(model),
        "by": category.by,
        "category": category.name,
        "examples": len(rows),
        **board.accuracy_columns(model, marked.right, rows),
        "majority": 100 * marked.constants[:, rows].mean(axis=1).max(),
        "classes": 2 if marked.is_merged[rows].all() else 3,
        "cut": max(seed.predictions["cut"].to_numpy()[rows].sum() for seed in model.seeds),
        "precision": model.seeds[0].record.get("precision", ""),
        "caveats": board.caveats(*model.seeds, rows=rows),
        "right": mean_count(marked.right[:, rows].sum(axis=1)),
        "premises": board.count_clusters(rows),
        "one_answer": marked.has_collapsed or all(board.gives_one_answer(seed, rows) for seed in model.seeds),
        "leans": all(board.leans_to_label(seed, rows) for seed in model.seeds),
        "fails": Place(model.name, board.name, category.by, category.name) in failed,
        "unanswered": mean_count([(~seed.is_answered[rows]).sum() for seed in model.seeds]),
    }


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    every_board = boards(scorings, by)
    failed = failed_categories(every_board, by)
    rows = []
    for board in every_board:
        models = [_marked(board, model) for model in board.models]
        for category in board.categories(by):
            rows += [_row(board, model, category, failed) for model in models]
    table = without_unused_notes(pd.DataFrame(rows))
    return table if table["unanswered"].any() else table.drop(columns="unanswered")


# From here on, a `category` is its tidy rows: one for each model that was scored on its set.


def _is_beyond_all(category: pd.DataFrame) -> bool:
    """A model that gives one answer throughout can get half of a category right, or all of it, with no skill."""
    return bool(((category["value"] < 50) | category["one_answer"]).all())


def _named_models(category: pd.DataFrame) -> pd.DataFrame:
    """The rows that a finding gives a count for. Of many: the worst, the best, and the best that gives one answer."""
    rows = category.sort_values(["one_answer", "right"], kind="stable")
    if len(rows) <= _NAMED:
        return rows
    worst = rows.nsmallest(1, "right")
    best = rows[~rows["one_answer"]].tail(1)
    best_with_one_answer = rows[rows["one_answer"]].tail(1)
    return pd.concat([worst, best, best_with_one_answer]).drop_duplicates("model")


def _qualification(row: TidyRow, most_classes: int) -> str:
    """Why a model's count may say less of it than it seems to."""
    text = over_seeds(row)
    if row["classes"] < most_classes:
        text += " with two classes"
    if row.get("overlap"):
        text += f" after training on {row['overlap']:,} of them"
    if row["value"] >= 50:
        if row["one_answer"]:
            text += " only by giving nearly every example the same answer"
        elif row["leans"]:
            text += " but also gives that answer to most examples with another label"
    return text


def _counts(category: pd.DataFrame) -> str:
    """What each model gets right."""
    named = _named_models(category)
    most_classes = named["classes"].max()
    first, *others = named.to_dict("records")
    counts = [f"{first['model']} gets {count_in_words(first['right'])} right{_qualification(first, most_classes)}"]
    counts += [
        f"{row['model']} gets {count_in_words(row['right'])}{_qualification(row, most_classes)}" for row in others
    ]
    if others:
        counts[-1] = f"and {counts[-1]}"
    text = ", ".join(counts)
    return f"at the extremes, {text}" if len(category) > _NAMED else text


def _failure(category: pd.DataFrame, model_count: int) -> str:
    first = category.iloc[0]
    described = examples_in_words(first["dataset"], first["by"], first["category"])
    examples = f"{first['title']}'s {first['examples']:,} {described}"
    if first["premises"] < FEWEST:
        examples += f", which come from only {counted(first['premises'], 'premise')}"
    if len(category) == 1:
        right = f"{count_in_words(first['right'])} right{over_seeds(first)}"
        return f"The model {first['model']} fails {examples}: it gets {right}."

    if not _is_beyond_all(category):
        who = "Not every model"
    elif model_count == 2:
        who = "Neither model"
    elif len(category) == model_count:
        who = "No model"
    else:
        who = "No model that was scored"
    return f"{who} handles {examples}: {_counts(category)}."


def _failed_worst_first(tidy: pd.DataFrame) -> list[pd.DataFrame]:
    """The categories that some model fails.

    First come those beyond every model, then those that a set's best model fails: a poor one fails nearly anything.
    """
    whole_sets = tidy[tidy["by"] == ALL]
    best_rows = whole_sets.loc[whole_sets.groupby("dataset")["value"].idxmax()]
    leaders = best_rows.set_index("dataset")["model"]

    def rank(category: pd.DataFrame) -> tuple[bool, bool, float]:
        failing = category[category["fails"]]
        leader = leaders[category["dataset"].iloc[0]]
        spares_leader = leader not in set(failing["model"])
        return not _is_beyond_all(category), spares_leader, failing["value"].min()

    categories = tidy.groupby(["dataset", "by", "category"], sort=False)
    return sorted((category for _, category in categories if category["fails"].any()), key=rank)


def _failures(tidy: pd.DataFrame) -> Iterator[Finding]:
    """One finding, on the worst category of each of a few sets."""
    failed = _failed_worst_first(tidy)
    if not failed:
        return
    worst_by_set: dict[str, pd.DataFrame] = {}
    for category in failed:
        worst_by_set.setdefault(category["dataset"].iloc[0], category)
    described = list(worst_by_set.values())[:_NAMED]

    model_count = tidy["model"].nunique()
    sentences = [_failure(category, model_count) for category in described]
    if more := len(failed) - len(described):
        who = "At least one model" if model_count > 1 else "It"
        sentences.append(f"{who} fails {counted(more, 'more category', 'more categories')}.")
    evidence = _named_models(described[0]).index.append([category.index for category in failed]).unique()
    yield Finding.from_rows(
        " ".join(sentences),
        tidy.loc[evidence],
        measure="examples right",
        column="right",
        statistic="first",
        severity=Severity.FAULT,
        advice="Read its mistakes in the table predictions, and don't rely on the whole set's score for such examples.",
    )


def _is_weak(notes: str) -> bool:
    return bool(Kind.WEAK.among(caveats.split([notes])))


def _warnings(whole_sets: pd.DataFrame) -> Iterator[Finding]:
    """One finding, on the models that show no skill or give one answer."""
    shows_no_skill = whole_sets["caveats"].map(_is_weak) | whole_sets["one_answer"]
    never_shows_skill = shows_no_skill.groupby(whole_sets["model"], sort=False).all()
    clauses = []
    evidence = []
    for model, rows in whole_sets.groupby("model", sort=False):
        collapsed = rows[rows["one_answer"]]
        # If no model has any skill, the comparison says so.
        if never_shows_skill[model] and not never_shows_skill.all() and len(collapsed) < len(rows):
            unseen = ", without the rows that it was trained on" if has_overlap(rows) else ""
            clauses.append(f"{model} is not shown to beat always giving the commonest label on any set{unseen}")
            evidence += list(rows.index)
        if len(collapsed):
            clauses.append(f"{model} gives nearly every example the same answer on {listed(collapsed['title'])}")
            evidence += list(collapsed.index)
    if clauses:
        rows = whole_sets[whole_sets.index.isin(evidence)]
        yield Finding.from_rows(f"Take care: {'; '.join(clauses)}.", rows, severity=Severity.WARNING)


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    yield from _failures(tidy)
    yield from _warnings(tidy[tidy["by"] == ALL])


def _sizes(row: TidyRow) -> list[str]:
    return [f"{row['examples']:,}", str(row["classes"]), number(row["majority"], 1)]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    whole_sets = by_model(tidy[tidy["by"] == ALL], "dataset", plan, lambda row: [row["title"], *_sizes(row)])
    rounded = tidy[~tidy["precision"].isin(["fp32", ""])].drop_duplicates("model")
    return model_table(
        "Accuracy (%), with 95% intervals.",
        ["", "Examples", "Classes", "Commonest\nlabel"],
        tidy,
        plan,
        [Section(None, whole_sets), *category_sections(tidy, plan, _sizes)],
        *(f"Scored in {row.precision}: {row.model}." for row in rounded.itertuples()),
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
    findings=findings,
    text_columns=lambda _: ("title", "by", "category", "precision"),
    layout=layout,
)
