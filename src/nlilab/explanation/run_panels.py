"""What the whole-model figures share: a row of panels for each model and pair set, and curves with their intervals."""

from typing import NamedTuple

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from nlilab.records import TidyRow
from nlilab.reporting.figure import Style
from nlilab.reporting.names import model_title, pairs_title

SHARE = "Share of the total effect"
GREY = "0.45"


def _total_in_words(row: TidyRow) -> str:
    if pd.isna(row["total_low"]):
        interval = "(too few premises for an interval)"
    else:
        interval = f"[{row['total_low']:+.3f}, {row['total_high']:+.3f}]"
    pairs = "all" if row["measured_on"] == row["pair_count"] else f"the {row['measured_on']:,} held out"
    text = f"{row['total']:+.3f} {interval} on {pairs}"
    if row["total_low"] <= 0 <= row["total_high"]:
        text += ", which INCLUDES ZERO: its shares mean nothing"
    return text


def _title_lines(run: pd.DataFrame) -> list[str]:
    first = run.iloc[0]
    title = f"{model_title(first['model'])}: {first['pair_count']:,} {pairs_title(first['pairs'], capital=False)}"
    if pd.notna(first.get("decoder_from")):
        title += f". Its decoder starts at block {first['decoder_from']:.0f}"
    if "total_low" not in run:
        return [title]
    # What the shares are shares of differs between all the pairs and the held-out ones.
    totals = map(_total_in_words, run.drop_duplicates("measured_on").to_dict("records"))
    return [title, f"Total effect: {'; '.join(totals)}"]


def rows(tidy: pd.DataFrame, style: Style, height: float) -> tuple[Figure, list[tuple[pd.DataFrame, SubFigure]]]:
    """A figure, and for each run its tidy rows and its titled row of the figure. `height` is that of one row."""
    runs = [run for _, run in tidy.groupby(["model", "pairs"], sort=False)]
    figure = style.figure(height * len(runs))
    titled = list(zip(runs, figure.subfigures(len(runs), squeeze=False).ravel(), strict=True))
    for run, row in titled:
        title = "\n".join(map(style.wrapped, _title_lines(run)))
        row.suptitle(title, weight="bold", size=style.font_size)
    return figure, titled


class Look(NamedTuple):
    """How a curve is drawn, and what the legend calls it."""

    label: str
    colour: ColorType
    marker: str = "o"
    linestyle: str = "-"
    is_behind: bool = False
    """Whether it lies under the other curves."""


def curve(panel: Axes, points: pd.DataFrame, x: str, y: str, look: Look) -> None:
    """A line in its 95% band. A point is hollow where the ranking behind it is unstable."""
    points = points.sort_values(x)
    is_hollow = points["stable"].eq(False) if "stable" in points else pd.Series(False, points.index)
    panel.fill_between(points[x], points["low"], points["high"], color=look.colour, alpha=0.15, linewidth=0)
    panel.plot(
        points[x],
        points[y],
        color=look.colour,
        label=look.label,
        linewidth=1,
        linestyle=look.linestyle,
        zorder=1 if look.is_behind else 2,
    )
    panel.scatter(
        points[x],
        points[y],
        s=9,
        marker=look.marker,
        facecolors=["white" if hollow else look.colour for hollow in is_hollow],
        edgecolors=[look.colour],
        linewidths=0.7,
        zorder=1 if look.is_behind else 3,
    )


def hollow_key() -> Line2D:
    return Line2D(
        [],
        [],
        linestyle="",
        color=GREY,
        label="Unstable ranking",
        marker="o",
        markersize=3,
        markeredgewidth=0.7,
        markerfacecolor="white",
    )


def legend_below(panel: Axes, *more: Line2D) -> None:
    keys, _ = panel.get_legend_handles_labels()
    handles = [*keys, *more]
    panel.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.27), frameon=False, fontsize="small")


def stability(ranked: pd.DataFrame) -> str:
    """How well the two halves of the premises agree on the one ranking that these rows come from."""
    correlation, is_stable = ranked[["stability", "stable"]].iloc[0]
    value = "undefined" if pd.isna(correlation) else f"{correlation:.2f}"
    text = f"split-half \N{GREEK SMALL LETTER RHO} {value}"
    return text if is_stable else f"{text}: UNSTABLE"


def tick_blocks(panel: Axes) -> None:
    """Put the ticks of the x axis on a few whole numbers."""
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def diverging(style: Style) -> Colormap:
    return sns.blend_palette([style.colours[1], "white", style.colours[0]], as_cmap=True)


def zero_line(panel: Axes, level: float = 0) -> None:
    panel.axhline(level, color="0.8", linewidth=0.5, zorder=0)
