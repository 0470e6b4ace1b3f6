"""Each training row's confidence and variability over the epochs of a training (Swayamdipta et al. 2020)."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.findings import Finding
from nlilab.outputs import EpochScores
from nlilab.reporting.figure import Style

AMBIGUOUS = 0.2
"""The variability from which a row counts as ambiguous. The paper draws no borders, so this and the next are ours."""
HARD = 0.5
_MOST_DRAWN = 25_000
_LABEL_PLACES = {"easy": (0.1, 1.04), "hard": (0.1, -0.04), "ambiguous": (0.35, 1.04)}


def _weak_training(training: EpochScores, gold: pd.DataFrame) -> list[str]:
    """A caveat, if the model got less than halfway from the commonest label's share to certainty."""
    majority = training.rows["label"].value_counts(normalize=True).iloc[0]
    last_epoch = gold.iloc[:, -1].mean()
    if not last_epoch < (1 + majority) / 2:
        return []
    wording = (
        f"after its last epoch on {title(training.dataset)} the model gives the labels a mean probability of only "
        f"{last_epoch:.2f}, so the regions say more about the training than about the rows. Raise audit.epochs."
    )
    return [Kind.WEAK.says(wording)]


def _mapped(training: EpochScores) -> pd.DataFrame:
    gold = training.rows.filter(regex=r"^gold_\d+$")  # [rows, epochs]: the probability of the row's label
    is_right = training.rows.filter(regex=r"^right_\d+$")
    confidence = gold.mean(axis=1)
    variability = gold.std(axis=1, ddof=0)
    table = pd.DataFrame(
        {
            "dataset": training.dataset,
            "encoder": training.record["encoder"]["name"],
            "epochs": gold.shape[1],
            **training.rows[["id", "premise", "hypothesis", "label"]],
            "confidence": confidence,
            "variability": variability,
            "correctness": is_right.mean(axis=1),
            "region": np.select([variability >= AMBIGUOUS, confidence < HARD], ["ambiguous", "hard"], "easy"),
            "caveats": caveats.join(training.record["training_caveats"], _weak_training(training, gold)),
        }
    )
    return table.sort_values("confidence", kind="stable")


def compute(trainings: Iterable[EpochScores]) -> pd.DataFrame:
    return pd.concat(map(_mapped, trainings))


def _shares(rows: pd.DataFrame) -> dict[str, float]:
    return {region: (rows["region"] == region).mean() for region in _LABEL_PLACES}


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    first = rows.iloc[0]
    shares = _shares(rows)
    text = (
        f"Over {first['epochs']} epochs of {first['encoder']} on {len(rows):,} rows of {title(first['dataset'])}, "
        f"{shares['easy']:.0%} are easy to learn, {shares['ambiguous']:.0%} are ambiguous, and {shares['hard']:.0%} "
        "stay hard. Wrong labels gather among the hard ones."
    )
    advice = "Read the hard rows, and check their labels."
    yield Finding.from_rows(
        text, rows, measure="share of the rows that stay hard", number=shares["hard"], advice=advice
    )


def _draw_map(panel: Axes, rows: pd.DataFrame) -> PathCollection:
    drawn = rows.sample(min(len(rows), _MOST_DRAWN), random_state=0)
    points = panel.scatter(
        drawn["variability"],
        drawn["confidence"],
        s=4,
        c=drawn["correctness"],
        cmap="viridis",
        vmin=0,
        vmax=1,
        linewidths=0,
        rasterized=True,
    )
    # The borders between the regions: a line breaks at nan.
    panel.plot([AMBIGUOUS, AMBIGUOUS, np.nan, 0, AMBIGUOUS], [0, 1, np.nan, HARD, HARD], color="0.4", lw=0.6, ls="--")
    for region, share in _shares(rows).items():
        panel.text(*_LABEL_PLACES[region], f"{region.capitalize()}: {share:.0%}", ha="center", va="center")
    return points


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    sets = tidy.groupby("dataset", sort=False)
    columns = min(len(sets), 2)
    lines = math.ceil(len(sets) / columns)
    figure = style.figure(0.4 + 3.2 * lines)
    panels = list(figure.subplots(lines, columns, sharey=True, squeeze=False).flat)
    for panel, (dataset, rows) in zip(panels, sets, strict=False):
        points = _draw_map(panel, rows)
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
    findings=findings,
    searched=("id", "premise", "hypothesis", "label", "confidence", "variability", "region"),
    draw=draw,
)
