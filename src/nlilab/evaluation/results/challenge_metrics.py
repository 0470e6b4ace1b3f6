"""Scores other than accuracy: how many contrast groups are wholly right, and the metrics of each set's authors."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import ALL, Board, Model, boards, merged
from nlilab.evaluation.model_tables import by_model, category_sections, message_section, model_table
from nlilab.evaluation.score_notes import (
    NOTE_COLUMNS,
    count_in_words,
    fair_values,
    has_overlap,
    mean_count,
    over_seeds,
    unseen_columns,
    without_trained_rows,
    without_unused_notes,
)
from nlilab.findings import Finding
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table
from nlilab.stats import seeds
from nlilab.stats.intervals import Interval
from nlilab.stats.resampled_metrics import labels_interval, matthews_of, weighted_f1_of
from nlilab.wording import listed

COLUMNS = [
    "model",
    "dataset",
    "title",
    "metric",
    "by",
    "category",
    "count",
    "value",
    "low",
    "high",
    "caveats",
    "two_labels",
]
_TITLES = {
    "groups_right": "Contrast groups that are wholly right",
    "matthews": "Matthews correlation (R3), times 100",
    "weighted_f1": "F1, weighted by the size of each class",
    "two_class_accuracy": "Accuracy with two classes",
    "neutral_only_accuracy": "Accuracy as its authors count it, with the answer contradiction always wrong",
    "performance_loss": "Wrong once a negation is removed, of the pairs whose original is right",
}


class _Score(NamedTuple):
    """One metric on one category. Each function below gives None where its metric has no meaning."""

    interval: Interval
    counted: np.ndarray
    """The rows that it counts."""


def _percent(board: Board, is_true: np.ndarray, counted: np.ndarray) -> _Score:
    return _Score(board.accuracy(is_true, counted), counted)


def _groups_right(board: Board, scoring: Scoring, rows: np.ndarray) -> _Score | None:
    """Only for a category that splits no group. Each group is counted at its first row."""
    in_a_group = [row for row in rows if board.examples[row].get("group")]
    groups = np.unique(board.group_starts[in_a_group])
    members = np.flatnonzero(np.isin(board.group_starts, groups))
    if not len(groups) or not np.isin(members, rows).all():
        return None
    with_a_mistake = board.group_starts[~board.right(scoring)]
    return _percent(board, ~np.isin(board.all_rows, with_a_mistake), groups)


def _performance_loss(board: Board, scoring: Scoring, rows: np.ndarray) -> _Score | None:
    """The edited examples that are wrong, of those whose original, the first of their group, is right."""
    right = board.right(scoring)
    is_edited = board.group_starts != board.all_rows
    has_right_original = right[board.group_starts]
    counted = rows[(is_edited & has_right_original)[rows]]
    if not len(counted):
        return None
    return _percent(board, ~right, counted)


def _two_class_accuracy(board: Board, scoring: Scoring, rows: np.ndarray) -> _Score | None:
    right = merged(scoring.predictions["predicted"], where=True) == merged(board.gold, where=True)
    return _percent(board, right, rows)


def _neutral_only_accuracy(board: Board, scoring: Scoring, rows: np.ndarray) -> _Score | None:
    """A model with two labels has no neutral to give, so it has no such score."""
    answers = scoring.predictions["predicted"]
    if scoring.two_class or answers.eq("not_entailment").any():
        return None
    return _percent(board, board.right(scoring) & answers.ne("contradiction").to_numpy(), rows)


def _labels_and_answers(board: Board, scoring: Scoring, rows: np.ndarray) -> tuple[list[str], list[str]]:
    where = board.is_merged(scoring)
    gold = merged(board.gold, where)
    predicted = merged(scoring.predictions["predicted"], where)
    return gold[rows].tolist(), predicted[rows].tolist()


def _matthews(board: Board, scoring: Scoring, rows: np.ndarray) -> _Score | None:
    """Nothing correlates with a label that never varies."""
    gold, predicted = _labels_and_answers(board, scoring, rows)
    if len(set(gold)) == 1:
        return None
    return _Score(labels_interval(matthews_of, gold, predicted, board.clusters[rows]), rows)


def _weighted_f1(board: Board, scoring: Scoring, rows: np.ndarray) -> _Score | None:
    gold, predicted = _labels_and_answers(board, scoring, rows)
    return _Score(labels_interval(weighted_f1_of, gold, predicted, board.clusters[rows]), rows)


_METRICS = {
    "groups_right": _groups_right,
    "matthews": _matthews,
    "weighted_f1": _weighted_f1,
    "two_class_accuracy": _two_class_accuracy,
    "neutral_only_accuracy": _neutral_only_accuracy,
    "performance_loss": _performance_loss,
}
_ON_GROUPS = ("groups_right", "performance_loss")


def _metrics_of(board: Board) -> Iterator[str]:
    if (board.group_starts != board.all_rows).any():
        yield "groups_right"
    yield from board.record.get("metrics", ())


def _seeds_scores(board: Board, model: Model, metric: str, rows: np.ndarray) -> list[_Score]:
    scores = (_METRICS[metric](board, seed, rows) for seed in model.seeds)
    return [score for score in scores if score is not None]


def _pooled(metric: str, scores: Sequence[_Score]) -> Interval:
    if not scores:
        return Interval(np.nan)
    lowest = -100 if metric == "matthews" else 0
    return seeds.pooled([score.interval for score in scores], lowest, [len(score.counted) for score in scores])


def _unseen_score(board: Board, model: Model, metric: str, rows: np.ndarray) -> Interval:
    """A metric on contrast groups leaves out the whole of a group that was partly trained on."""
    if metric in _ON_GROUPS:
        rows = rows[~np.isin(board.group_starts[rows], board.group_starts[model.trained_on])]
    return _pooled(metric, _seeds_scores(board, model, metric, rows) if len(rows) else [])


def _rows(board: Board, by: Sequence[str]) -> Iterator[TidyRow]:
    for metric, category, model in product(_metrics_of(board), board.categories(by), board.models):
        scores = _seeds_scores(board, model, metric, category.rows)
        if not scores:
            continue
        whole = _pooled(metric, scores)
        fewest_counted = min((score.counted for score in scores), key=board.count_clusters)
        yield {
            **board.about(model),
            "seeds": len(scores),
            "metric": metric,
            "by": category.by,
            "category": category.name,
            "count": mean_count([len(score.counted) for score in scores]),
            **whole._asdict(),
            **unseen_columns(whole, category.rows, model.trained_on, partial(_unseen_score, board, model, metric)),
            "caveats": board.caveats(*model.seeds, rows=fewest_counted),
            "two_labels": board.has_two_labels(model.seeds[0]),
        }


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    rows = [row for board in boards(scorings, by) for row in _rows(board, by)]
    return without_unused_notes(pd.DataFrame(rows, columns=[*COLUMNS, *NOTE_COLUMNS]))


def groups_wholly_right(row: pd.Series) -> int:
    return round(row["value"] * row["count"] / 100)


def _groups_in_words(row: pd.Series) -> str:
    text = f"{groups_wholly_right(row):,} of {count_in_words(row['count'])} in {row['title']}"
    remarks = over_seeds(row)
    if row.get("overlap") and np.isnan(row["unseen_value"]):
        remarks += " after training on every group"
    elif row.get("overlap"):
        remarks += f" or {row['unseen_value']:.1f}% of the groups that it was not trained on"
    return f"{text} ({remarks.strip()})" if remarks else text


def _groups_finding(rows: pd.DataFrame) -> Finding:
    # Two labels are easier, and are not to be set beside three.
    has_two_labels = rows["two_labels"].astype(bool)
    all_have_two = has_two_labels.groupby(rows["dataset"]).transform("all")
    compared = rows[~has_two_labels | all_have_two]
    merits = fair_values(compared).fillna(-1)
    best = compared.loc[merits.groupby(compared["dataset"], sort=False).idxmax()]

    counts = listed(_groups_in_words(row) for _, row in best.iterrows())
    has_rivals = rows["model"].nunique() > 1
    who = "the best model on each set" if has_rivals else rows["model"].iloc[0]
    text = f"Of the contrast groups, each a few nearly identical examples, {who} gets {counts} wholly right."
    if has_rivals and has_overlap(compared):
        text += " Models are ranked by the groups that they were not trained on."
    if len(compared) < len(rows):
        text += " Models with only two labels are left out."
    return Finding.from_rows(text, best, measure="groups wholly right", number=groups_wholly_right(best.iloc[0]))


def _authors_score(row: TidyRow) -> str:
    unseen = without_trained_rows(row).removeprefix(", ")
    text = f"{row['model']} gets {row['value']:.1f}%{over_seeds(row)}"
    return f"{text} ({unseen})" if unseen else text


def _authors_score_finding(rows: pd.DataFrame) -> Finding:
    scores = listed(map(_authors_score, rows.to_dict("records")))
    text = f"The authors of {rows['title'].iloc[0]} count the answer contradiction as wrong. By their score, {scores}."
    return Finding.from_rows(
        text, rows, measure="accuracy (%)", column="value", statistic="first", interval=("low", "high")
    )


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    whole_sets = tidy[tidy["by"] == ALL]
    groups = whole_sets[whole_sets["metric"] == "groups_right"]
    if len(groups):
        yield _groups_finding(groups)
    neutral_only = whole_sets[whole_sets["metric"] == "neutral_only_accuracy"]
    for _, rows in neutral_only.groupby("dataset", sort=False):
        yield _authors_score_finding(rows)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    whole_sets = []
    categories: list[Section] = []
    for metric, part in tidy.groupby("metric", sort=False):
        rows = by_model(part[part["by"] == ALL], "dataset", plan, lambda row: [row["title"]])
        whole_sets.append(Section(Cell(_TITLES[metric]), rows))
        categories += category_sections(part, plan, lambda _: [], f". {_TITLES[metric]}")
    sections = [*whole_sets, *categories]
    if not sections:
        sections = [message_section("None of these sets has contrast groups, or a metric other than accuracy.")]
    return model_table("Other scores (%), with 95% intervals.", [""], tidy, plan, sections)


ANALYSIS = Analysis(
    title="Contrast groups, and the authors' metrics",
    question="How many groups of nearly identical examples does each model get wholly right?",
    caption="A contrast group is a few examples that differ by a small edit. A model that relies on a shortcut gets "
    "some of each group right, and few whole groups. Any other metric is the one that the set's authors used.",
    group="evaluation",
    place=3,
    needs=("scorings",),
    settings=("by",),
    compute=compute,
    findings=findings,
    text_columns=lambda _: ("title", "by", "category"),
    layout=layout,
)
