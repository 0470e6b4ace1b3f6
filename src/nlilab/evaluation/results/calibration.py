"""Whether a model is right as often as its probabilities say."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, boards
from nlilab.evaluation.model_tables import by_model, estimate, model_table
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, number
from nlilab.stats import proportions

BINS = 10
COLUMNS = [
    "model",
    "dataset",
    "title",
    "examples",
    "confidence",
    "accuracy",
    "value",
    "low",
    "high",
    "ece",
    "brier",
    "caveats",
    "overconfident",
]


def expected_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The gap between confidence and accuracy within each of `BINS` equal ranges, weighted by its examples."""
    bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], confidence)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _row(board: Board, one: Scoring) -> TidyRow:
    confidence, right = board.probability(one, one.predictions["predicted"]), board.right(one)
    truth, squares = board.probability(one, board.gold), (one.probabilities**2).sum(axis=1)
    brier = np.where(board.is_merged(one), 2 * (1 - truth) ** 2, squares - 2 * truth + 1)
    excess = board.lead(confidence, right)
    return {
        **board.about(one),
        **{"examples": len(right), "confidence": 100 * confidence.mean(), "accuracy": 100 * right.mean()},
        **excess._asdict(),
        **{"ece": 100 * expected_error(confidence, right), "brier": brier.mean()},
        "caveats": board.caveats(one, rows=board.all_rows),
        "p": proportions.p_of_lead(confidence, right, board.clusters),
    }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    rows = [_row(board, one) for board in boards(scorings) for one in board.scorings if not one.probabilities.empty]
    passed = proportions.holm({place: row["p"] for place, row in enumerate(rows)}, proportions.FALSE_ALARMS)
    return pd.DataFrame([row | {"overconfident": place in passed} for place, row in enumerate(rows)], columns=COLUMNS)


def overview(tidy: pd.DataFrame) -> Iterator[str]:
    overconfident = tidy[tidy["overconfident"].astype(bool)]
    if overconfident.empty:
        return
    row = overconfident.loc[overconfident["value"].idxmax()]
    widest = f" That is the widest of {len(overconfident)} such gaps." if len(overconfident) > 1 else ""
    yield (
        f"The model {row['model']} is overconfident on {row['title']}: its answers have a mean probability of "
        f"{row['confidence']:.1f}%, and {row['accuracy']:.1f}% are right.{widest}"
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    parts = {
        "Mean confidence minus accuracy (points)": estimate,
        "Expected calibration error (points)": lambda row: number(row["ece"], 1),
        "Brier score": lambda row: number(row["brier"], 3),
    }
    sections = [
        Section(
            Cell(title), by_model(tidy, "dataset", plan, lambda row: [row["title"]], text), folded=text is not estimate
        )
        for title, text in parts.items()
    ]
    empty = [Section(None, [[Cell("No model gave usable probabilities.")]])]
    return model_table("Calibration. Nearer to zero is better.", [""], plan, sections if len(tidy) else empty)


ANALYSIS = Analysis(
    title="Calibration",
    question="Is each model right as often as its probabilities say?",
    caption="A model's confidence is the probability of its own answer. If it is calibrated, 80% of the answers that "
    "it gives with a confidence of 80% are right.",
    group="evaluation",
    place=5,
    needs=("scorings",),
    compute=compute,
    overview=overview,
    text_columns=lambda _: ("title",),
    layout=layout,
)
