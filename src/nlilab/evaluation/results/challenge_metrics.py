"""Scores other than accuracy: how many contrast groups are wholly right, and the metrics of each set's authors."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import ALL, Board, boards, merged
from nlilab.evaluation.model_tables import by_model, category_sections, model_table
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table
from nlilab.stats import resampled_metrics
from nlilab.stats.intervals import Interval
from nlilab.wording import listed

Measured = tuple[Interval, np.ndarray] | None
"""With the rows that it counts. None where it has no meaning."""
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


def _groups_right(board: Board, one: Scoring, rows: np.ndarray) -> Measured:
    """Only for a category that splits no group. Each group is counted at its first row."""
    counted = np.unique(board.group_starts[[row for row in rows if board.examples[row].get("group")]])
    if not len(counted) or not np.isin(np.flatnonzero(np.isin(board.group_starts, counted)), rows).all():
        return None
    return board.accuracy(~np.isin(board.all_rows, board.group_starts[~board.right(one)]), counted), counted


def _performance_loss(board: Board, one: Scoring, rows: np.ndarray) -> Measured:
    right = board.right(one)
    counted = rows[(right[board.group_starts] & (board.group_starts != board.all_rows))[rows]]
    return (board.accuracy(~right, counted), counted) if len(counted) else None


def _two_class_accuracy(board: Board, one: Scoring, rows: np.ndarray) -> Measured:
    return board.accuracy(merged(one.predictions["predicted"], True) == merged(board.gold, True), rows), rows


def _neutral_only_accuracy(board: Board, scoring: Scoring, rows: np.ndarray) -> Measured:
    """A model with two labels has no neutral to give, so it has no such score."""
    if scoring.two_class or scoring.predictions["predicted"].eq("not_entailment").any():
        return None
    return board.accuracy(
        board.right(scoring) & scoring.predictions["predicted"].ne("contradiction").to_numpy(), rows
    ), rows


def _labels_and_answers(board: Board, scoring: Scoring, rows: np.ndarray) -> tuple[list[str], list[str]]:
    where = board.is_merged(scoring)
    return merged(board.gold, where)[rows].tolist(), merged(scoring.predictions["predicted"], where)[rows].tolist()


def _matthews(board: Board, scoring: Scoring, rows: np.ndarray) -> Measured:
    """Nothing correlates with a label that never varies."""
    gold, predicted = _labels_and_answers(board, scoring, rows)
    if len(set(gold)) == 1:
        return None
    return resampled_metrics.labels_interval(resampled_metrics.matthews_of, gold, predicted, board.clusters[rows]), rows


def _weighted_f1(board: Board, scoring: Scoring, rows: np.ndarray) -> Measured:
    gold, predicted = _labels_and_answers(board, scoring, rows)
    interval = resampled_metrics.labels_interval(
        resampled_metrics.weighted_f1_of, gold, predicted, board.clusters[rows]
    )
    return interval, rows


_METRICS = {
    "groups_right": _groups_right,
    "matthews": _matthews,
    "weighted_f1": _weighted_f1,
    "two_class_accuracy": _two_class_accuracy,
    "neutral_only_accuracy": _neutral_only_accuracy,
    "performance_loss": _performance_loss,
}


def _metrics_of(board: Board) -> Iterator[str]:
    if (board.group_starts != board.all_rows).any():
        yield "groups_right"
    yield from board.record.get("metrics", ())


def _rows(board: Board, by: Sequence[str]) -> Iterator[TidyRow]:
    categories = list(board.categories(by))
    for metric, (column, category, rows), scoring in product(_metrics_of(board), categories, board.scorings):
        if measured := _METRICS[metric](board, scoring, rows):
            interval, counted = measured
            yield {
                **board.about(scoring),
                **{"metric": metric, "by": column, "category": category, "count": len(counted)},
                **interval._asdict(),
                "caveats": board.caveats(scoring, rows=counted),
                "two_labels": board.has_two_labels(scoring),
            }


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame([row for board in boards(scorings, by) for row in _rows(board, by)], columns=COLUMNS)


def _groups(rows: pd.DataFrame) -> str:
    # Two labels are easier, and are not to be set beside three.
    easier = rows["two_labels"].astype(bool)
    counted = rows[~easier | easier.groupby(rows["dataset"]).transform("all")]
    best = counted.loc[counted.groupby("dataset", sort=False)["value"].idxmax()].to_dict("records")
    counts = listed(
        f"{round(row['value'] * row['count'] / 100):,} of {row['count']:,} in {row['title']}" for row in best
    )
    who = "the best model on each set gets" if rows["model"].nunique() > 1 else f"{rows['model'].iloc[0]} gets"
    left_out = " Models with only two labels are left out." if len(counted) < len(rows) else ""
    return f"Of the contrast groups, each a few nearly identical examples, {who} {counts} wholly right.{left_out}"


def _authors_score(rows: pd.DataFrame) -> str:
    scores = listed(f"{row['model']} gets {row['value']:.1f}%" for row in rows.to_dict("records"))
    return f"The authors of {rows['title'].iloc[0]} count the answer contradiction as wrong. By their score, {scores}."


def overview(tidy: pd.DataFrame) -> Iterator[str]:
    whole = tidy[tidy["by"] == ALL]
    groups, strict = (whole[whole["metric"] == metric] for metric in ("groups_right", "neutral_only_accuracy"))
    if len(groups):
        yield _groups(groups)
    yield from (_authors_score(rows) for _, rows in strict.groupby("dataset", sort=False))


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
    settings=("by",),
    compute=compute,
    overview=overview,
    text_columns=lambda _: ("title", "by", "category"),
    layout=layout,
)
