"""The neurons that best tell edited inputs from original ones, whatever the prediction (Ross et al., Figures 2, 3)."""

import textwrap
from collections.abc import Iterable
from itertools import combinations
from typing import Literal, NamedTuple, TypedDict

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType
from scipy.stats import wasserstein_distance

from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.explanation.mediation.sites import NO_TOP_LAYERS
from nlilab.outputs import Layers, Trace
from nlilab.reporting.figure import Style
from nlilab.reporting.names import model_title, pairs_title, target

LISTED = 20
"""Neurons of each layer."""
PLOTTED = 3
_BIN_EDGES = np.linspace(-1, 1, 41)
_NEURON = ["pairs", "layer", "neuron"]


class InputGroup(NamedTuple):
    polarity: str
    """original, and negated or edited."""
    prediction: str
    """entailed, or not entailed."""


_COLOURS = {
    InputGroup("original", "entailed"): 0,
    InputGroup("original", "not entailed"): 2,
    InputGroup("edited", "entailed"): 1,
    InputGroup("edited", "not entailed"): 3,
}
"""Places in the palette. In the default one, they are cool for original inputs and warm for edited ones."""


def group_activations(
    activations: np.ndarray, entailed: np.ndarray, grouping: str, edited: str = "negated"
) -> dict[InputGroup, np.ndarray]:
    """The four groups, each [inputs, neurons], with every neuron scaled to [-1, 1] over all inputs.

    `activations` is [pairs, 2, neurons] and `entailed` [pairs, 2], the original input first. The `swapped`
    grouping files an input under the prediction for the other input of its pair.
    """
    activations = activations.astype(np.float64)
    low = activations.min(axis=(0, 1))
    high = activations.max(axis=(0, 1))
    scaled = (2 * activations - low - high) / np.where(high > low, high - low, 1)
    if grouping == "swapped":
        entailed = entailed[:, ::-1]
    groups = {}
    for side, polarity in enumerate(("original", edited)):
        is_entailed = entailed[:, side].astype(bool)
        groups[InputGroup(polarity, "entailed")] = scaled[is_entailed, side]
        groups[InputGroup(polarity, "not entailed")] = scaled[~is_entailed, side]
    return groups


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From two groups, each [inputs, neurons], to the Wasserstein distance between them for each neuron."""
    return np.array([wasserstein_distance(*values) for values in zip(first.T, second.T, strict=True)])


def separability(groups: dict[InputGroup, np.ndarray]) -> np.ndarray:
    """[neurons]: the distances across polarity, less those within one. An empty group has no distances."""
    _, neuron_count = next(iter(groups.values())).shape
    score = np.zeros(neuron_count)
    filled = [group for group, activations in groups.items() if len(activations)]
    for first, second in combinations(filled, 2):
        distances = _distances(groups[first], groups[second])
        score += -distances if first.polarity == second.polarity else distances
    return score


def _empty_group_caveats(groups: dict[InputGroup, np.ndarray], pairs: str) -> list[str]:
    return [
        Kind.EMPTY_GROUP.says(
            f"in the {pairs} pairs, no {group.polarity} input counts as {group.prediction}, "
            "so the scores leave out that group's distances."
        )
        for group, activations in groups.items()
        if not len(activations)
    ]


def _histogram(activations: np.ndarray) -> dict[str, np.ndarray]:
    # Rounding can put the scaled extremes a hair outside [-1, 1].
    counts, _ = np.histogram(activations.clip(-1, 1), _BIN_EDGES)
    return {"low": _BIN_EDGES[:-1], "high": _BIN_EDGES[1:], "count": counts}


def separating_neurons(trace: Trace, activations: Layers, grouping: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The best-scoring neurons of each layer, and the four groups' histograms for the very best."""
    identity = trace.identity
    edited = "negated" if identity["phenomenon"] == "negation" else "edited"
    rows = []
    histograms = []
    for layer, values in activations.by_layer().items():
        groups = group_activations(values, trace.entailed, grouping, edited)
        scores = separability(groups)
        context = trace.context(*_empty_group_caveats(groups, identity["pairs"]))
        best = np.argsort(-scores, kind="stable")[:LISTED]
        for rank, neuron in enumerate(best, 1):
            place = {**identity, "layer": layer, "neuron": neuron}
            rows.append({**place, "score": scores[neuron], "rank": rank, "grouping": grouping, **context})
            if rank <= PLOTTED:
                for group, scaled in groups.items():
                    histograms.append(pd.DataFrame({**place, **group._asdict(), **_histogram(scaled[:, neuron])}))
    return pd.DataFrame(rows), pd.concat(histograms)


