"""The joint effect of the top neurons, beside the sum of their single effects and the joint effect of random ones."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, has_total_effect, shares
from nlilab.explanation.effect_wording import share_finding, share_in_words
from nlilab.explanation.mediation.sites import RESIDUAL
from nlilab.explanation.ranking import NEURON, group_pools, ranking, split_half
from nlilab.explanation.run_panels import Look
from nlilab.findings import Finding, Severity
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import SITES


def _exact_sums(top: Measurements, singles: Measurements, pool: pd.DataFrame) -> Measurements:
    """The sum of the members' exact single effects, for those of the `top` groups whose members all have one."""
    places = pool.merge(singles.rows.reset_index(), how="left", on=["effect", *NEURON])["index"]
    before_first_gap = places.notna().cummin()
    verified = places[before_first_gap].to_numpy(int)
    running_sums = singles.arrays["exact"][:, verified].cumsum(axis=1)  # [pairs, members]
    groups = top.where(top.rows["size"] <= len(verified))
    return replace(groups, arrays=groups.arrays | {"exact": running_sums[:, groups.rows["size"] - 1]})


def _mean_of_random(top: Measurements, groups: Measurements) -> Measurements:
    """For each size, the mean effect of the random groups."""
    draws = range(1, groups.rows["draw"].max() + 1)
    effects = [groups.where(groups.rows["draw"] == draw).arrays["exact"] for draw in draws]
    return replace(top, arrays=top.arrays | {"exact": np.mean(effects, axis=0)})


def _curves(groups: Measurements, singles: Measurements, pool: pd.DataFrame) -> list[pd.DataFrame]:
    """The curves of one site. `pool` has its neurons, best first. Draw 0 is the top ones, and the rest are random."""
    top = groups.where(groups.rows["draw"] == 0)
    return [
        shares(top).assign(curve="joint"),
        shares(top, "estimated").assign(curve="sum"),
        shares(_exact_sums(top, singles, pool)).assign(curve="sum"),
        shares(_mean_of_random(top, groups)).assign(curve="random"),
    ]


def _by_size(screen: Measurements, singles: Measurements, groups: Measurements) -> pd.DataFrame:
    _, held_out_singles = singles.halves
    parts = []
    for site, pool in group_pools(ranking(screen.arrays)).groupby("site", sort=False):
        block = pool["block"].iloc[0] if site == RESIDUAL else np.nan
        stability = split_half(pool["score"].to_numpy(), pool["held_out"].to_numpy())
        curves = _curves(groups.where(groups.rows["site"] == site), held_out_singles, pool)
        parts += [curve.assign(block=block, **stability) for curve in curves]
    return described(pd.concat(parts, ignore_index=True).drop(columns="draw"), groups)


def compute(
    screens: Iterable[Measurements], singles: Iterable[Measurements], groups: Iterable[Measurements]
) -> pd.DataFrame:
    return pd.concat(map(_by_size, screens, singles, groups))


def findings(run: pd.DataFrame) -> Iterator[Finding]:
    """The smallest group of feed-forward neurons that carries half of the effect, or else all of them."""
    feed_forward = run[run["site"] != RESIDUAL]
    joint = feed_forward[feed_forward["curve"] == "joint"]
    if not has_total_effect(joint):
        return
    over_half = joint[joint["share"] >= 0.5]
    group = joint.iloc[-1] if over_half.empty else over_half.iloc[0]
    neurons = joint["size"].max()
    carries = f"carries {share_in_words(group)} of the effect on {group['measured_on']:,} held-out pairs."
    if group["size"] == neurons:
        text = (
            f"patching all {neurons:,} feed-forward neurons {carries} "
            "No smaller group tried carries half of the effect."
        )
        yield share_finding(text, joint.sort_values("size", ascending=False))
        return

    random = feed_forward[(feed_forward["curve"] == "random") & (feed_forward["size"] == group["size"])]
    text = (
        f"patching the top {group['size']:,} of the {neurons:,} feed-forward neurons {carries} "
        f"A random group of that size carries {random['share'].item():z.0%}."
    )
    severity = Severity.NOTE
    if not group["stable"]:
        text += " The two halves of the premises rank the neurons differently, so other neurons may do as well."
        severity = Severity.WARNING
    yield share_finding(text, run.loc[[group.name, *random.index]], severity)


def _draw_site(panel: Axes, site: str, rows: pd.DataFrame, style: Style) -> None:
    looks = {
        ("joint", "exact"): Look("Top neurons together (exact)", style.colours[0]),
        ("sum", "estimated"): Look("Sum of their single effects (estimated)", style.colours[1], linestyle="--"),
        ("sum", "exact"): Look("Sum of their single effects (exact)", style.colours[2], marker="s", is_behind=True),
        ("random", "exact"): Look("Random neurons of the same blocks (exact)", run_panels.GREY, marker="^"),
    }
    for (curve, method), look in looks.items():
        points = rows[(rows["curve"] == curve) & (rows["method"] == method)]
        run_panels.curve(panel, points.drop(columns="stable"), "size", "share", look)  # the title gives the stability
    place = f"at the input of block {rows['block'].iloc[0]:.0f}" if site == RESIDUAL else "neurons, all blocks"
    panel.set_xlim(0.7, 1.4 * rows["size"].max())  # with no total effect, no point is drawn to set them
    panel.set_xscale("log", base=4)
    panel.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
    panel.set(title=f"{SITES[site]} {place}\n{run_panels.stability(rows)}", xlabel="Neurons patched")
    run_panels.zero_line(panel)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 3.0)
    for run, row in rows:
        panels = row.subplots(1, 2, sharey=True)
        for panel, (site, points) in zip(panels, run.groupby("site", sort=False), strict=True):
            _draw_site(panel, site, points, style)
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
    findings=findings,
    draw=draw,
)
