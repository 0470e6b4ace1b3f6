"""Every neuron's direct and indirect effect, in the top three layers (Ross et al., Figure 1)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from nlilab.declaration import Analysis
from nlilab.outputs import Layers
from nlilab.reporting.figure import Style
from nlilab.reporting.names import LAYERS, model_title, pairs_title, target

_EFFECTS = ("indirect", "direct")


def _means(effects: Layers) -> pd.DataFrame:
    parts = []
    for layer, per_pair in effects.by_layer().items():
        direct, indirect = per_pair.mean(axis=0, dtype=np.float64)
        columns = {"layer": layer, "neuron": range(len(direct)), "direct": direct, "indirect": indirect}
        parts.append(pd.DataFrame(effects.identity | columns))
    return pd.concat(parts).assign(**effects.context())


def compute(effects: Iterable[Layers]) -> pd.DataFrame:
    """A model with another kind of head has no layers."""
    return pd.concat([_means(one) for one in effects if one.arrays] or [pd.DataFrame(columns=["caveats"])])


def finding(rows: pd.DataFrame) -> str:
    top = rows.loc[rows["indirect"].abs().idxmax()]
    return (
        f"the strongest neuron of the top layers is neuron {top['neuron']} of {LAYERS[top['layer']].lower()}. When it "
        f"alone takes its value from the edited input, the probability of {target(rows)} changes by "
        f"{top['indirect']:+z.3f} on average. When it alone keeps its original value, {top['phenomenon']} changes "
        f"that probability by {top['direct']:+z.3f}."
    )


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    """A panel for each model and layer. It has a strip for each effect, as their sizes differ a hundredfold."""
    models, layers = tidy["model"].unique(), tidy["layer"].unique()
    sets = tidy["pairs"].unique()
    palette = style.colours if len(sets) <= len(style.colours) else sns.color_palette("colorblind", len(sets))
    figure, colours = style.figure(0.4 + 2.5 * len(models)), dict(zip(sets, palette, strict=False))
    axes = figure.subplots(2 * len(models), len(layers), sharex=True, squeeze=False)
    for row, model in enumerate(models):
        for column, layer in enumerate(layers):
            panel = tidy[(tidy["model"] == model) & (tidy["layer"] == layer)]
            strips = axes[2 * row : 2 * row + 2, column]
            lines = (model_title(model).split("/")[-1], LAYERS[layer])
            strips[0].set_title("\n".join(style.wrapped(line, len(layers)) for line in lines))
            for strip, effect in zip(strips, _EFFECTS, strict=True):
                rank = panel[effect].abs().groupby(panel["pairs"]).rank(method="first", ascending=False)
                points = {"palette": colours, "s": 3, "linewidth": 0, "legend": False}
                sns.scatterplot(x=rank, y=panel[effect], hue=panel["pairs"], ax=strip, **points)
                strip.set(xlabel="", ylabel=f"{effect.capitalize()} effect" if column == 0 else "")
                strip.ticklabel_format(axis="y", style="plain", useOffset=False)
                strip.yaxis.set_major_locator(MaxNLocator(4))
            strips[0].axhline(0, color="0.8", linewidth=0.5, zorder=0)
    figure.align_ylabels()
    figure.supxlabel(
        style.wrapped(f"Neurons, from the largest effect on the probability of {target(tidy)} to the smallest")
    )
    keys = [
        Line2D([], [], marker="o", linestyle="", color=colours[name], label=f"{pairs_title(name)} ({size:,})")
        for name, size in tidy.groupby("pairs", sort=False)["pair_count"].first().items()
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=min(len(keys), 2), frameon=False)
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
    finding=finding,
    draw=draw,
)