def compute(traces: Iterable[Trace], activations: Iterable[Layers], grouping: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A model with another kind of head has no layers."""
    by_run = [
        separating_neurons(trace, layers, grouping)
        for trace, layers in zip(traces, activations, strict=True)
        if layers.arrays
    ]
    if not by_run:
        return pd.DataFrame(columns=["caveats"]), pd.DataFrame(columns=["caveats"])
    scores, histograms = zip(*by_run, strict=True)
    return pd.concat(scores), pd.concat(histograms)


class _Outline(TypedDict):
    facecolor: ColorType
    edgecolor: ColorType
    linestyle: Literal["-", "--"]
    linewidth: float


def _outline(group: InputGroup, style: Style) -> _Outline:
    """Edited inputs are dashed, so that grey print works too."""
    is_original = group.polarity == "original"
    place = _COLOURS[InputGroup("original" if is_original else "edited", group.prediction)]
    colour = style.colours[place]
    linestyle: Literal["-", "--"] = "-" if is_original else "--"
    return _Outline(facecolor=to_rgba(colour, 0.2), edgecolor=colour, linestyle=linestyle, linewidth=0.9)


def _draw_neuron(panel: Axes, histograms: pd.DataFrame, title: str, style: Style) -> None:
    for (polarity, prediction), bins in histograms.groupby(["polarity", "prediction"]):
        edges = [*bins["low"], bins["high"].iloc[-1]]
        middles = (bins["low"] + bins["high"]) / 2
        outline = _outline(InputGroup(polarity, prediction), style)
        sns.histplot(x=middles, weights=bins["count"], bins=edges, element="step", ax=panel, **outline)
    panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panel.set(title=title, xlabel="", ylabel="", xlim=(-1.02, 1.02))


def _add_legend(figure: Figure, scores: pd.DataFrame, style: Style) -> None:
    edited = "negated" if set(scores["phenomenon"]) == {"negation"} else "edited"
    predicted = target(scores).replace("entailment", "entailed")
    keys = []
    for group in _COLOURS:
        label = f"{group.polarity.replace('edited', edited)}, {group.prediction.replace('entailed', predicted)}"
        keys.append(Patch(label=label.capitalize(), **_outline(group, style)))
    basis = "its own prediction" if scores["grouping"].iloc[0] == "own" else "the prediction for its counterpart"
    is_wide = style.width >= 0.85 * style.font_size
    figure.legend(
        handles=keys,
        title=style.wrapped(f"{model_title(scores['model'].iloc[0])} model; each input grouped by {basis}"),
        loc="outside upper center",
        ncols=len(keys) if is_wide else 2,
        frameon=False,
    )


def draw(scores: pd.DataFrame, histograms: pd.DataFrame, style: Style) -> Figure:
    """A row for each pair set and layer, and a column for each of its top neurons."""
    shown = scores.merge(histograms[_NEURON].drop_duplicates())
    rows = shown.groupby(["pairs", "layer"], sort=False)
    figure = style.figure(0.8 + 1.5 * len(rows))
    axes = figure.subplots(len(rows), shown["rank"].max(), sharex=True, squeeze=False)
    by_neuron = histograms.groupby(_NEURON)
    for panels, ((pairs, layer), neurons) in zip(axes, rows, strict=True):
        for panel, row in zip(panels, neurons.itertuples(), strict=True):
            title = style.wrapped(f"Neuron {row.neuron} (score\N{NO-BREAK SPACE}{row.score:.2f})", len(panels))
            _draw_neuron(panel, by_neuron.get_group((pairs, layer, row.neuron)), title, style)
        panels[0].set_ylabel(f"{textwrap.fill(pairs_title(pairs), 20)},\nlayer {layer}")
    figure.align_ylabels()
    figure.supylabel("Number of inputs")
    figure.supxlabel("Activation, scaled to [-1, 1]")
    _add_legend(figure, scores, style)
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
    lacks=NO_TOP_LAYERS,
    draw=draw,
    for_each_model=True,
)
