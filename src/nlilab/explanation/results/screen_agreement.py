"""The screen's estimates beside the exact effects, for every unit that has both."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, mean_with_interval
from nlilab.explanation.mediation.sites import HEAD, INDIRECT, Site
from nlilab.explanation.ranking import rank_correlation
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import SITES

_EFFECTS = {"indirect": ("Indirect effect", "o"), "ablation": ("Ablation", "s")}


def _compared(screen: Measurements, tokens: Measurements, singles: Measurements) -> pd.DataFrame:
    parts = [
        pd.concat([exact.rows, mean_with_interval(exact, exact.arrays["exact"])], axis=1)
        for exact in (singles, tokens.where(tokens.rows["site"] == HEAD))
    ]
    table = pd.concat(parts, ignore_index=True).fillna({"effect": INDIRECT}).drop(columns="tokens")
    table = table.rename(columns={"value": "exact"})
    table["estimated"] = [
        np.average(
            screen.arrays[Site(row.site, row.block).key(row.effect)][:, int(row.unit)], weights=screen.arrays["pairs"]
        )
        for row in table.itertuples()
    ]
    for _, part in table.groupby(["effect", "site"]):
        table.loc[part.index, "spearman"] = rank_correlation(part["estimated"].to_numpy(), part["exact"].to_numpy())
    return described(table, singles)


def compute(*measurements: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(map(_compared, *measurements))


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 3.0)
    for run, row in rows:
        panels = row.subplots(1, len(SITES))
        for panel, (site, title) in zip(panels, SITES.items(), strict=True):
            for (effect, (name, marker)), colour in zip(_EFFECTS.items(), style.colours, strict=False):
                if len(part := run[(run["site"] == site) & (run["effect"] == effect)]):
                    label = f"{name}: {len(part)} units, \N{GREEK SMALL LETTER RHO} {part['spearman'].iloc[0]:.2f}"
                    panel.hlines(part["estimated"], part["low"], part["high"], [colour], linewidth=0.4, alpha=0.5)
                    panel.scatter(
                        part["exact"], part["estimated"], 7, [colour], marker=marker, linewidths=0, label=label
                    )
            reach = min(*panel.get_xlim(), *panel.get_ylim()), max(*panel.get_xlim(), *panel.get_ylim())
            panel.plot(reach, reach, color="0.8", linewidth=0.5, zorder=0)
            panel.set(title=title, xlabel="Exact change (95% interval)", xlim=reach, ylim=reach)
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_locator(MaxNLocator(4))
            run_panels.legend_below(panel)
        panels[0].set_ylabel("Estimated change in probability")
    return figure


ANALYSIS = Analysis(
    title="The screen's accuracy",
    question="Can the fast estimate of each neuron's effect be trusted?",
    caption="Neurons are first ranked by an estimate from the gradient, called the screen, and the best are then "
    "patched exactly. Points on the diagonal are where the two agree.",
    group="whole_model",
    place=5,
    needs=("screens", "token_patches", "singles"),
    compute=compute,
    draw=draw,
    rule="tidy_whole_model",
)
