"""How often negating the premise changes each evaluated model's prediction, as in Ross et al.'s Table 1."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.evaluation.boards import TOO_FEW, Board
from nlilab.evaluation.model_tables import by_model, model_table
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, with_interval
from nlilab.stats.intervals import Interval
from nlilab.stats.logits import has_collapsed
from nlilab.wording import listed

COLUMNS = ["model", "pairs", "original", "count", "value", "low", "high", "caveats"]


def _rows(one: Scoring) -> Iterator[TidyRow]:
    """The set's examples take turns: an original, and then its edit."""
    board, entailed = Board([one]), one.predictions["predicted"].eq("entailment").to_numpy()
    switched, originals = entailed != np.roll(entailed, -1), board.all_rows[::2]
    notes = [*board.record["caveats"], *one.record["caveats"], *one.cut_caveats()]
    wording = f"{one.model} gives nearly all of the original and edited inputs the same answer."
    notes += [Kind.COLLAPSED.says(wording)] * has_collapsed([list(entailed)])
    for side, wanted in {"entailed": True, "not_entailed": False}.items():
        rows = originals[entailed[originals] == wanted]
        rate = board.accuracy(switched, rows) if len(rows) else Interval(np.nan)
        about = {"model": one.model, "pairs": one.dataset, "original": side, "count": len(rows)}
        yield about | rate._asdict() | {"caveats": caveats.join(notes, [TOO_FEW] * bool(np.isnan(rate.low)))}


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    return pd.DataFrame([row for one in scorings if len(one.predictions) for row in _rows(one)], columns=COLUMNS)


def overview(tidy: pd.DataFrame) -> Iterator[str]:
    entailed = tidy[tidy["original"] == "entailed"]
    if not (rows := entailed[entailed["count"] > 0].to_dict("records")):
        return
    counts = listed(
        f"{round(row['value'] * row['count'] / 100):,} of the {row['count']:,} that {row['model']} makes"
        for row in rows
    )
    pairs = rows[0]["pairs"]
    edit = "On nlilab's own pairs, negating the premise" if pairs == "bundled" else f"The edit in {pairs}"
    silent = entailed.loc[entailed["count"] == 0, "model"]
    none = f" No original is called entailed by {listed(silent, 'or')}." if len(silent) else ""
    yield f"{edit} undoes these predictions of entailment: {counts}.{none}"


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def rate(row: TidyRow) -> str:
        return f"{with_interval(row['value'], row['low'], row['high'], 1)} of {row['count']:,}"

    rows = by_model(tidy, "original", plan, lambda row: [f"From {row['original'].replace('_', ' ')}"], rate)
    return model_table(
        "The share (%) of predictions that change under the edit, with 95% intervals.",
        [""],
        plan,
        [Section(None, rows or [[Cell("Saved predictions can't be run on the pairs.")]])],
    )


ANALYSIS = Analysis(
    title="Switch rates under negation",
    question="How often does negating the premise change each evaluated model's prediction?",
    caption="A switch rate is the share of the pairs with one prediction, entailed or not entailed, that get the other "
    "after the edit. In the bundled pairs every original is entailed, and no negated one is.",
    group="evaluation",
    place=6,
    needs=("edit_scorings",),
    compute=compute,
    overview=overview,
    layout=layout,
)
