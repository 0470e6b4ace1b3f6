"""Each training row's confidence and variability over the epochs of a training (Swayamdipta et al. 2020)."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import LabelScores
from nlilab.reporting.figure import Style

AMBIGUOUS = 0.2
"""The variability from which a row counts as ambiguous. The paper draws no borders, so this and the next are ours."""
HARD = 0.5
_MOST_DRAWN = 25_000


def _mapped(one: LabelScores) -> pd.DataFrame:
    gold, right = (one.rows.filter(regex=f"^{name}_\\d+$") for name in ("gold", "right"))
    table = one.rows[["id", "premise", "hypothesis", "label"]].assign(
        confidence=gold.mean(axis=1), variability=gold.std(axis=1, ddof=0), correctness=right.mean(axis=1)
    )
    regions = np.select([table["variability"] >= AMBIGUOUS, table["confidence"] < HARD], ["ambiguous", "hard"], "easy")
    majority, last = table["label"].value_counts(normalize=True).iloc[0], gold.iloc[:, -1].mean()
    wording = (
        f"after its last epoch on {title(one.dataset)} the model gives the labels a mean probability of only "
        f"{last:.2f}, so the regions say more about the training than about the rows. Raise audit.epochs."
    )
    weak = [Kind.WEAK.says(wording)] * bool(last < (1 + majority) / 2)
    about = {"dataset": one.dataset, "encoder": one.record["encoder"]["name"], "epochs": gold.shape[1]}
    table = table.assign(region=regions, **about, caveats=caveats.join(one.record["training_caveats"], weak))
    return table[list(dict.fromkeys([*about, *table]))].sort_values("confidence", kind="stable")


def compute(trainings: Iterable[LabelScores]) -> pd.DataFrame:
    return pd.concat(map(_mapped, trainings))


def finding(rows: pd.DataFrame) -> str:
    first, shares = rows.iloc[0], {name: (rows["region"] == name).mean() for name in ("easy", "ambiguous", "hard")}
    return (
        f"Over {first['epochs']} epochs of {first['encoder']} on {len(rows):,} rows of {title(first['dataset'])}, "
        f"{shares['easy']:.0%} are easy to learn, {shares['ambiguous']:.0%} are ambiguous, and {shares['hard']:.0%} "
        "stay hard. Wrong labels gather among the hard ones."
    )


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    sets = tidy.groupby("dataset", sort=False)
    columns = min(len(sets), 2)
    figure = style.figure(0.4 + 3.2 * math.ceil(len(sets) / columns))
    panels = list(figure.subplots(math.ceil(len(sets) / columns), columns, sharey=True, squeeze=False).flat)
    for panel, (dataset, rows) in zip(panels, sets, strict=False):
        some = rows.sample(min(len(rows), _MOST_DRAWN), random_state=0)
        look = {"s": 4, "c": some["correctness"], "vmin": 0, "vmax": 1, "linewidths": 0, "rasterized": True}
        points = panel.scatter(some["variability"], some["confidence"], cmap="viridis", **look)
        panel.plot(
            [AMBIGUOUS, AMBIGUOUS, np.nan, 0, AMBIGUOUS], [0, 1, np.nan, HARD, HARD], color="0.4", lw=0.6, ls="--"
        )
        for region, place in {"easy": (0.1, 1.04), "hard": (0.1, -0.04), "ambiguous": (0.35, 1.04)}.items():
            panel.text(
                *place, f"{region.capitalize()}: {(rows['region'] == region).mean():.0%}", ha="center", va="center"
            )
        panel.set(title=style.wrapped(title(dataset), columns), xlim=(0, 0.5), ylim=(-0.09, 1.09))
    for panel in panels[len(sets) :]:
        panel.remove()
    figure.colorbar(points, ax=panels[: len(sets)], label="Share of the epochs in which it is right")
    figure.supxlabel("Variability")
    figure.supylabel("Confidence")
    return figure


ANALYSIS = Analysis(
    title="Data map",
    question="Which training rows are easy, ambiguous or hard to learn?",
    caption="Each point is a training row. Its confidence is the mean, over the epochs, of the probability that the "
    "model gives to its label. Its variability is the standard deviation of that.",
    group="audit",
    place=1,
    needs=("mapped_trainings",),
    compute=compute,
    finding=finding,
    searched=("id", "premise", "hypothesis", "label", "confidence", "variability", "region"),
    draw=draw,
)
