"""Whether a model that is trained on the filtered set beats one that is trained on a random sample of its size."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab.caveats import Kind, join, split
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, boards
from nlilab.outputs import Scoring
from nlilab.records import Plan, TidyRow
from nlilab.reporting.audit_tables import estimate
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


def _rows(board: Board) -> Iterator[TidyRow]:
    runs: defaultdict[tuple[str, str], defaultdict[str, list[Scoring]]] = defaultdict(lambda: defaultdict(list))
    for one in board.scorings:
        run = one.record["trained"]
        made = run["data"]["train"].get("filtered") or {"source": run["dataset"], "role": "whole"}
        runs[run["encoder"]["name"], made["source"]][made["role"]].append(one)
    for (encoder, source), by_role in runs.items():
        rights = {role: np.column_stack([board.right(one) for one in by_role[role]]).astype(int) for role in ROLES}
        gaps = (rights["filtered"] - rights["random"]).T
        lead = mean_gap(gaps, board.clusters)
        caveats = board.caveats(*(one for role in ROLES for one in by_role[role]), rows=board.all_rows)
        yield {
            **{"encoder": encoder, "source": source, "dataset": board.name, "title": board.title},
            **{"examples": len(board.examples), "restarts": len(gaps), **lead._asdict()},
            **{role: 100 * right.mean() for role, right in rights.items()},
            "majority": 100 * board.constants(by_role["whole"][0]).mean(axis=1).max(),
            "caveats": join(split([caveats]), [_ONE] * (len(gaps) == 1)),
        }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    return pd.DataFrame(row for board in boards(scorings) for row in _rows(board))


def overview(tidy: pd.DataFrame) -> Iterator[str]:
    for (encoder, source), rows in tidy.groupby(["encoder", "source"], sort=False):
        verdicts = np.array([verdict(Interval(row.value, row.low, row.high), len(rows)) for row in rows.itertuples()])
        sides = {side: rows[verdicts == side] for side in ("better", "worse")}
        parts = [
            f"{side} on {listed(f'{one.title} ({one.value:+.1f} points)' for one in some.itertuples())}"
            for side, some in sides.items()
            if len(some)
        ]
        if unclear := len(rows) - sum(map(len, sides.values())):
            parts.append(f"not clearly better or worse on {unclear} of {len(rows)} test sets")
        yield (
            f"Trained on the filtered {title(source)} in place of a random sample of its size, {encoder} is "
            f"{'; '.join(parts)}.{' That is from one training each.' * int(rows['restarts'].iloc[0] == 1)}"
        )


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    def cells(row: TidyRow) -> list[Cell]:
        return [*headings(row["title"], *(number(row[one], 1) for one in ("majority", *ROLES))), estimate(row)]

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
    overview=overview,
    text_columns=lambda _: ["source", "title"],
    layout=layout,
)
