"""The screen's estimates beside the exact effects, for every unit that has both."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, mean_with_interval
from nlilab.explanation.mediation.sites import ABLATION, HEAD, INDIRECT, Site
from nlilab.explanation.ranking import rank_correlation
from nlilab.explanation.run_panels import Look
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import SITES


def _exact_means(patched: Measurements) -> pd.DataFrame:
    means = mean_with_interval(patched, patched.arrays["exact"]).rename(columns={"value": "exact"})
    return pd.concat([patched.rows, means], axis=1)


def _estimate(screen: Measurements, site: Site, effect: str, unit: int) -> float:
    """The screen's estimate on all the pairs, from those on its two halves."""
    by_half = screen.arrays[site.key(effect)][:, unit]
    return float(np.average(by_half, weights=screen.arrays["pairs"]))


def _compared(screen: Measurements, token_patches: Measurements, singles: Measurements) -> pd.DataFrame:
    heads = token_patches.where(token_patches.rows["site"] == HEAD)
    table = pd.concat([_exact_means(singles), _exact_means(heads)], ignore_index=True)
    table = table.fillna({"effect": INDIRECT}).drop(columns="tokens")
    table["estimated"] = [
        _estimate(screen, Site(row.site, row.block), row.effect, int(row.unit)) for row in table.itertuples()
    ]
    for _, units in table.groupby(["effect", "site"]):
        table.loc[units.index, "spearman"] = rank_correlation(units["estimated"].to_numpy(), units["exact"].to_numpy())
    return described(table, singles)


def compute(
    screens: Iterable[Measurements], token_patches: Iterable[Measurements], singles: Iterable[Measurements]
) -> pd.DataFrame:
    return pd.concat(map(_compared, screens, token_patches, singles))


def _draw_units(panel: Axes, units: pd.DataFrame, look: Look) -> None:
    label = f"{look.label}: {len(units)} units, \N{GREEK SMALL LETTER RHO} {units['spearman'].iloc[0]:.2f}"
    panel.hlines(units["estimated"], units["low"], units["high"], [look.colour], linewidth=0.4, alpha=0.5)
    panel.scatter(units["exact"], units["estimated"], 7, [look.colour], marker=look.marker, linewidths=0, label=label)


def _draw_site(panel: Axes, units: pd.DataFrame, title: str, style: Style) -> None:
    looks = {
        INDIRECT: Look("Indirect effect", style.colours[0], marker="o"),
        ABLATION: Look("Ablation", style.colours[1], marker="s"),
    }
    for effect, look in looks.items():
        measured = units[units["effect"] == effect]
        if len(measured):
            _draw_units(panel, measured, look)
    limits = [*panel.get_xlim(), *panel.get_ylim()]
    diagonal = (min(limits), max(limits))
    panel.plot(diagonal, diagonal, color="0.8", linewidth=0.5, zorder=0)
    panel.set(title=title, xlabel="Exact change (95% interval)", xlim=diagonal, ylim=diagonal)
    panel.xaxis.set_major_locator(MaxNLocator(4))
    panel.yaxis.set_major_locator(MaxNLocator(4))
    run_panels.legend_below(panel)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 3.0)
    for run, row in rows:
        panels = row.subplots(1, len(SITES))
        for panel, (site, title) in zip(panels, SITES.items(), strict=True):
            _draw_site(panel, run[run["site"] == site], title, style)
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
)
