"""How often negating the premise changes each evaluated model's prediction, as in Ross et al.'s Table 1."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.errors import NothingToShow
from nlilab.evaluation.boards import TOO_FEW, Board
from nlilab.evaluation.model_tables import by_model, message_section, model_table
from nlilab.findings import Finding
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Section, Table, with_interval
from nlilab.stats.intervals import Interval
from nlilab.stats.logits import has_collapsed
from nlilab.wording import listed

COLUMNS = ["model", "pairs", "original", "count", "value", "low", "high", "caveats"]


def _rows(scoring: Scoring) -> Iterator[TidyRow]:
    """The set's examples take turns: an original, and then its edit."""
    board = Board([scoring])
    entailed = scoring.predictions["predicted"].eq("entailment").to_numpy()
    differs_from_next = entailed != np.roll(entailed, -1)
    has_both_answers = scoring.is_answered[::2] & scoring.is_answered[1::2]  # [pairs]
    originals = board.all_rows[::2][has_both_answers]
    notes = [*board.record["caveats"], *scoring.record["caveats"], *scoring.cut_caveats(), *scoring.no_answer_caveats()]
    if scoring.answers_nearly_all() and has_collapsed([list(entailed[scoring.is_answered])]):
        wording = f"{scoring.model} gives nearly all of the original and edited inputs the same answer."
        notes.append(Kind.COLLAPSED.says(wording))

    sides = {"entailed": originals[entailed[originals]], "not_entailed": originals[~entailed[originals]]}
    for side, rows in sides.items():
        rate = board.accuracy(differs_from_next, rows) if len(rows) else Interval(np.nan)
        too_few = [TOO_FEW] if np.isnan(rate.low) else []
        yield {
            "model": scoring.model,
            "pairs": scoring.dataset,
            "original": side,
            "count": len(rows),
            **rate._asdict(),
            "caveats": caveats.join(notes, too_few),
        }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    rows: list[TidyRow] = []
    has_scores = False
    for scoring in scorings:
        if scoring.is_comparable:
            rows += _rows(scoring)
        has_scores = has_scores or scoring.has_only_scores
    if has_scores and not rows:
        raise NothingToShow("no model gives labels for the pairs")
    return pd.DataFrame(rows, columns=COLUMNS)


def switch_count(row: pd.Series) -> int:
    return round(row["value"] * row["count"] / 100)


def _lacks_answers(row: pd.Series) -> bool:
    return bool(Kind.NO_ANSWER.among(caveats.split([row["caveats"]])))


def _undone(row: pd.Series) -> str:
    counted = f"{switch_count(row):,} of the {row['count']:,} that {row['model']} makes"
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
    return f"{with_interval(row['value'], row['low'], row['high'], 1)} of {row['count']:,}"


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    rows = by_model(tidy, "original", plan, lambda row: [f"From {row['original'].replace('_', ' ')}"], _rate)
    section = Section(None, rows) if rows else message_section("Saved predictions can't be run on the pairs.")
    caption = "The share (%) of predictions that change under the edit, with 95% intervals."
    return model_table(caption, [""], plan, [section])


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
