"""By depth: the shared tokens and the edited span, the best single neurons, and every head."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import best_of_each, described, has_interval, has_total_effect, shares
from nlilab.explanation.effect_wording import MORE_PREMISES, share_in_words, total_finding
from nlilab.explanation.mediation.sites import ABLATION, CROSS_HEAD, FEED_FORWARD, HEADS, INDIRECT, RESIDUAL, Site
from nlilab.explanation.ranking import scores, split_half
from nlilab.explanation.run_panels import SHARE, Look
from nlilab.findings import Finding, Severity
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import SITES, TOKENS, target
from nlilab.stats.intervals import FEWEST
from nlilab.stats.multiplicity import corrected_end


def best_neurons(singles: Measurements, screen: dict[str, np.ndarray]) -> pd.DataFrame:
    """For each effect, site and block: the best by exact effect on the first half, as measured on the second."""
    choosing, held_out = map(shares, singles.halves)
    best = best_of_each(choosing, held_out, "share", ["effect", "site", "block"])
    stability = [split_half(*scores(screen, Site(row.site, row.block), row.effect)) for row in best.itertuples()]
    best = best.assign(tokens=np.where(best["effect"] == ABLATION, "edit", "shared"))
    return pd.concat([best, pd.DataFrame(stability, index=best.index)], axis=1)


def _head_shares(patches: Measurements) -> pd.DataFrame:
    heads = patches.where(patches.rows["site"].isin(HEADS))
    direction = np.sign(patches.arrays["total"].sum())
    by_half = [half.arrays["exact"].mean(axis=0) * direction for half in heads.halves]
    return shares(heads).assign(effect=INDIRECT, **split_half(*by_half))


def _by_depth(screen: Measurements, patches: Measurements, singles: Measurements) -> pd.DataFrame:
    tokens = patches.where((patches.rows["site"] == RESIDUAL) & patches.rows["tokens"].isin(["shared", "edit"]))
    by_mediator = {
        "tokens": shares(tokens).assign(effect=INDIRECT),
        "best_neuron": best_neurons(singles, screen.arrays),
        "head": _head_shares(patches),
    }
    table = pd.concat(by_mediator, names=["mediator"]).reset_index(level=0).reset_index(drop=True)
    return described(table, patches)


def compute(
    screens: Iterable[Measurements], token_patches: Iterable[Measurements], singles: Iterable[Measurements]
) -> pd.DataFrame:
    return pd.concat(map(_by_depth, screens, token_patches, singles))


def _where_it_passes(blocks: pd.DataFrame) -> str:
    """`blocks` has the share of the unedited tokens at each block."""
    depth = blocks["block"].iloc[-1]
    over_half = blocks[blocks["share"] >= 0.5]
    if over_half.empty:
        most = blocks.loc[blocks["share"].idxmax()]
        return (
            "The unedited tokens carry under half of that effect at the input of every block. They carry "
            f"most at block {most['block']} of {depth}: {share_in_words(most)}."
        )
    first = over_half.iloc[0]
    return (
        f"The unedited tokens first carry half of that effect or more at the input of block {first['block']} "
        f"of {depth}, where they carry {share_in_words(first)}."
    )


def findings(run: pd.DataFrame) -> Iterator[Finding]:
    blocks = run[(run["mediator"] == "tokens") & (run["tokens"] == "shared")]
    first = blocks.iloc[0]
    moves = f"{first['phenomenon']} moves the probability of {target(run)} by {first['total']:+.3f} on average"
    if not has_interval(blocks):
        text = f"{moves}. With fewer than {FEWEST} premises that has no interval, and may be chance."
        yield total_finding(text, blocks, Severity.WARNING, MORE_PREMISES)
        return
    moves += f" (95% interval {first['total_low']:+.3f} to {first['total_high']:+.3f})."
    if has_total_effect(blocks):
        yield total_finding(f"{moves} {_where_it_passes(blocks)}", blocks)
    else:
        text = f"{moves} That mean may be zero, so it can't be traced through the model."
        yield total_finding(text, blocks, Severity.WARNING)


def clear_heads(heads: pd.DataFrame) -> pd.DataFrame:
    """The heads whose intervals exclude zero, even when they are widened for the number of heads."""
    low = corrected_end(heads["share"], heads["low"], len(heads))
    high = corrected_end(heads["share"], heads["high"], len(heads))
    excludes_zero = low * high > 0
    return heads[excludes_zero & has_total_effect(heads)]


def _draw_tokens(panel: Axes, rows: pd.DataFrame, style: Style) -> None:
    for tokens, colour in {"shared": style.colours[0], "edit": style.colours[1]}.items():
        run_panels.curve(panel, rows[rows["tokens"] == tokens], "block", "share", Look(TOKENS[tokens], colour))
    panel.set(title="Whole tokens patched\n(exact)", xlabel="Input of block", ylabel=SHARE)
    run_panels.zero_line(panel)
    run_panels.tick_blocks(panel)
    run_panels.legend_below(panel)


def _draw_neurons(panel: Axes, rows: pd.DataFrame, style: Style) -> None:
    for (effect, site), points in rows.groupby(["effect", "site"]):
        if effect == INDIRECT:
            look = Look(f"{SITES[site]}, shared tokens", style.colours[0])
        else:
            look = Look(f"{SITES[site]}, edited span, ablated", style.colours[1])
        if site == FEED_FORWARD:
            look = look._replace(linestyle="--", marker="s")
        run_panels.curve(panel, points, "block", "share", look)
    panel.set(title="Best single neuron\n(exact, on held-out premises)", xlabel="Block")
    run_panels.zero_line(panel)
    run_panels.tick_blocks(panel)
    run_panels.legend_below(panel, run_panels.hollow_key())


def _draw_heads(panel: Axes, heads: pd.DataFrame, style: Style) -> None:
    ylabel = "Head"
    reads_encoder = heads["site"] == CROSS_HEAD
    if reads_encoder.any():
        below_the_others = heads["unit"] + heads["unit"].max() + 1
        heads = heads.assign(unit=heads["unit"].mask(reads_encoder, below_the_others))
        ylabel += ", and then those that read the encoder"
    grid = heads.astype({"unit": int}).pivot(index="unit", columns="block", values="share")
    reach = heads["share"].fillna(0).abs().max() or 1
    sns.heatmap(grid, ax=panel, cmap=run_panels.diverging(style), vmin=-reach, vmax=reach, cbar_kws={"label": SHARE})
    clear = clear_heads(heads)
    panel.scatter(clear["block"] - 0.5, clear["unit"] + 0.5, s=1.5, c="black", linewidths=0, label="Shown not to be 0")
    panel.tick_params(length=0, labelrotation=0)
    panel.set(title=f"Heads (exact)\n{run_panels.stability(heads)}", xlabel="Block", ylabel=ylabel)
    run_panels.legend_below(panel)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 3.2)
    for run, row in rows:
        tokens, neurons, heads = row.subplots(1, 3)
        _draw_tokens(tokens, run[run["mediator"] == "tokens"], style)
        _draw_neurons(neurons, run[run["mediator"] == "best_neuron"], style)
        _draw_heads(heads, run[run["mediator"] == "head"], style)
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
    findings=findings,
    draw=draw,
)
