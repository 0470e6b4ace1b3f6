"""Whether a model is right as often as its probabilities say."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, Model, boards
from nlilab.evaluation.model_tables import by_model, estimate, message_section, model_table
from nlilab.evaluation.score_notes import NOTE_COLUMNS, over_seeds, unseen_columns, without_unused_notes
from nlilab.findings import Finding, Severity
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, number
from nlilab.stats import proportions, seeds
from nlilab.stats.intervals import Interval
from nlilab.wording import counted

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


def _brier_score(board: Board, scoring: Scoring) -> float:
    """The mean squared distance of the probabilities from the label, over the classes that each example has."""
    on_label = board.probability(scoring, board.gold)
    with_two_classes = 2 * (1 - on_label) ** 2
    with_all_classes = (scoring.probabilities**2).sum(axis=1) - 2 * on_label + 1
    return float(np.where(board.is_merged(scoring), with_two_classes, with_all_classes)[scoring.is_answered].mean())


def _gap(confidence: np.ndarray, right: np.ndarray, clusters: np.ndarray, rows: np.ndarray) -> Interval:
    """The first two are [seeds, examples], and each seed's confidence is set against its own accuracy."""
    by_seed = zip(confidence[:, rows], right[:, rows], strict=True)
    return seeds.pooled([proportions.difference(*of_seed, clusters[rows]) for of_seed in by_seed], lowest=-100)


def _row(board: Board, model: Model) -> TidyRow:
    # Without an answer, there is no confidence.
    rows = np.flatnonzero(np.all([seed.is_answered for seed in model.seeds], axis=0))
    all_confidence = np.array([board.probability(seed, seed.predictions["predicted"]) for seed in model.seeds])
    all_right = board.right_by_seed(model)
    gap_on = partial(_gap, all_confidence, all_right, board.clusters)
    gap = gap_on(rows)
    confidence = all_confidence[:, rows]
    right = all_right[:, rows]
    return {
        **board.about(model),
        "examples": len(rows),
        "confidence": 100 * confidence.mean(),
        "accuracy": 100 * right.mean(),
        **gap._asdict(),
        **unseen_columns(gap, rows, model.trained_on, gap_on),
        "ece": 100 * np.mean(list(map(expected_error, confidence, right))),
        "brier": np.mean([_brier_score(board, seed) for seed in model.seeds]),
        "caveats": board.caveats(*model.seeds, rows=rows),
        "p": seeds.p_of_own_lead(confidence, right, board.clusters[rows]),
    }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    """All the run's tests for overconfidence are one family. Their p-values are not kept."""
    rows = []
    for board in boards(scorings):
        rows += [_row(board, model) for model in board.models if not model.seeds[0].probabilities.empty]
    p_values = {place: row["p"] for place, row in enumerate(rows)}
    overconfident = proportions.holm(p_values, proportions.FALSE_ALARMS)
    for place, row in enumerate(rows):
        row["overconfident"] = place in overconfident
    return without_unused_notes(pd.DataFrame(rows, columns=[*COLUMNS, *NOTE_COLUMNS]))


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    overconfident = tidy[tidy["overconfident"].astype(bool)].sort_values("value", ascending=False, kind="stable")
    if overconfident.empty:
        return
    worst = overconfident.iloc[0]
    text = (
        f"The model {worst['model']} is overconfident on {worst['title']}: its answers have a mean probability of "
        f"{worst['confidence']:.1f}%, and {worst['accuracy']:.1f}% are right{over_seeds(worst)}."
    )
    if worst.get("overlap"):
        text += f" That includes {counted(worst['overlap'], 'row')} that it was trained on."
    if len(overconfident) > 1:
        text += f" That is the widest of {len(overconfident)} such gaps."
    yield Finding.from_rows(
        text,
        overconfident,
        measure="mean confidence (%)",
        column="confidence",
        statistic="first",
        severity=Severity.FAULT,
        advice="Don't read its probabilities as chances of being right until they are calibrated on held-out data.",
    )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def section(title: str, text: Callable[[TidyRow], str], *, folded: bool) -> Section:
        return Section(Cell(title), by_model(tidy, "dataset", plan, lambda row: [row["title"]], text), folded=folded)

    if tidy.empty:
        sections = [message_section("No model gave usable probabilities.")]
    else:
        sections = [
            section("Mean confidence minus accuracy (points)", estimate, folded=False),
            section("Expected calibration error (points)", lambda row: number(row["ece"], 1), folded=True),
            section("Brier score", lambda row: number(row["brier"], 3), folded=True),
        ]
    return model_table("Calibration. Nearer to zero is better.", [""], tidy, plan, sections)


ANALYSIS = Analysis(
    title="Calibration",
    question="Is each model right as often as its probabilities say?",
    caption="A model's confidence is the probability of its own answer. If it is calibrated, 80% of the answers that "
    "it gives with a confidence of 80% are right.",
    group="evaluation",
    place=5,
    needs=("scorings",),
    compute=compute,
    findings=findings,
    ranks_models=False,
    text_columns=lambda _: ("title",),
    layout=layout,
)
