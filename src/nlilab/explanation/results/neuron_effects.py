"""Every neuron's direct and indirect effect, in the top three layers (Ross et al., Figure 1)."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from nlilab.declaration import Analysis
from nlilab.explanation.mediation.sites import NO_TOP_LAYERS
from nlilab.findings import Finding
from nlilab.outputs import Layers
from nlilab.reporting.figure import Style
from nlilab.reporting.names import LAYERS, model_title, pairs_title, target


def _means(effects: Layers) -> pd.DataFrame:
    parts = []
    for layer, per_pair in effects.by_layer().items():
        direct, indirect = per_pair.mean(axis=0, dtype=np.float64)
        columns = {"layer": layer, "neuron": range(len(direct)), "direct": direct, "indirect": indirect}
        parts.append(pd.DataFrame(effects.identity | columns))
    return pd.concat(parts).assign(**effects.context())


def compute(effects: Iterable[Layers]) -> pd.DataFrame:
    """A model with another kind of head has no layers."""
    tables = [_means(layers) for layers in effects if layers.arrays]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["caveats"])


def findings(run: pd.DataFrame) -> Iterator[Finding]:
    top = run.loc[run["indirect"].abs().idxmax()]
    yield Finding.from_rows(
        f"the strongest neuron of the top layers is neuron {top['neuron']} of {LAYERS[top['layer']].lower()}. When it "
        f"alone takes its value from the edited input, the probability of {target(run)} changes by "
        f"{top['indirect']:+z.3f} on average. When it alone keeps its original value, {top['phenomenon']} changes "
        f"that probability by {top['direct']:+z.3f}.",
        top,
        measure="indirect effect on the probability",
        column="indirect",
    )


def _colours_by_pairs(tidy: pd.DataFrame, style: Style) -> dict[str, ColorType]:
    pair_sets = tidy["pairs"].unique()
    palette = style.colours
    if len(pair_sets) > len(palette):
        palette = sns.color_palette("colorblind", len(pair_sets))
    return dict(zip(pair_sets, palette, strict=False))


def _draw_strip(strip: Axes, neurons: pd.DataFrame, effect: str, colours: dict[str, ColorType]) -> None:
    rank = neurons[effect].abs().groupby(neurons["pairs"]).rank(method="first", ascending=False)
    sns.scatterplot(
        x=rank, y=neurons[effect], hue=neurons["pairs"], ax=strip, palette=colours, s=3, linewidth=0, legend=False
    )
    strip.set(xlabel="", ylabel="")
    strip.ticklabel_format(axis="y", style="plain", useOffset=False)
    strip.yaxis.set_major_locator(MaxNLocator(4))


def _add_legend(figure: Figure, tidy: pd.DataFrame, colours: dict[str, ColorType]) -> None:
    keys = [
        Line2D([], [], marker="o", linestyle="", color=colours[name], label=f"{pairs_title(name)} ({size:,})")
        for name, size in tidy.groupby("pairs", sort=False)["pair_count"].first().items()
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=min(len(keys), 2), frameon=False)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    """A panel for each model and layer. It has a strip for each effect, as their sizes differ a hundredfold."""
    models = tidy["model"].unique()
    layers = tidy["layer"].unique()
    colours = _colours_by_pairs(tidy, style)
    figure = style.figure(0.4 + 2.5 * len(models))
    axes = figure.subplots(2 * len(models), len(layers), sharex=True, squeeze=False)
    for model, upper_strips, lower_strips in zip(models, axes[::2], axes[1::2], strict=True):
        name = model_title(model).split("/")[-1]
        for layer, upper, lower in zip(layers, upper_strips, lower_strips, strict=True):
            neurons = tidy[(tidy["model"] == model) & (tidy["layer"] == layer)]
            upper.set_title("\n".join(style.wrapped(line, len(layers)) for line in (name, LAYERS[layer])))
            _draw_strip(upper, neurons, "indirect", colours)
            _draw_strip(lower, neurons, "direct", colours)
            upper.axhline(0, color="0.8", linewidth=0.5, zorder=0)
        upper_strips[0].set_ylabel("Indirect effect")
        lower_strips[0].set_ylabel("Direct effect")
    figure.align_ylabels()
    order = f"Neurons, from the largest effect on the probability of {target(tidy)} to the smallest"
    figure.supxlabel(style.wrapped(order))
    _add_legend(figure, tidy, colours)
    return figure


ANALYSIS = Analysis(
    title="Effects of single neurons",
    question="Does one neuron of the top three layers carry the edit's effect?",
    caption="A neuron's indirect effect is the change in the probability of entailment when it alone takes its value "
    "from the edited input. Its direct effect is the edit's effect when it alone is held fixed. A neuron that "
    "carried the effect would stand out. Each panel has its own scale.",
    group="neuron_study",
    place=3,
    needs=("effects",),
    compute=compute,
    findings=findings,
    lacks=NO_TOP_LAYERS,
    draw=draw,
)
