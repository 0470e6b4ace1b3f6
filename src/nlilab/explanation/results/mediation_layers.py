"""By depth: the shared tokens and the edited span, the best single neurons, and every head."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, has_interval, has_total_effect, shares
from nlilab.explanation.effect_wording import share_in_words
from nlilab.explanation.mediation.sites import ABLATION, CROSS_HEAD, HEADS, INDIRECT, RESIDUAL, Site
from nlilab.explanation.ranking import scores, split_half
from nlilab.explanation.run_panels import SHARE, curve
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import SITES, TOKENS, target
from nlilab.stats.intervals import FEWEST
from nlilab.stats.multiplicity import corrected_end

_EFFECTS = {"indirect": ("shared tokens", 0), "ablation": ("edited span, ablated", 1)}


def best_neurons(singles: Measurements, screen: dict[str, np.ndarray]) -> pd.DataFrame:
    """For each effect, site and block: the best by exact effect on the first half, as measured on the second."""
    choosing, held_out = map(shares, singles.halves)
    best = held_out.loc[
        choosing["share"].fillna(0).groupby([choosing[key] for key in ("effect", "site", "block")]).idxmax()
    ]
    stability = [split_half(*scores(screen, Site(row.site, row.block), row.effect)) for row in best.itertuples()]
    best = best.assign(tokens=np.where(best["effect"] == ABLATION, "edit", "shared"))
    return pd.concat([best, pd.DataFrame(stability, index=best.index)], axis=1)


def _by_depth(screen: Measurements, patches: Measurements, singles: Measurements) -> pd.DataFrame:
    tokens = patches.where((patches.rows["site"] == RESIDUAL) & patches.rows["tokens"].isin(["shared", "edit"]))
    heads = patches.where(patches.rows["site"].isin(HEADS))
    direction = np.sign(patches.arrays["total"].sum())
    stability = split_half(*(half.arrays["exact"].mean(axis=0) * direction for half in heads.halves))
    parts = {
        "tokens": shares(tokens).assign(effect=INDIRECT),
        "best_neuron": best_neurons(singles, screen.arrays),
        "head": shares(heads).assign(effect=INDIRECT, **stability),
    }
    return described(pd.concat(parts, names=["mediator"]).reset_index(level=0).reset_index(drop=True), patches)


def compute(*measurements: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(map(_by_depth, *measurements))


def finding(rows: pd.DataFrame) -> str:
    shared = rows[(rows["mediator"] == "tokens") & (rows["tokens"] == "shared")]
    last = shared.iloc[-1]
    total = f"{last['phenomenon']} moves the probability of {target(rows)} by {last['total']:+.3f} on average"
    if not has_interval(shared):
        return f"{total}. With fewer than {FEWEST} premises that has no interval, and may be chance."
    total += f" (95% interval {last['total_low']:+.3f} to {last['total_high']:+.3f})."
    if not has_total_effect(shared):
        return f"{total} That mean may be zero, so it can't be traced through the model."
    over_half = shared[shared["share"] >= 0.5]
    if over_half.empty:
        most = shared.loc[shared["share"].idxmax()]
        return (
            f"{total} The unedited tokens carry under half of that effect at the input of every block. They carry "
            f"most at block {most['block']} of {last['block']}: {share_in_words(most)}."
        )
    first = over_half.iloc[0]
    return (
        f"{total} The unedited tokens first carry half of that effect or more at the input of block {first['block']} "
        f"of {last['block']}, where they carry {share_in_words(first)}."
    )


def clear_heads(heads: pd.DataFrame) -> pd.DataFrame:
    """Those whose intervals exclude zero, even when they are widened for the number of heads."""
    low, high = (corrected_end(heads["share"], heads[end], len(heads)) for end in ("low", "high"))
    return heads[(low * high > 0) & has_total_effect(heads)]


def _heads(panel: Axes, heads: pd.DataFrame, style: Style) -> None:
    if (cross := heads["site"] == CROSS_HEAD).any():
        heads = heads.assign(unit=heads["unit"] + cross * (heads["unit"].max() + 1))
    grid = heads.astype({"unit": int}).pivot(index="unit", columns="block", values="share")
    reach = heads["share"].fillna(0).abs().max() or 1
    sns.heatmap(grid, ax=panel, cmap=run_panels.diverging(style), vmin=-reach, vmax=reach, cbar_kws={"label": SHARE})
    clear = clear_heads(heads)
    panel.scatter(clear["block"] - 0.5, clear["unit"] + 0.5, 1.5, "black", linewidths=0, label="Shown not to be 0")
    panel.tick_params(length=0, labelrotation=0)
    panel.set(
        title=f"Heads (exact)\n{run_panels.stability(heads)}",
        xlabel="Block",
        ylabel="Head" + ", and then those that read the encoder" * bool(cross.any()),
    )
    run_panels.legend_below(panel)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 3.2)
    for run, row in rows:
        tokens, neurons, heads = row.subplots(1, 3)
        parts = dict(list(run.groupby("mediator")))
        for name, colour in zip(("shared", "edit"), style.colours, strict=False):
            curve(tokens, parts["tokens"][parts["tokens"]["tokens"] == name], "block", "share", colour, TOKENS[name])
        for (effect, site), best in parts["best_neuron"].groupby(["effect", "site"]):
            place, colour = _EFFECTS[effect][0], style.colours[_EFFECTS[effect][1]]
            look = {"linestyle": "--", "marker": "s"} if site == "feed_forward" else {}
            curve(neurons, best, "block", "share", colour, f"{SITES[site]}, {place}", **look)
        tokens.set(title="Whole tokens patched\n(exact)", xlabel="Input of block", ylabel=SHARE)
        neurons.set(title="Best single neuron\n(exact, on held-out premises)", xlabel="Block")
        for panel in (tokens, neurons):
            run_panels.zero_line(panel)
            panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        run_panels.legend_below(tokens)
        run_panels.legend_below(neurons, run_panels.hollow_key())
        _heads(heads, parts["head"], style)
    return figure


ANALYSIS = Analysis(
    title="The effect by depth",
    question="At which block does the model first use the edit?",
    caption="By block: the share of the total effect that passes through the edited words and through the tokens that "
    "both inputs share, then through the best single neuron, and through each attention head. The edit is "
    "first used where the effect leaves the edited words. "
    "A neuron of the edited words has no value in the original, so it is ablated: its curve is the share of the effect "
    "that is lost without it, and not the share that it carries alone.",
    group="whole_model",
    place=1,
    needs=("screens", "token_patches", "singles"),
    compute=compute,
    finding=finding,
    draw=draw,
    rule="tidy_whole_model",
)
