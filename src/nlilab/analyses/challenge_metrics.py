"""Scores other than accuracy: how many contrast groups are wholly right, and the metrics of each set's authors."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.records import Plan, TidyRow
from nlilab.reporting.model_tables import by_model, category_sections, model_table
from nlilab.reporting.table import Cell, Section, Table
from nlilab.scoring import resampled_metrics
from nlilab.scoring.boards import ALL, Board, Scoring, boards, listed, merged
from nlilab.scoring.intervals import Interval, multi_bootstrap, within

Measured = tuple[Interval, np.ndarray] | None
"""With the rows that it counts. None where it has no meaning."""
COLUMNS = ["model", "dataset", "title", "metric", "by", "category", "count", "value", "low", "high", "caveats"]
_TITLES = {
    "groups_right": "Contrast groups that are wholly right",
    "matthews": "Matthews correlation (R3), times 100",
    "weighted_f1": "F1, weighted by the size of each class",
    "two_class_accuracy": "Accuracy with two classes",
    "performance_loss": "Wrong once a negation is removed, of the pairs whose original is right",
}


def _groups_right(board: Board, one: Scoring, rows: np.ndarray) -> Measured:
    """Only for a category that splits no group. Each group is counted at its first row."""
    counted = np.unique(board.firsts[[row for row in rows if board.examples[row].get("group")]])
    if not len(counted) or not np.isin(np.flatnonzero(np.isin(board.firsts, counted)), rows).all():
        return None
    return board.accuracy(~np.isin(board.everything, board.firsts[~board.right(one)]), counted), counted


def _performance_loss(board: Board, one: Scoring, rows: np.ndarray) -> Measured:
    right = board.right(one)
    counted = rows[(right[board.firsts] & (board.firsts != board.everything))[rows]]
    return (board.accuracy(~right, counted), counted) if len(counted) else None


def _two_class_accuracy(board: Board, one: Scoring, rows: np.ndarray) -> Measured:
    return board.accuracy(merged(one.predictions["predicted"], True) == merged(board.gold, True), rows), rows


def _of_labels(metric: Callable[..., np.ndarray]) -> Callable[[Board, Scoring, np.ndarray], Measured]:
    def measure(board: Board, one: Scoring, rows: np.ndarray) -> Measured:
        gold, predicted = (
            merged(labels, board.is_merged(one))[rows] for labels in (board.gold, one.predictions["predicted"])
        )
        scores = 100 * metric(list(gold), list(predicted), board.clusters[rows])
        return within(multi_bootstrap(scores[:, None]), -100, 100), rows

    return measure


_METRICS = {
    "groups_right": _groups_right,
    "matthews": _of_labels(resampled_metrics.matthews),
    "weighted_f1": _of_labels(resampled_metrics.weighted_f1),
    "two_class_accuracy": _two_class_accuracy,
    "performance_loss": _performance_loss,
}


def _rows(board: Board, by: Sequence[str]) -> Iterator[TidyRow]:
    grouped, categories = bool((board.firsts != board.everything).any()), list(board.categories(by))
    for metric in [*["groups_right"] * grouped, *board.record.get("metrics", ())]:
        for column, category, rows in categories:
            for one in board.scorings:
                if measured := _METRICS[metric](board, one, rows):
                    interval, counted = measured
                    place = {"metric": metric, "by": column, "category": category, "count": len(counted)}
                    yield board.about(one) | place | interval._asdict() | {"caveats": board.caveats(one, rows=counted)}


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame([row for board in boards(scorings, by) for row in _rows(board, by)], columns=COLUMNS)


def overview(tidy: pd.DataFrame) -> Iterator[str]:
    whole = tidy[(tidy["metric"] == "groups_right") & (tidy["by"] == ALL)]
    merged = whole["caveats"].str.contains("has two labels")  # which is easier, and not to be set beside three
    whole = whole[~merged | merged.groupby(whole["dataset"]).transform("all")]
    if best := whole.loc[whole.groupby("dataset", sort=False)["value"].idxmax()].to_dict("records"):
        shares = listed(f"{row['value']:.1f}% in {row['title']}" for row in best)
        who = "any model gets wholly right is at best" if whole["model"].nunique() > 1 else "it gets wholly right is"
        yield (
            f"The share of contrast groups that {who} {shares}."
            + " Where some models have three labels, only those count." * (len(whole) < len(merged))
        )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections, folded = [], list[Section]()
    for metric, part in tidy.groupby("metric", sort=False):
        rows = by_model(part[part["by"] == ALL], "dataset", plan, lambda row: [row["title"]])
        sections.append(Section(Cell(_TITLES[metric]), rows))
        folded += category_sections(part, plan, lambda _: [], f". {_TITLES[metric]}")
    empty = [Section(None, [[Cell("None of these sets has contrast groups, or a metric other than accuracy.")]])]
    return model_table("Other scores (%), with 95% intervals.", [""], plan, [*sections, *folded] or empty)


ANALYSIS = Analysis(
    title="Contrast groups, and the authors' metrics",
    question="How many groups of nearly identical examples does each model get wholly right?",
    caption="A contrast group is a few examples that differ by a small edit. A model that relies on a shortcut gets "
    "some of each group right, and few whole groups. Any other metric is the one that the set's authors used.",
    group="evaluation",
    place=3,
    needs=("scorings",),
    settings=("evaluation.by",),
    compute=compute,
    overview=overview,
    text_columns=lambda _: ("title", "by", "category"),
    layout=layout,
)
