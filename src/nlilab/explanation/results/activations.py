"""The neurons that best tell edited inputs from original ones, whatever the prediction (Ross et al., Figures 2, 3)."""

import textwrap
from collections.abc import Iterable
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy.stats import wasserstein_distance

from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.outputs import Layers, Trace
from nlilab.reporting.figure import Style
from nlilab.reporting.names import model_title, pairs_title, target

LISTED, PLOTTED = 20, 3
_BIN_EDGES = np.linspace(-1, 1, 41)
_GROUPS = list(product(("original", "edited"), ("entailed", "not entailed")))
# With the default palette: cool for original inputs, and warm for edited ones.
_COLOUR_ORDER = (0, 2, 1, 3)
_PLACE = ["pairs", "layer", "neuron"]
Group = tuple[str, str]
"""A polarity (original, negated) and a prediction (entailed, not entailed)."""


def group_activations(
    activations: np.ndarray, entailed: np.ndarray, grouping: str, edited: str = "negated"
) -> dict[Group, np.ndarray]:
    """The four groups, each [inputs, neurons], with every neuron scaled to [-1, 1] over all inputs.

    `activations` is [pairs, 2, neurons] and `entailed` [pairs, 2], the original input first. The `swapped`
    grouping files an input under the prediction for the other input of its pair.
    """
    activations = activations.astype(np.float64)
    low, high = activations.min(axis=(0, 1)), activations.max(axis=(0, 1))
    scaled = (2 * activations - low - high) / np.where(high > low, high - low, 1)
    if grouping == "swapped":
        entailed = entailed[:, ::-1]
    return {
        (polarity, prediction): scaled[entailed[:, side] == wanted, side]
        for side, polarity in enumerate(("original", edited))
        for prediction, wanted in (("entailed", True), ("not entailed", False))
    }


def separability(groups: dict[Group, np.ndarray]) -> np.ndarray:
    """[neurons]: the distances across polarity, less those within one. An empty group has no distances."""
    score = np.zeros(next(iter(groups.values())).shape[1])
    for (a, first), (b, second) in combinations(groups.items(), 2):
        if len(first) and len(second):
            distances = np.array([wasserstein_distance(*pair) for pair in zip(first.T, second.T, strict=True)])
            score += distances if a[0] != b[0] else -distances
    return score


def separating_neurons(trace: Trace, activations: Layers, grouping: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The best-scoring neurons of each layer, and the four groups' histograms for the very best."""
    scores, histograms, identity = [], [], trace.identity
    for layer, values in activations.by_layer().items():
        edited = "negated" if identity["phenomenon"] == "negation" else "edited"
        groups = group_activations(values, trace.entailed, grouping, edited)
        empty = [
            f"in the {identity['pairs']} pairs, no {polarity} input counts as {prediction}, "
            "so the scores leave out that group's distances."
            for (polarity, prediction), group in groups.items()
            if not len(group)
        ]
        score, context = separability(groups), trace.context(*map(Kind.EMPTY_GROUP.says, empty))
        for rank, neuron in enumerate(np.argsort(-score, kind="stable")[:LISTED], 1):
            place = {**identity, "layer": layer, "neuron": neuron}
            scores.append({**place, "score": score[neuron], "rank": rank, "grouping": grouping, **context})
            for (polarity, prediction), group in groups.items() if rank <= PLOTTED else ():
                # Rounding can put the scaled extremes a hair outside [-1, 1].
                counts = np.histogram(group[:, neuron].clip(-1, 1), _BIN_EDGES)[0]
                bins = {"low": _BIN_EDGES[:-1], "high": _BIN_EDGES[1:], "count": counts}
                histograms.append(pd.DataFrame({**place, "polarity": polarity, "prediction": prediction, **bins}))
    return pd.DataFrame(scores), pd.concat(histograms)


def compute(traces: Iterable[Trace], activations: Iterable[Layers], grouping: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    found = [
        separating_neurons(trace, one, grouping) for trace, one in zip(traces, activations, strict=True) if one.arrays
    ]
    scores, histograms = zip(*found or [(pd.DataFrame(columns=["caveats"]),) * 2], strict=True)
    return pd.concat(scores), pd.concat(histograms)


def _look(group: tuple[str, str], style: Style) -> dict[str, Any]:
    """Edited inputs are dashed, so that grey print works too."""
    group = (group[0].replace("negated", "edited"), group[1])
    colour, line = style.colours[_COLOUR_ORDER[_GROUPS.index(group)]], "-" if group[0] == "original" else "--"
    return {"facecolor": to_rgba(colour, 0.2), "edgecolor": colour, "linestyle": line, "linewidth": 0.9}


def draw(scores: pd.DataFrame, histograms: pd.DataFrame, style: Style) -> Figure:
    """A row for each pair set and layer, and a column for each of its top neurons."""
    shown = scores.merge(histograms[_PLACE].drop_duplicates())
    rows = shown.groupby(["pairs", "layer"], sort=False)
    figure = style.figure(0.8 + 1.5 * len(rows))
    axes = figure.subplots(len(rows), shown["rank"].max(), sharex=True, squeeze=False)
    by_neuron = histograms.groupby(_PLACE)
    for panels, ((pairs, layer), neurons) in zip(axes, rows, strict=True):
        for panel, neuron, score in zip(panels, neurons["neuron"], neurons["score"], strict=True):
            for group, bins in by_neuron.get_group((pairs, layer, neuron)).groupby(["polarity", "prediction"]):
                edges, middles = [*bins["low"], bins["high"].iloc[-1]], (bins["low"] + bins["high"]) / 2
                sns.histplot(
                    x=middles, weights=bins["count"], bins=edges, element="step", ax=panel, **_look(group, style)
                )
            panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
            title = style.wrapped(f"Neuron {neuron} (score\N{NO-BREAK SPACE}{score:.2f})", len(panels))
            panel.set(title=title, xlabel="", ylabel="", xlim=(-1.02, 1.02))
        panels[0].set_ylabel(f"{textwrap.fill(pairs_title(pairs), 20)},\nlayer {layer}")
    figure.align_ylabels()
    figure.supylabel("Number of inputs")
    figure.supxlabel("Activation, scaled to [-1, 1]")
    basis = "its own prediction" if scores["grouping"].iloc[0] == "own" else "the prediction for its counterpart"
    edited = "negated" if set(scores["phenomenon"]) == {"negation"} else "edited"
    called = target(scores).replace("entailment", "entailed")
    labels = [", ".join(group).replace("edited", edited).replace("entailed", called).capitalize() for group in _GROUPS]
    figure.legend(
        handles=[Patch(label=label, **_look(group, style)) for label, group in zip(labels, _GROUPS, strict=True)],
        title=style.wrapped(f"{model_title(scores['model'].iloc[0])} model; each input grouped by {basis}"),
        loc="outside upper center",
        ncols=len(_GROUPS) if style.width >= 0.85 * style.font_size else 2,
        frameon=False,
    )
    return figure


ANALYSIS = Analysis(
    title="Activations",
    question="Does a neuron of the top layers tell edited inputs from original ones?",
    caption="The three neurons of layers 1 and 2 that best tell edited inputs from original ones, whatever the "
    "prediction. A neuron that encodes the edit alone would keep the solid distributions apart from the "
    "dashed ones.",
    group="neuron_study",
    place=4,
    needs=("traces", "activations"),
    settings=("grouping",),
    compute=compute,
    extra=("histograms",),
    draw=draw,
    for_each_model=True,
)
