"""The joint effect of the top neurons, beside the sum of their single effects and the joint effect of random ones."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, has_total_effect, shares
from nlilab.explanation.effect_wording import share_in_words
from nlilab.explanation.mediation.sites import RESIDUAL
from nlilab.explanation.ranking import NEURON, group_pools, ranking, split_half
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import SITES


def _curves(groups: Measurements, singles: Measurements, pool: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """For one site. `pool` has its neurons, best first."""
    top = groups.where(groups.rows["draw"] == 0)
    yield shares(top).assign(curve="joint")
    yield shares(top, "estimated").assign(curve="sum")

    places = pool.merge(singles.rows.reset_index(), how="left", on=["effect", *NEURON])["index"]
    verified = places[places.notna().cummin()].to_numpy(int)
    exact = top.where(top.rows["size"] <= len(verified))
    exact.arrays["exact"] = singles.arrays["exact"][:, verified].cumsum(axis=1)[:, exact.rows["size"] - 1]
    yield shares(exact).assign(curve="sum")

    draws = [
        groups.where(groups.rows["draw"] == draw).arrays["exact"] for draw in range(1, groups.rows["draw"].max() + 1)
    ]
    yield shares(Measurements(top.rows, {**top.arrays, "exact": np.mean(draws, axis=0)}, top.record)).assign(
        curve="random"
    )


def _by_size(screen: Measurements, singles: Measurements, groups: Measurements) -> pd.DataFrame:
    parts = [
        curve.assign(block=pool["block"].iloc[0] if site == RESIDUAL else np.nan, **stability)
        for site, pool in group_pools(ranking(screen.arrays)).groupby("site", sort=False)
        for stability in [split_half(pool["score"].to_numpy(), pool["held_out"].to_numpy())]
        for curve in _curves(groups.where(groups.rows["site"] == site), singles.halves[1], pool)
    ]
    return described(pd.concat(parts, ignore_index=True).drop(columns="draw"), groups)


def compute(*measurements: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(map(_by_size, *measurements))


def finding(rows: pd.DataFrame) -> str | None:
    joint = rows[(rows["curve"] == "joint") & (rows["site"] != RESIDUAL)]
    if not has_total_effect(joint):
        return None
    over_half = joint[joint["share"] >= 0.5]
    point, neurons = joint.iloc[-1] if over_half.empty else over_half.iloc[0], joint["size"].max()
    carries = f"carries {share_in_words(point)} of the effect on {point['measured_on']:,} held-out pairs."
    if point["size"] == neurons:
        return f"patching all {neurons:,} feed-forward neurons {carries} No smaller group tried carries half of it."
    random = rows[(rows["curve"] == "random") & (rows["site"] != RESIDUAL) & (rows["size"] == point["size"])]
    text = (
        f"patching the top {point['size']:,} of the {neurons:,} feed-forward neurons {carries} "
        f"A random group of that size carries {random['share'].item():z.0%}."
    )
    if not point["stable"]:
        text += " The two halves of the premises rank the neurons differently, so other neurons may do as well."
    return text


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    curves: dict[tuple[str, str], tuple[str, Any, dict[str, Any]]] = {
        ("joint", "exact"): ("Top neurons together (exact)", style.colours[0], {}),
        ("sum", "estimated"): ("Sum of their single effects (estimated)", style.colours[1], {"linestyle": "--"}),
        ("sum", "exact"): ("Sum of their single effects (exact)", style.colours[2], {"marker": "s", "zorder": 1}),
        ("random", "exact"): ("Random neurons of the same blocks (exact)", run_panels.GREY, {"marker": "^"}),
    }
    figure, rows = run_panels.rows(tidy, style, 3.0)
    for run, row in rows:
        panels = row.subplots(1, 2, sharey=True)
        for panel, (site, part) in zip(panels, run.groupby("site", sort=False), strict=True):
            for (name, method), (label, colour, look) in curves.items():
                points = part[(part["curve"] == name) & (part["method"] == method)].drop(columns="stable")
                run_panels.curve(panel, points, "size", "share", colour, label, **look)
            place = (
                f"at the input of block {part['block'].iloc[0]:.0f}" if site == "residual" else "neurons, all blocks"
            )
            panel.set_xlim(0.7, 1.4 * part["size"].max())  # with no total effect, no point is drawn to set them
            panel.set_xscale("log", base=4)
            panel.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
            panel.set(title=f"{SITES[site]} {place}\n{run_panels.stability(part)}", xlabel="Neurons patched")
            run_panels.zero_line(panel)
        panels[0].set_ylabel(f"{run_panels.SHARE},\non held-out premises")
        row.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


ANALYSIS = Analysis(
    title="Groups of neurons",
    question="How many neurons does it take to carry the effect?",
    caption="The joint effect of the top neurons as their number grows, against the sum of their single effects and "
    "against random groups. They are chosen on one half of the premises, and measured on the other.",
    group="whole_model",
    place=3,
    needs=("screens", "singles", "groups"),
    compute=compute,
    finding=finding,
    draw=draw,
    rule="tidy_whole_model",
)
