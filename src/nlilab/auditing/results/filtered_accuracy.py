"""Whether a model that is trained on the filtered set beats one that is trained on a random sample of its size."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from nlilab.auditing.result_parts import estimate
from nlilab.caveats import Kind, join, kind_of, split
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, boards
from nlilab.findings import Finding, Severity
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import Cell, Section, Table, headings, number
from nlilab.stats import resampled_metrics
from nlilab.stats.intervals import TAILS, Interval, as_difference, multi_bootstrap
from nlilab.stats.multiplicity import exceeds
from nlilab.wording import listed

ROLES = ("whole", "filtered", "random")
_ONE = Kind.ONE_RESTART.says("an interval leaves out the variance between trainings, which can be the larger part.")


def mean_gap(gaps: np.ndarray, clusters: np.ndarray) -> Interval:
    """In points. `gaps` is [restarts, examples]: the filtered set's result less the random sample's, each 0 or 1."""
    resampled = multi_bootstrap(100 * np.column_stack([resampled_metrics.mean(gap, clusters) for gap in gaps]))
    return as_difference(resampled, len(set(clusters)), 100)


def verdict(lead: Interval, test_sets: int) -> str:
    """With Bonferroni's correction, so that equal training sets are told apart anywhere once in twenty times."""
    level = TAILS[0] / test_sets
    if exceeds(lead, 0, level):
        return "better"
    return "worse" if exceeds(Interval(-lead.value, -lead.high, -lead.low), 0, level) else ""


def _by_training(board: Board) -> dict[tuple[str, str], dict[str, list[Scoring]]]:
    """By encoder and source set, and then by role, the scorings of the restarts."""
    scorings: dict[tuple[str, str], dict[str, list[Scoring]]] = {}
    for scoring in board.scorings:
        run = scoring.record["trained"]
        origin = run["data"]["train"].get("filtered") or {"source": run["dataset"], "role": "whole"}
        by_role = scorings.setdefault((run["encoder"]["name"], origin["source"]), {role: [] for role in ROLES})
        by_role[origin["role"]].append(scoring)
    return scorings


def _trained_on_caveat(board: Board, source: str, trained_on: np.ndarray) -> str:
    share = f"{trained_on.sum():,} of the {len(trained_on):,} scored rows of {board.title}"
    outcome = "So its scores have no interval" if trained_on.all() else "These scores are without them"
    return Kind.TRAINED_ON.says(f"the training rows of {title(source)} include {share}. {outcome}.")


def _rows(board: Board) -> Iterator[TidyRow]:
    for (encoder, source), by_role in _by_training(board).items():
        scorings = list(chain.from_iterable(by_role.values()))
        # The three sets hold different test rows, if any, so only the rows that are in none can compare them.
        trained_on = np.any([scoring.trained_on for scoring in scorings], axis=0)
        rows = board.all_rows if trained_on.all() else board.all_rows[~trained_on]
        # Each is [restarts, rows].
        right = {role: np.array(list(map(board.right, by_role[role])), int)[:, rows] for role in ROLES}
        gaps = right["filtered"] - right["random"]
        lead = mean_gap(gaps, board.clusters[rows])
        caveats = [note for note in split([board.caveats(*scorings, rows=rows)]) if kind_of(note) != Kind.TRAINED_ON]
        if trained_on.any():
            caveats.append(_trained_on_caveat(board, source, trained_on))
        if trained_on.all():
            lead = Interval(lead.value)
        if len(gaps) == 1:
            caveats.append(_ONE)
        yield {
            "encoder": encoder,
            "source": source,
            "dataset": board.name,
            "title": board.title,
            "examples": len(rows),
            "restarts": len(gaps),
            **lead._asdict(),
            **{role: 100 * right[role].mean() for role in ROLES},
            "majority": 100 * board.baseline(by_role["whole"][0], rows).mean(),
            "caveats": join(caveats),
        }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    apart = (replace(scoring, pool="") for scoring in scorings)  # here the restarts are paired, each with its own flags
    return pd.DataFrame(row for board in boards(apart) for row in _rows(board))


def _finding(rows: pd.DataFrame) -> Finding:
    """From the rows of one encoder and one filtered set, each for a test set."""
    verdicts = np.array([verdict(Interval(row.value, row.low, row.high), len(rows)) for row in rows.itertuples()])
    parts = []
    for side in ("better", "worse"):
        gaps = [f"{row.title} ({row.value:+.1f} points)" for row in rows[verdicts == side].itertuples()]
        if gaps:
            parts.append(f"{side} on {listed(gaps)}")
    unclear = rows[verdicts == ""]
    if len(unclear):
        parts.append(f"not clearly better or worse on {len(unclear)} of {len(rows)} test sets")
    first = rows.iloc[0]
    text = (
        f"Trained on the filtered {title(first['source'])} in place of a random sample of its size, "
        f"{first['encoder']} is {'; '.join(parts)}."
    )
    if first["restarts"] == 1:
        text += " That is from one training each."

    if len(unclear) == len(rows):
        return Finding.from_rows(text, rows, measure="test sets with no clear difference", statistic="count")
    return Finding.from_rows(
        text,
        pd.concat([rows[verdicts == "better"], rows[verdicts == "worse"], unclear]),
        measure="accuracy after training on the filtered set, less that after a random sample (points)",
        column="value",
        statistic="first",
        interval=("low", "high"),
        severity=Severity.FAULT if "worse" in verdicts else Severity.NOTE,
    )


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    for _, rows in tidy.groupby(["encoder", "source"], sort=False):
        yield _finding(rows)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        accuracies = [number(row[column], 1) for column in ("majority", *ROLES)]
        return [*headings(row["title"], *accuracies), estimate(row)]

    return Table(
        "Accuracy (%) after training on the whole set, on the filtered one and on a random sample of its size: means "
        "over the restarts. The difference has a paired 95% interval.",
        headings("Test set", "Majority", "Whole", "Filtered", "Random", "Filtered\nminus random"),
        "lrrrrr",
        [
            Section(Cell(f"{encoder} on {title(source)}"), list(map(cells, rows.to_dict("records"))))
            for (encoder, source), rows in tidy.groupby(["encoder", "source"], sort=False)
        ],
    )


ANALYSIS = Analysis(
    title="Does filtering help?",
    question="Does the filtered set train a better model than a random sample of its size?",
    caption="Each interval is for its own test set. The finding calls the filtered set better or worse only where "
    "that holds after correcting for the number of test sets.",
    group="audit",
    place=2,
    needs=("filter_scorings",),
    compute=compute,
    findings=findings,
    compares=True,
    text_columns=lambda _: ["source", "title"],
    layout=layout,
)
