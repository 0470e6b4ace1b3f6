"""How well a few neurons tell an edited input from an original one, by depth."""

from collections.abc import Iterable
from itertools import product

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import accuracies, balance_caveats, described
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import SITES

_TOKENS = {"summary": "summary token", "shared": "other shared tokens"}


def _held_out(probes: Measurements) -> pd.DataFrame:
    table = accuracies(probes.where(probes.rows["probe"] != "neuron")).drop(columns="unit")
    return described(table, probes, *balance_caveats(probes))


def compute(probes: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(map(_held_out, probes))


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 2.9)
    for run, row in rows:
        panels, sizes = row.subplots(1, 4, sharex=True, sharey=True), sorted(run["size"].dropna().unique())
        shades = [*sns.light_palette(style.colours[0], 5)[2:], *sns.dark_palette(style.colours[0], 3, reverse=True)[1:]]
        colours = sns.blend_palette(shades, len(sizes))
        logits = run.loc[run["probe"] == "logits", "accuracy"].item()
        for panel, (site, tokens) in zip(panels, product(("residual", "feed_forward"), _TOKENS), strict=True):
            part = run[(run["site"] == site) & (run["tokens"] == tokens)]
            for size, colour in zip(sizes, colours, strict=True):
                points = part[(part["probe"] == "sparse") & (part["size"] == size)]
                run_panels.curve(panel, points, "block", "accuracy", colour, f"{size:.0f} neuron{'s' * int(size > 1)}")
            control = part[part["probe"] == "shuffled"].groupby("block")
            low, high = control["low"].min(), control["high"].max()
            look = {"color": style.colours[3], "alpha": 0.3, "linewidth": 0}
            panel.fill_between(low.index, low, high, label="Shuffled labels, all sizes", **look)
            panel.axhline(logits, color=style.colours[1], linestyle="--", linewidth=1, label="The model's logits")
            run_panels.zero_line(panel, 0.5)
            panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            panel.set(title=f"{SITES[site]},\n{_TOKENS[tokens]}", xlabel="Block", ylim=(0.3, 1.02))
            if part["accuracy"].isna().all():
                panel.text(0.5, 0.7, "No inputs left\nafter balancing", ha="center", transform=panel.transAxes)
        panels[0].set_xlim(0.5, run["block"].max() + 0.5)
        panels[0].set_ylabel("Accuracy (exact),\non held-out premises")
        keys = [*panels[0].get_legend_handles_labels()[0], run_panels.hollow_key()]
        row.legend(handles=keys, loc="outside lower center", ncols=5, frameon=False, fontsize="small")
    return figure


ANALYSIS = Analysis(
    title="Probes",
    question="Where in the model can the edit be read from a few neurons?",
    caption="How well a linear classifier on a few neurons of each block tells edited inputs from original ones that "
    "get the same prediction. Chance is a half.",
    group="whole_model",
    place=4,
    needs=("probes",),
    compute=compute,
    draw=draw,
    rule="tidy_whole_model",
)
