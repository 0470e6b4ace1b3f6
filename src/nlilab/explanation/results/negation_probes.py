"""How well a few neurons tell an edited input from an original one, by depth."""

from collections.abc import Iterable
from itertools import product

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import accuracies, balance_caveats, described
from nlilab.explanation.mediation.sites import FEED_FORWARD, RESIDUAL
from nlilab.explanation.run_panels import Look
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import SITES
from nlilab.wording import counted

_TOKENS = {"summary": "summary token", "shared": "other shared tokens"}


def _held_out(probes: Measurements) -> pd.DataFrame:
    table = accuracies(probes.where(probes.rows["probe"] != "neuron")).drop(columns="unit")
    return described(table, probes, *balance_caveats(probes))


def compute(probes: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(map(_held_out, probes))


def _looks_by_size(run: pd.DataFrame, style: Style) -> dict[int, Look]:
    """Larger probes are darker."""
    sizes = sorted(run["size"].dropna().astype(int).unique())
    light = sns.light_palette(style.colours[0], 5)[2:]
    dark = sns.dark_palette(style.colours[0], 3, reverse=True)[1:]
    colours = sns.blend_palette([*light, *dark], len(sizes))
    return {size: Look(counted(size, "neuron"), colour) for size, colour in zip(sizes, colours, strict=True)}


def _draw_site(panel: Axes, run: pd.DataFrame, site: str, tokens: str, style: Style) -> None:
    probes = run[(run["site"] == site) & (run["tokens"] == tokens)]
    sparse = probes[probes["probe"] == "sparse"]
    for size, look in _looks_by_size(run, style).items():
        run_panels.curve(panel, sparse[sparse["size"] == size], "block", "accuracy", look)

    shuffled = probes[probes["probe"] == "shuffled"].groupby("block").agg({"low": "min", "high": "max"})
    panel.fill_between(
        shuffled.index,
        shuffled["low"],
        shuffled["high"],
        label="Shuffled labels, all sizes",
        color=style.colours[3],
        alpha=0.3,
        linewidth=0,
    )
    from_logits = run.loc[run["probe"] == "logits", "accuracy"].item()
    panel.axhline(from_logits, color=style.colours[1], linestyle="--", linewidth=1, label="The model's logits")
    run_panels.zero_line(panel, 0.5)
    run_panels.tick_blocks(panel)
    panel.set(title=f"{SITES[site]},\n{_TOKENS[tokens]}", xlabel="Block", ylim=(0.3, 1.02))
    if probes["accuracy"].isna().all():
        panel.text(0.5, 0.7, "No inputs left\nafter balancing", ha="center", transform=panel.transAxes)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 2.9)
    for run, row in rows:
        panels = row.subplots(1, 4, sharex=True, sharey=True)
        for panel, (site, tokens) in zip(panels, product((RESIDUAL, FEED_FORWARD), _TOKENS), strict=True):
            _draw_site(panel, run, site, tokens, style)
        panels[0].set_xlim(0.5, run["block"].max() + 0.5)
        panels[0].set_ylabel("Accuracy (exact),\non held-out premises")
        keys, _ = panels[0].get_legend_handles_labels()
        keys.append(run_panels.hollow_key())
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
)
