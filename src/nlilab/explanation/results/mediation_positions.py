"""The share of the total effect that passes through each kind of token at each block."""

from collections.abc import Iterable, Iterator
from functools import partial

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, has_interval, has_total_effect, shares
from nlilab.explanation.effect_wording import share_finding, share_in_words
from nlilab.explanation.mediation.sites import RESIDUAL
from nlilab.findings import Finding, Severity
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


def _effects_cancel(run: pd.DataFrame) -> bool:
    """Every share is of a mean effect, which misleads if the pairs pull in opposite directions."""
    row = run.iloc[0]
    return bool(row["total_size"] >= _SIZEABLE and abs(row["total"]) <= row["total_size"] / 2)


def _cancelling(run: pd.DataFrame) -> Finding:
    row = run.iloc[0]
    return Finding.from_rows(
        f"{row['phenomenon']} raises the probability of {target(run)} in some pairs and lowers it in others. It moves "
        f"it by {row['total_size']:.2f} in the average pair, but the mean change is only {row['total']:+z.2f}. Shares "
        "of that mean say little: explain the two kinds of pair apart.",
        row,
        measure="mean size of the change in the probability",
        column="total_size",
        severity=Severity.WARNING,
    )


def _in_words(cells: pd.DataFrame) -> str:
    return "; ".join(
        f"the {TOKENS[cell['tokens']].lower()}, with {share_in_words(cell)} at the input of block {cell['block']}"
        for _, cell in cells.iterrows()
    )


def _carriers(run: pd.DataFrame) -> Finding:
    """Each kind of token that clearly carries a quarter of the effect, at the block where it carries most."""
    cells = run[run["tokens"] != "edit"].sort_values("share", ascending=False, kind="stable")
    clear = cells[corrected_end(cells["share"], cells["low"], len(cells)) >= _QUARTER]
    if clear.empty:
        text = (
            "apart from the edited words, no kind of token is shown to carry a quarter of the effect. "
            f"The nearest is {_in_words(cells.head(1))}."
        )
        return share_finding(text, cells)
    peaks = clear.drop_duplicates("tokens").sort_values("block", kind="stable")
    text = f"apart from the edited words, these tokens carry a quarter of the effect or more: {_in_words(peaks)}."
    return share_finding(text, peaks)


def findings(run: pd.DataFrame) -> Iterator[Finding]:
    if has_interval(run) and _effects_cancel(run):
        yield _cancelling(run)
    elif has_total_effect(run):
        yield _carriers(run)


def _short(value: float) -> str:
    """With two decimals, and no zero before the point."""
    text = f"{value:z.2f}"
    return text.replace("0.", ".", 1) if abs(value) < 0.995 else text


def _write_shares(panel: Axes, run: pd.DataFrame, kinds: list[str], *, with_intervals: bool) -> None:
    interval_size = "x-small" if run["block"].max() <= 8 else "xx-small"
    for cell in run.dropna(subset="share").itertuples():
        x = cell.block - 0.5
        y = kinds.index(cell.tokens) + 0.5
        is_dark = abs(cell.share) > 0.85
        write = partial(panel.text, ha="center", va="center", color="white" if is_dark else "black")
        if not with_intervals:
            write(x, y, _short(cell.share), size="xx-small")
            continue
        write(x, y - 0.16, _short(cell.share), size="medium")
        if pd.notna(cell.low):
            write(x, y + 0.24, f"{_short(cell.low)}, {_short(cell.high)}", size=interval_size)


def _draw_run(panel: Axes, run: pd.DataFrame, style: Style) -> None:
    kinds = list(run["tokens"].unique())
    grid = run.pivot(index="tokens", columns="block", values="share").loc[kinds].rename(index=TOKENS)
    bar = {"label": f"{run_panels.SHARE} (exact)", "pad": 0.02}
    sns.heatmap(grid, ax=panel, cmap=run_panels.diverging(style), vmin=-1.2, vmax=1.2, cbar_kws=bar, linewidths=0.5)
    has_room = run["block"].max() <= _MOST_BLOCKS_WITH_INTERVALS
    _write_shares(panel, run, kinds, with_intervals=has_room)
    panel.tick_params(length=0, labelrotation=0)
    panel.set(xlabel="Input of block (95% intervals below the shares)" if has_room else "Input of block", ylabel="")


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy, style, 2.9)
    for run, row in rows:
        _draw_run(row.subplots(), run, style)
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
    findings=findings,
    draw=draw,
)
