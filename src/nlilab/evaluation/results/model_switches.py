"""How often negating the premise changes each evaluated model's prediction, as in Ross et al.'s Table 1."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.errors import NothingToShow
from nlilab.evaluation.boards import TOO_FEW, Board, Model
from nlilab.evaluation.model_tables import by_model, message_section, model_table, unseen_estimate
from nlilab.evaluation.score_notes import (
    NOTE_COLUMNS,
    count_in_words,
    mean_count,
    over_seeds,
    unseen_columns,
    without_unused_notes,
)
from nlilab.findings import Finding
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Section, Table, with_interval
from nlilab.stats import seeds
from nlilab.stats.intervals import Interval
from nlilab.stats.logits import has_collapsed
from nlilab.wording import listed

COLUMNS = ["model", "pairs", "original", "count", "value", "low", "high", "caveats"]
_NOT_RUN = (
    "Saved predictions can't be run on the pairs. A served model is run on them only if the option pairs is given."
)
_SIDES = {"entailed": True, "not_entailed": False}


def _is_entailed(scoring: Scoring) -> np.ndarray:
    return scoring.predictions["predicted"].eq("entailment").to_numpy()


def _counted(scoring: Scoring, side: str, originals: np.ndarray) -> np.ndarray:
    """Those of the `originals` that get this answer, and whose edit gets any. An edit's row follows its original's."""
    has_both_answers = scoring.is_answered[originals] & scoring.is_answered[originals + 1]
    return originals[has_both_answers & (_is_entailed(scoring)[originals] == _SIDES[side])]


def _rate_of(board: Board, model: Model, side: str, originals: np.ndarray) -> Interval:
    """Over all the seeds' predictions, so that it is the mean count of switches over the mean count of pairs."""
    rates = []
    counts = []
    for seed in model.seeds:
        entailed = _is_entailed(seed)
        rows = _counted(seed, side, originals)
        if len(rows):
            rates.append(board.accuracy(entailed != np.roll(entailed, -1), rows))
            counts.append(len(rows))
    return seeds.pooled(rates, weights=counts) if rates else Interval(np.nan)


def _caveats(board: Board, scoring: Scoring) -> list[str]:
    notes = [*board.record["caveats"], *scoring.record["caveats"], *scoring.cut_caveats(), *scoring.no_answer_caveats()]
    if scoring.answers_nearly_all() and has_collapsed([list(_is_entailed(scoring)[scoring.is_answered])]):
        wording = f"{scoring.model} gives nearly all of the original and edited inputs the same answer."
        notes.append(Kind.COLLAPSED.says(wording))
    return notes + board.training_caveats[scoring.model]


def _rows(board: Board, model: Model) -> Iterator[TidyRow]:
    originals = board.all_rows[::2]
    has_trained_side = model.trained_on | np.roll(model.trained_on, -1)  # it is read only at the originals
    notes = [note for seed in model.seeds for note in _caveats(board, seed)]
    for side in _SIDES:
        counts = [len(_counted(seed, side, originals)) for seed in model.seeds]
        rate_on = partial(_rate_of, board, model, side)
        rate = rate_on(originals)
        too_few = [TOO_FEW] if np.isnan(rate.low) else []
        yield {
            "model": model.name,
            "pairs": board.name,
            "original": side,
            "count": mean_count(counts),
            **rate._asdict(),
            "seeds": len(counts),
            **unseen_columns(rate, originals, has_trained_side, rate_on),
            "caveats": caveats.join(notes, too_few),
        }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    scorings = list(scorings)
    with_labels = [scoring for scoring in scorings if scoring.is_comparable]
    if not with_labels and any(scoring.has_only_scores for scoring in scorings):
        raise NothingToShow("no model gives labels for the pairs")
    rows: list[TidyRow] = []
    if with_labels:
        board = Board(with_labels)
        rows = [row for model in board.models for row in _rows(board, model)]
    return without_unused_notes(pd.DataFrame(rows, columns=[*COLUMNS, *NOTE_COLUMNS]))


def switch_count(row: pd.Series) -> int:
    return round(row["value"] * row["count"] / 100)


def _lacks_answers(row: pd.Series) -> bool:
    return bool(Kind.NO_ANSWER.among(caveats.split([row["caveats"]])))


def _undone(row: pd.Series) -> str:
    counted = f"{switch_count(row):,} of the {count_in_words(row['count'])} that {row['model']} makes{over_seeds(row)}"
    if row.get("overlap"):
        counted += f" (it was trained on a side of {row['overlap']:,} of the pairs)"
    return f"{counted} where it answers both sides" if _lacks_answers(row) else counted


def _without_entailments(rows: pd.DataFrame) -> list[str]:
    """Sentences on the models that have no prediction of entailment to undo."""
    lacking_answers = [row["model"] for _, row in rows.iterrows() if _lacks_answers(row)]
    answering = [model for model in rows["model"] if model not in lacking_answers]
    sentences = []
    if answering:
        sentences.append(f"No original is called entailed by {listed(answering, 'or')}.")
    for model in lacking_answers:
        sentences.append(f"{model} has no pair in which it calls the original entailed and also answers the edit.")
    return sentences


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    from_entailed = tidy[tidy["original"] == "entailed"]
    with_entailments = from_entailed[from_entailed["count"] > 0]
    without = from_entailed[from_entailed["count"] == 0]
    if with_entailments.empty:
        return
    first = with_entailments.iloc[0]
    if first["pairs"] == "bundled":
        edit = "On nlilab's own pairs, negating the premise"
    else:
        edit = f"The edit in {first['pairs']}"
    counts = listed(_undone(row) for _, row in with_entailments.iterrows())
    text = " ".join([f"{edit} undoes these predictions of entailment: {counts}.", *_without_entailments(without)])
    evidence = pd.concat([with_entailments, without])
    yield Finding.from_rows(text, evidence, measure="predictions of entailment undone", number=switch_count(first))


def _rate(row: TidyRow) -> str:
    rate = with_interval(row["value"], row["low"], row["high"], 1)
    return f"{rate} of {count_in_words(row['count'])}{unseen_estimate(row)}"


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    rows = by_model(tidy, "original", plan, lambda row: [f"From {row['original'].replace('_', ' ')}"], _rate)
    section = Section(None, rows) if rows else message_section(_NOT_RUN)
    notes = [_NOT_RUN] if 0 < tidy["model"].nunique() < len(plan["evaluated"]) else []
    caption = "The share (%) of predictions that change under the edit, with 95% intervals."
    return model_table(caption, [""], tidy, plan, [section], *notes)


ANALYSIS = Analysis(
    title="Switch rates under negation",
    question="How often does negating the premise change each evaluated model's prediction?",
    caption="A switch rate is the share of the pairs with one prediction, entailed or not entailed, that get the other "
    "after the edit. In the bundled pairs every original is entailed, and no negated one is.",
    group="evaluation",
    place=6,
    needs=("edit_scorings",),
    compute=compute,
    findings=findings,
    layout=layout,
)
