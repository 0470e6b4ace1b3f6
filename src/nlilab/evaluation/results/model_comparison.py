"""Which model wins on which set."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import Board, boards
from nlilab.evaluation.failed_categories import Place, examples_in_words, failed_categories
from nlilab.evaluation.winners import Lead, clear_leads
from nlilab.outputs import Scoring
from nlilab.records import TidyRow
from nlilab.stats import proportions
from nlilab.stats.intervals import FEWEST
from nlilab.wording import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from nlilab.reporting.figure import Style

_DETAILED = 3
"""With more undecided sets than this, the finding gives only their names."""


def _worst_failure(board: Board, scoring: Scoring, by: Sequence[str], failed: set[Place]) -> TidyRow:
    """The category that it fails worst, which its score on the whole set hides."""
    right = board.right(scoring)
    failures = [
        (column, category, rows)
        for column, category, rows in board.categories(by)
        if Place(scoring.model, board.name, column, category) in failed
    ]
    if not failures:
        return {"failed_by": "", "failed_category": "", "failed_examples": 0, "failed_right": 0, "leads_there": False}
    column, category, rows = min(failures, key=lambda failure: right[failure[2]].mean())
    leads = [
        proportions.difference(
            board.right(scoring, rival)[rows], board.right(rival, scoring)[rows], board.clusters[rows]
        )
        for rival in board.scorings
        if rival is not scoring
    ]
    return {
        "failed_by": column,
        "failed_category": category,
        "failed_examples": len(rows),
        "failed_right": right[rows].sum(),
        "leads_there": bool(leads) and all(lead.low > 0 for lead in leads),
    }


def _row(board: Board, scoring: Scoring, leads: set[Lead], is_only_model: bool) -> TidyRow:
    rivals = [rival.model for rival in board.scorings if rival is not scoring]
    is_ahead = [Lead(board.name, scoring.model, rival) in leads for rival in rivals]
    has_both_kinds = len({board.has_two_labels(other) for other in board.scorings}) > 1
    return {
        **board.about(scoring),
        **{"examples": len(board.examples), "out_of": len(scoring.validation)},
        **board.accuracy(board.right(scoring), board.all_rows)._asdict(),
        "majority": 100 * board.baseline(scoring).mean(),
        "classes": 2 if board.is_merged(scoring).all() else 3,
        "beats_majority": scoring.model in board.above_baseline,
        # A model doesn't win a set by being the only one that was scored on it.
        "beats_all": all(is_ahead) if rivals else is_only_model,
        "beaten": any(Lead(board.name, rival, scoring.model) in leads for rival in rivals),
        "caveats": board.caveats(scoring, rows=board.all_rows),
        "two_labels": board.has_two_labels(scoring),
        "two_class_value": 100 * board.right(scoring, *board.scorings).mean() if has_both_kinds else np.nan,
    }


def compute(scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    every_board = boards(scorings, by)
    leads, failed = clear_leads(every_board), failed_categories(every_board, by)
    models = {scoring.model for board in every_board for scoring in board.scorings}
    return pd.DataFrame(
        _row(board, scoring, leads, len(models) == 1) | _worst_failure(board, scoring, by, failed)
        for board in every_board
        for scoring in board.scorings
    )


def _scores(rows: pd.DataFrame, name: str = "title") -> str:
    marks = np.where(rows["two_labels"], ", with two classes", "")
    return listed(
        f"{text} ({value:.1f}%{mark})" for text, value, mark in zip(rows[name], rows["value"], marks, strict=True)
    )


def _on_two_classes(sets: Sequence[pd.DataFrame]) -> list[str]:
    """The scores that decide between a model with two labels and one with three."""
    clauses = []
    for rows in sets:
        if rows["two_class_value"].notna().all():
            scores = (f"{row.model} gets {row.two_class_value:.1f}%" for row in rows.itertuples())
            clauses.append(f"on {rows['title'].iloc[0]}, {listed(scores)}")
    if not clauses:
        return []
    return [f"A model with two labels is compared with the others on two classes: {'; '.join(clauses)}."]


def _hollow_win(winner: pd.DataFrame) -> str:
    """Of a model that is ahead on a set, but fails a part of it."""
    row = winner.iloc[0]
    examples = examples_in_words(row["dataset"], row["failed_by"], row["failed_category"])
    return (
        f"{row['model']} leads on {_scores(winner)} only as a whole: it gets {row['failed_right']:,} of the "
        f"{row['failed_examples']:,} {examples} right{'' if row['leads_there'] else ', and has no clear lead there'}"
    )


def _wins(tidy: pd.DataFrame) -> str | None:
    sets, models = tidy.groupby("dataset", sort=False), tidy["model"].nunique()
    contestants = sets["model"].transform("size")
    won = tidy[tidy["beats_all"] & tidy["beats_majority"] & (contestants > 1)]
    hollow = won["failed_examples"] > 0
    clauses = [f"{model} is best on {_scores(rows)}" for model, rows in won[~hollow].groupby("model", sort=False)]
    clauses += [_hollow_win(winner) for _, winner in won[hollow].groupby("dataset", sort=False)]
    for model, rows in tidy[tidy["beats_majority"] & (contestants == 1)].groupby("model", sort=False):
        alone = ", where no other model was scored" if models > 1 else ""
        clauses.append(f"{model} beats the commonest label on {_scores(rows)}{alone}")
    if not clauses:
        return None
    sentences = [(f"Of the {models} models, " if models > 1 else "The model ") + "; ".join(clauses) + "."]
    sentences += _on_two_classes([sets.get_group(dataset) for dataset in won["dataset"]])
    if len(partial := won[contestants[won.index] < models]):
        sentences.append(f"Not every model was scored on {listed(partial['title'], 'or')}.")
    return " ".join(sentences)


def _ties(sets: Sequence[pd.DataFrame]) -> str:
    if len(sets) > _DETAILED:
        return f"No model is clearly best on {listed((rows['title'].iloc[0] for rows in sets), 'or')}."
    ties = []
    for rows in sets:
        unbeaten = rows[~rows["beaten"]]
        ties.append(f"on {rows['title'].iloc[0]}, among {_scores(unbeaten if len(unbeaten) > 1 else rows, 'model')}")
    return " ".join([f"No model is clearly best {'; or '.join(ties)}.", *_on_two_classes(sets)])


def _weak_lead(rows: pd.DataFrame) -> str:
    """Of a model that beats all the others, but not its own baseline."""
    leader = rows[rows["beats_all"]]
    sentence = (
        f"On {rows['title'].iloc[0]}, {_scores(leader, 'model')} is ahead of "
        f"{_scores(rows[~rows['beats_all']], 'model')} in a direct comparison, but is not shown to beat always giving "
        f"the commonest label ({leader['majority'].iloc[0]:.1f}%)."
    )
    return " ".join([sentence, *_on_two_classes([rows])])


def _best_against_baseline(rows: pd.DataFrame) -> str:
    best = rows.loc[(rows["value"] - rows["majority"]).idxmax()]
    score = (
        f"{'at best ' if len(rows) > 1 else ''}{best['value']:.1f}%{' with two classes' if best['two_labels'] else ''}"
    )
    return f"{best['title']} ({score}, against {best['majority']:.1f}%)"


def overview(tidy: pd.DataFrame) -> Iterator[str | None]:
    yield _wins(tidy)
    tied, weak_leads, unsolved, small, uniform = [], [], [], [], []
    for _, rows in tidy.groupby("dataset", sort=False):
        scores = f"{rows['title'].iloc[0]}: {_scores(rows, 'model')}"
        if rows["low"].isna().all():
            small.append(scores)
        elif (rows["majority"] == 100).all():
            uniform.append(scores)
        elif not rows["beats_majority"].any():
            unsolved.append(_best_against_baseline(rows))
        elif len(rows) > 1 and not rows["beats_all"].any():
            tied.append(rows)
        elif len(rows) > 1 and not (rows["beats_all"] & rows["beats_majority"]).any():
            weak_leads.append(_weak_lead(rows))
    sentences = [_ties(tied), *weak_leads] if tied else weak_leads
    if unsolved:
        sentences.append(f"No model is shown to beat always giving the commonest label on {listed(unsolved, 'or')}.")
    if small:
        sentences.append(
            f"A set with under {FEWEST} distinct premises gives scores, but no verdict. On {'. On '.join(small)}."
        )
    if uniform:
        sentences.append(f"A set with only one label gives scores, but no verdict. On {'. On '.join(uniform)}.")
    # As one finding, so that a report which has room for only a few says something of every set.
    yield " ".join(sentences)


def draw(tidy: pd.DataFrame, style: "Style") -> "Figure":
    models, titles = list(tidy["model"].unique()), {}
    for row in tidy.to_dict("records"):
        sample = f"\n{row['examples']:,} of {row['out_of']:,}" * (row["examples"] < row["out_of"])
        titles[row["dataset"]] = style.wrapped(row["title"], 4) + sample
    most = tidy.groupby("dataset")["classes"].max()
    places = {name: place for place, name in enumerate(titles)}
    figure = style.figure(0.9 + 0.09 * len(models) + len(titles) * (0.16 + 0.055 * len(models)))
    axes = figure.subplots()
    for place in range(0, len(titles), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="0.96", linewidth=0)
    for number, (model, colour, marker) in enumerate(zip(models, cycle(style.colours), cycle("osD^vPX"))):
        rows = tidy[tidy["model"] == model]
        heights = rows["dataset"].map(places) + 0.8 * ((number + 0.5) / len(models) - 0.5)
        axes.hlines(heights, rows["low"], rows["high"], color=colour, linewidth=1.2)
        name = style.wrapped(model, 2).replace("_", "\N{ZERO WIDTH SPACE}_", model.startswith("_"))
        name += " (two classes)" * bool((rows["classes"] < rows["dataset"].map(most)).any())
        look = {"color": "0.2", "linewidth": 0.6, "label": "The commonest label" * (number == 0)}
        axes.vlines(rows["majority"], heights - 0.4 / len(models), heights + 0.4 / len(models), **look)  # type: ignore[arg-type]
        axes.plot(rows["value"], heights, marker, color=colour, markersize=4, label=name, clip_on=False)
    axes.set_yticks(range(len(titles)), list(titles.values()))
    axes.set(xlabel="Accuracy (%), with its 95% interval", xlim=(0, 100), ylim=(len(titles) - 0.5, -0.5))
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
    overview=overview,
    text_columns=lambda _: ("title", "failed_by", "failed_category"),
    draw=draw,
)
