"""The changes of `training_effects` as a figure."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from nlilab.declaration import Analysis
from nlilab.evaluation.boards import ALL
from nlilab.outputs import Scoring, Tuning
from nlilab.tuning.effect_findings import may_have_fallen
from nlilab.tuning.results import training_effects

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from nlilab.reporting.figure import Style

_MOST_CATEGORIES = 8
"""Of one set."""
_COLUMNS = ["dataset", "title", "by", "category", "worse", "better", "overlap", "caveats"]


def compute(trainings: Iterable[Tuning], scorings: Iterable[Scoring], by: Sequence[str]) -> pd.DataFrame:
    """Each whole set, and the categories that changed the most, without the examples that were trained on."""
    effects, _ = training_effects.compute(trainings, scorings, by)
    shown = []
    for _, rows in effects.dropna(subset="unseen_after").groupby("dataset", sort=False):
        categories = rows[(rows["by"] != ALL) & (may_have_fallen(rows) | rows["better"])]
        largest = categories["unseen_value"].abs().nlargest(_MOST_CATEGORIES).index
        shown += [*rows.index[rows["by"] == ALL], *categories.loc[largest].sort_values("unseen_value").index]
    scores = {f"unseen_{column}": column for column in ("before", "after", "after_low", "after_high")}
    return effects.loc[shown, [*_COLUMNS, *scores]].rename(columns=scores)


def draw(tidy: pd.DataFrame, style: "Style") -> "Figure":
    figure = style.figure(0.9 + 0.19 * len(tidy))
    axes = figure.subplots()
    places = pd.Series(range(len(tidy)), tidy.index)
    axes.hlines(places, tidy["before"], tidy["after"], color="0.85", linewidth=4)
    if tidy["before"].notna().any():
        axes.plot(tidy["before"], places, "o", color="0.3", markerfacecolor="white", label="Before", clip_on=False)
    outcomes = [
        ("After, clearly worse", tidy["worse"], "<", style.colours[1]),
        ("After, clearly better", tidy["better"] & ~tidy["worse"], ">", style.colours[0]),
        ("After", ~tidy["better"] & ~tidy["worse"], "s", "0.3"),
    ]
    for label, is_chosen, marker, colour in outcomes:
        rows = tidy[is_chosen]
        if len(rows):
            axes.hlines(places[is_chosen], rows["after_low"], rows["after_high"], color=colour, linewidth=1)
            axes.plot(rows["after"], places[is_chosen], marker, color=colour, markersize=5, label=label, clip_on=False)
    names = tidy["title"].where(tidy["by"] == ALL, tidy["by"] + ": " + tidy["category"])
    axes.set_yticks(places, [style.wrapped(name, 1) for name in names])
    for tick, by in zip(axes.get_yticklabels(), tidy["by"], strict=True):
        tick.set_fontweight("bold" if by == ALL else "normal")
    axes.set(xlabel="Accuracy (%)", xlim=(0, 100), ylim=(len(tidy) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


ANALYSIS = Analysis(
    title="Before and after",
    question="Where did the training change the model's accuracy the most?",
    caption="Each test set in bold, followed by those of its categories that clearly rose, or may have fallen, the "
    "most. After is the mean over the seeds, with its 95% interval. Examples that were trained on are left out.",
    group="train",
    place=2,
    needs=("trainings", "training_scorings"),
    settings=("by",),
    compute=compute,
    lacks="every test example was trained on",
    text_columns=lambda _: ("title", "by", "category"),
    draw=draw,
)
