"""Which model wins on which set."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, Model, boards
from nlilab.evaluation.comparison_findings import findings
from nlilab.evaluation.failed_categories import Place, failed_categories
from nlilab.evaluation.model_tables import seed_count
from nlilab.evaluation.score_notes import (
    mean_count,
    without_unused_notes,
)
from nlilab.evaluation.winners import Lead, Match, clear_leads
from nlilab.outputs import Scoring
from nlilab.records import TidyRow

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from nlilab.reporting.figure import Style


def _rivals(board: Board, model: Model) -> list[Model]:
    """A model that was trained on too much of the set is nobody's rival there."""
    return [rival for rival in board.models if rival is not model and board.can_judge(rival)]


def _leads_on(board: Board, model: Model, rival: Model, rows: np.ndarray) -> bool:
    unseen = np.intersect1d(rows, board.unseen(model, rival))
    return len(unseen) > 0 and Match(board, model, rival).lead(unseen).low > 0


def _worst_failure(board: Board, model: Model, by: Sequence[str], failed: set[Place]) -> TidyRow:
    """The columns on the category that the model fails worst, which its score on the whole set hides."""
    failures = [
        category
        for category in board.categories(by)
        if Place(model.name, board.name, category.by, category.name) in failed
    ]
    if not failures:
        return {"failed_by": "", "failed_category": "", "failed_examples": 0, "failed_right": 0, "leads_there": False}
    right = board.right_by_seed(model)
    worst = min(failures, key=lambda category: right[:, category.rows].mean())
    rivals = _rivals(board, model)
    return {
        "failed_by": worst.by,
        "failed_category": worst.name,
        "failed_examples": len(worst.rows),
        "failed_right": mean_count(right[:, worst.rows].sum(axis=1)),
        "leads_there": bool(rivals) and all(_leads_on(board, model, rival, worst.rows) for rival in rivals),
    }


def _row(board: Board, model: Model, leads: set[Lead], is_only_model: bool) -> TidyRow:
    first = model.seeds[0]
    rivals = [rival.name for rival in _rivals(board, model)]
    is_ahead = [Lead(board.name, ahead=model.name, behind=rival) in leads for rival in rivals]
    is_behind = [Lead(board.name, ahead=rival, behind=model.name) in leads for rival in rivals]
    unseen = board.unseen(model)
    return {
        **board.about(model),
        "examples": len(board.examples),
        "out_of": len(first.test_examples),
        **board.accuracy_columns(model, board.right_by_seed(model), board.all_rows),
        "majority": 100 * board.baseline(first).mean(),
        "unseen_majority": 100 * board.baseline(first, unseen).mean() if len(unseen) else np.nan,
        "judged": board.can_judge(model),
        "classes": 2 if board.is_merged(first).all() else 3,
        "beats_majority": model.name in board.above_baseline,
        # A model doesn't win a set by being the only one that was scored on it.
        "beats_all": all(is_ahead) if rivals else is_only_model and board.can_judge(model),
        "beaten": any(is_behind),
        "caveats": board.caveats(*model.seeds, rows=board.all_rows),
        "two_labels": board.has_two_labels(first),
        "two_class_value": board.two_class_accuracy(model),
    }


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    every_board = boards(scorings, by)
    leads = clear_leads(every_board)
    failed = failed_categories(every_board, by)
    names = {model.name for board in every_board for model in board.models}
    rows = []
    for board in every_board:
        for model in board.models:
            row = _row(board, model, leads, is_only_model=len(names) == 1)
            rows.append(row | _worst_failure(board, model, by, failed))
    return without_unused_notes(pd.DataFrame(rows), also_on_overlap=["unseen_majority", "judged"])


def _set_labels(tidy: pd.DataFrame, style: "Style") -> dict[str, str]:
    labels = {}
    for row in tidy.to_dict("records"):
        label = style.wrapped(row["title"], 4)
        if row["examples"] < row["out_of"]:
            label += f"\n{row['examples']:,} of {row['out_of']:,}"
        labels[row["dataset"]] = label
    return labels


def _model_label(rows: pd.DataFrame, tidy: pd.DataFrame, style: "Style") -> str:
    label = style.wrapped(rows["model"].iloc[0], 2) + seed_count(rows)
    if label.startswith("_"):  # matplotlib would leave it out of the legend
        label = "\N{ZERO WIDTH SPACE}" + label
    most_classes = tidy.groupby("dataset")["classes"].max()
    if (rows["classes"] < rows["dataset"].map(most_classes)).any():
        label += " (two classes)"
    return label


def _draw_models(axes: "Axes", tidy: pd.DataFrame, places: dict[str, int], style: "Style") -> None:
    """Each model has a lane within the band of each set."""
    models = tidy["model"].unique()
    half_lane = 0.4 / len(models)
    for lane, (model, colour, marker) in enumerate(zip(models, cycle(style.colours), cycle("osD^vPX"))):
        rows = tidy[tidy["model"] == model]
        heights = rows["dataset"].map(places) + 0.8 * ((lane + 0.5) / len(models) - 0.5)
        axes.hlines(heights, rows["low"], rows["high"], color=colour, linewidth=1.2)
        label = "The commonest label" if lane == 0 else ""
        axes.vlines(rows["majority"], heights - half_lane, heights + half_lane, color="0.2", linewidth=0.6, label=label)
        label = _model_label(rows, tidy, style)
        axes.plot(rows["value"], heights, marker, color=colour, markersize=4, label=label, clip_on=False)
        if "overlap" in rows:
            unseen = rows["unseen_value"].where(rows["overlap"] > 0)
            axes.plot(unseen, heights, marker, color=colour, markersize=4, markerfacecolor="white", clip_on=False)
    if "overlap" in tidy:
        label = "Without the rows that it was trained on"
        axes.plot([], [], "o", color="0.2", markersize=4, markerfacecolor="white", label=label)


def draw(tidy: pd.DataFrame, style: "Style") -> "Figure":
    labels = _set_labels(tidy, style)
    model_count = tidy["model"].nunique()
    figure = style.figure(0.9 + 0.09 * model_count + len(labels) * (0.16 + 0.055 * model_count))
    axes = figure.subplots()
    for place in range(0, len(labels), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="0.96", linewidth=0)
    _draw_models(axes, tidy, {dataset: place for place, dataset in enumerate(labels)}, style)
    axes.set_yticks(range(len(labels)), list(labels.values()))
    axes.set(xlabel="Accuracy (%), with its 95% interval", xlim=(0, 100), ylim=(len(labels) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


ANALYSIS = Analysis(
    title="Which model wins where",
    question="Which model is best on which test set?",
    caption="Each model's accuracy on each set. A model is called best only if paired tests show that it beats the "
    "commonest label and every other model. The tests allow for the number of models and sets.",
    group="evaluation",
    place=1,
    needs=("scorings",),
    settings=("by",),
    compute=compute,
    findings=findings,
    text_columns=lambda _: ("title", "failed_by", "failed_category"),
    draw=draw,
)
