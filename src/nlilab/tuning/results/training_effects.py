"""What a training gained and lost, on each test set and in each category."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.errors import NothingToShow
from nlilab.evaluation.boards import ALL, TOO_FEW, CategoryRows
from nlilab.evaluation.model_tables import LONGEST_ON_A_PAGE
from nlilab.outputs import Scoring, Tuning
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings, number, result, with_interval
from nlilab.stats import seeds
from nlilab.stats.intervals import FEWEST, Interval
from nlilab.tuning.changes import Change, Place, Verdicts, changes, verdicts
from nlilab.tuning.effect_findings import findings, may_have_fallen

_NO_SCORE = Interval(np.nan)


def _scores(change: Change, rows: np.ndarray) -> TidyRow:
    before = np.nan
    first_seed = np.nan
    after = difference = _NO_SCORE
    if len(rows):
        clusters = change.board.clusters[rows]
        right_after = change.right_after[:, rows]
        after = seeds.percent(right_after, clusters)
        first_seed = 100 * right_after[0].mean()
        if change.right_before is not None:
            before = 100 * change.right_before[rows].mean()
            difference = seeds.difference(right_after, change.right_before[rows], clusters)
    return {
        "before": before,
        "after": after.value,
        **difference._asdict(),
        "after_low": after.low,
        "after_high": after.high,
        "first_seed": first_seed,
    }


def _row(change: Change, category: CategoryRows, tested: Verdicts, notes: Sequence[str]) -> TidyRow:
    rows = category.rows
    unseen = change.unseen(rows)
    place = Place.of(change, category)
    scores = _scores(change, rows)
    unseen_scores = scores if len(unseen) == len(rows) else _scores(change, unseen)
    by_seed = 100 * change.right_after[:, rows].mean(axis=1)
    too_few = [TOO_FEW] if change.board.count_clusters(rows) < FEWEST else []
    return {
        "dataset": change.board.name,
        "title": change.board.title,
        "by": category.by,
        "category": category.name,
        "examples": len(rows),
        **scores,
        "seeds": len(by_seed),
        "worst_seed": by_seed.min(),
        "best_seed": by_seed.max(),
        "overlap": len(rows) - len(unseen),
        **{f"unseen_{column}": value for column, value in unseen_scores.items()},
        "two_labels": change.has_two_labels,
        "worse": place in tested.worse,
        "better": place in tested.better,
        "caveats": caveats.join(notes, too_few),
    }


def _examples(change: Change) -> pd.DataFrame:
    """Those that were trained on, or that some seed gets right where the starting model didn't, or the reverse."""
    table = pd.DataFrame(change.board.examples, columns=["id", "premise", "hypothesis", "label"])
    table.insert(0, "dataset", change.board.name)
    table["before"] = change.before.predictions["predicted"].to_numpy() if change.before else ""
    table["after"] = change.after[0].predictions["predicted"].to_numpy()
    table["right_before"] = change.right_before if change.before else None
    table["seeds_right"] = change.right_after.sum(axis=0)
    table["trained_on"] = change.trained_on
    if change.right_before is None:
        return table[change.trained_on]
    return table[change.trained_on | (change.right_after != change.right_before).any(axis=0)]


def compute(
    trainings: Iterable[Tuning], scorings: Iterable[Scoring], by: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    first, *_ = trainings
    all_changes = changes(scorings)
    if not all_changes:
        raise NothingToShow("there is no test set. Name one with test_on")
    tested = verdicts(all_changes, by)
    rows = []
    for change in all_changes:
        notes = [*change.caveats(), *first.record["training_caveats"]]
        rows += [_row(change, category, tested, notes) for category in change.board.categories(by)]
    tidy = pd.DataFrame(rows).assign(rehearsed=first.record["rehearsed"]["rows"] > 0)
    tidy["new_head"] = first.record["head"]["is_new"]
    return tidy, pd.concat(map(_examples, all_changes))


def _verdict(row: TidyRow) -> str:
    if row["worse"]:
        return "worse"
    return "better" if row["better"] else ""


def _unseen_cells(row: TidyRow) -> list[Cell]:
    scores = [number(row[f"unseen_{column}"], 1) for column in ("before", "after")]
    without = " to ".join(score for score in scores if score != NO_VALUE) or NO_VALUE
    return [Cell(f"{row['overlap']:,}"), result(without if row["overlap"] else "", row)]


def _cells(name: str, row: TidyRow, *, has_overlap: bool) -> list[Cell]:
    cells = [
        Cell(name),
        Cell(f"{row['examples']:,}"),
        result(number(row["before"], 1), row),
        result(with_interval(row["after"], row["after_low"], row["after_high"], 1), row),
        result(with_interval(row["value"], row["low"], row["high"], 1), row),
        Cell(_verdict(row)),
    ]
    return [*cells, *_unseen_cells(row)] if has_overlap else cells


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    has_overlap = bool(tidy["overlap"].any())
    whole_sets = tidy[tidy["by"] == ALL].to_dict("records")
    sections = [Section(None, [_cells(row["title"], row, has_overlap=has_overlap) for row in whole_sets])]
    for (_, by), part in tidy[tidy["by"] != ALL].groupby(["dataset", "by"], sort=False):
        rows = [_cells(row["category"], row, has_overlap=has_overlap) for row in part.to_dict("records")]
        heading = Cell(f"{part['title'].iloc[0]}, by {by}")
        sections.append(Section(heading, rows, folded=not may_have_fallen(part).any()))
    header = ["", "Examples", "Before", "After", "Change", "Clearly"]
    alignment = "lrrrrr"
    if has_overlap:
        header += ["Trained on", "Without\nthose"]
        alignment += "rr"
    count = tidy["seeds"].iloc[0]
    pooled = f"After is the mean of {count} seeds." if count > 1 else "There is one seed, and another could differ."
    return Table(
        f"Accuracy (%) before and after training, with 95% intervals. {pooled}",
        headings(*header),
        alignment,
        sections,
        long=len(tidy) > LONGEST_ON_A_PAGE,
    )


ANALYSIS = Analysis(
    title="What the training gained and lost",
    question="What got worse, and what got better, on each test set and in each category?",
    caption="The same examples are scored before and after, and each interval allows for the choice of examples and "
    "of seeds. A change is called clear only if it passes a test that allows for the number of categories, on the "
    "examples that were not trained on.",
    group="train",
    place=1,
    needs=("trainings", "training_scorings"),
    settings=("by",),
    compute=compute,
    extra=("examples",),
    findings=findings,
    text_columns=lambda _: ("title", "by", "category"),
    layout=layout,
)
