"""The share of the total effect that passes through each kind of token at each block."""

from collections.abc import Iterable
from functools import partial

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, has_interval, has_total_effect, shares
from nlilab.explanation.effect_wording import share_in_words
from nlilab.explanation.mediation.sites import RESIDUAL
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import TOKENS, target
from nlilab.stats.multiplicity import corrected_end

_MOST_BLOCKS_WITH_INTERVALS = 12
_QUARTER = 0.25
_SIZEABLE = 0.1
"""A mean change in a probability, whatever its sign."""


def _by_token(patches: Measurements) -> pd.DataFrame:
    kinds = patches.where((patches.rows["site"] == RESIDUAL) & (patches.rows["tokens"] != "shared"))
    return described(shares(kinds).drop(columns=["site", "unit"], errors="ignore"), patches)


def compute(patches: Iterable[Measurements]) -> pd.DataFrame:
    return pd.concat(map(_by_token, patches))


def _cancelling(rows: pd.DataFrame) -> str | None:
    """Every share is of a mean effect, which misleads if the pairs pull in opposite directions."""
    row = rows.iloc[0]
    if row["total_size"] < _SIZEABLE or abs(row["total"]) > row["total_size"] / 2:
        return None
    return (
        f"{row['phenomenon']} raises the probability of {target(rows)} in some pairs and lowers it in others. It moves "
        f"it by {row['total_size']:.2f} in the average pair, but the mean change is only {row['total']:+z.2f}. Shares "
        "of that mean say little: explain the two kinds of pair apart."
    )


def finding(rows: pd.DataFrame) -> str | None:
    if has_interval(rows) and (cancelling := _cancelling(rows)):
        return cancelling
    if not has_total_effect(rows):
        return None
    cells = rows[rows["tokens"] != "edit"].sort_values("share", ascending=False, kind="stable")
    clear = cells[corrected_end(cells["share"], cells["low"], len(cells)) >= _QUARTER]
    peaks = cells.head(1) if clear.empty else clear.drop_duplicates("tokens").sort_values("block", kind="stable")
    carriers = "; ".join(
        f"the {TOKENS[row['tokens']].lower()}, with {share_in_words(row)} at the input of block {row['block']}"
        for row in peaks.to_dict("records")
    )
    if clear.empty:
        return (
            "apart from the edited words, no kind of token is shown to carry a quarter of the effect. "
            f"The nearest is {carriers}."
        )
    return f"apart from the edited words, these tokens carry a quarter of the effect or more: {carriers}."


def _short(value: float) -> str:
    return f"{value:z.2f}".replace("0.", ".", 1) if abs(value) < 0.995 else f"{value:.2f}"


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 2.9)
    for run, row in rows:
        panel, kinds, blocks = row.subplots(), list(run["tokens"].unique()), run["block"].max()
        grid = run.pivot(index="tokens", columns="block", values="share").loc[kinds].rename(index=TOKENS)
        bar = {"label": f"{run_panels.SHARE} (exact)", "pad": 0.02}
        sns.heatmap(grid, ax=panel, cmap=run_panels.diverging(style), vmin=-1.2, vmax=1.2, cbar_kws=bar, linewidths=0.5)
        roomy = blocks <= _MOST_BLOCKS_WITH_INTERVALS
        for cell in run.dropna(subset="share").itertuples():
            x, y = cell.block - 0.5, kinds.index(cell.tokens) + 0.5
            write = partial(panel.text, ha="center", va="center", color="white" if abs(cell.share) > 0.85 else "black")
            write(x, y - 0.16 * roomy, _short(cell.share), size="medium" if roomy else "xx-small")
            if roomy and pd.notna(cell.low):
                size = "x-small" if blocks <= 8 else "xx-small"
                write(x, y + 0.24, f"{_short(cell.low)}, {_short(cell.high)}", size=size)
        panel.tick_params(length=0, labelrotation=0)
        panel.set(xlabel="Input of block" + (" (95% intervals below the shares)" if roomy else ""), ylabel="")
    return figure


ANALYSIS = Analysis(
    title="The effect by token",
    question="Which tokens carry the effect at each block?",
    caption="The share of the total effect at each block's input, by kind of token. The summary token is the one that "
    "the prediction is read from. A single text counts as a premise.",
    group="whole_model",
    place=2,
    needs=("token_patches",),
    compute=compute,
    finding=finding,
    draw=draw,
    rule="tidy_whole_model",
)
