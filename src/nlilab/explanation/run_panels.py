"""What the whole-model figures share: a row of panels for each model and pair set, and curves with their intervals."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from nlilab.reporting.figure import Style
from nlilab.reporting.names import model_title, pairs_title

SHARE = "Share of the total effect"
GREY = "0.45"


def _totals(run: pd.DataFrame) -> list[str]:
    """What the shares are shares of. It differs between all the pairs and the held-out ones."""
    if "total_low" not in run:
        return []
    parts = [
        f"{row.total:+.3f} "
        + (
            "(too few premises for an interval)"
            if pd.isna(row.total_low)
            else f"[{row.total_low:+.3f}, {row.total_high:+.3f}]"
        )
        + " on "
        + ("all" if row.measured_on == row.pair_count else f"the {row.measured_on:,} held out")
        + ", which INCLUDES ZERO: its shares mean nothing" * (row.total_low <= 0 <= row.total_high)
        for row in run.drop_duplicates("measured_on").itertuples()
    ]
    return [f"Total effect: {'; '.join(parts)}"]


def _decoder(run: pd.DataFrame) -> float:
    return run["decoder_from"].fillna(0).iloc[0] if "decoder_from" in run else 0


def rows(tidy: pd.DataFrame, style: Style, height: float) -> tuple[Figure, Iterator[tuple[pd.DataFrame, SubFigure]]]:
    """`height` is that of one row."""
    runs = tidy.groupby(["model", "pairs"], sort=False)
    figure = style.figure(height * len(runs))
    parts = figure.subfigures(len(runs), squeeze=False).ravel()
    for ((model, pairs), run), part in zip(runs, parts, strict=True):
        title = f"{model_title(model)}: {run['pair_count'].iloc[0]:,} {pairs_title(pairs, capital=False)}"
        title += f". Its decoder starts at block {first:.0f}" if (first := _decoder(run)) else ""
        part.suptitle("\n".join(map(style.wrapped, [title, *_totals(run)])), weight="bold", size=style.font_size)
    return figure, zip((run for _, run in runs), parts, strict=True)


def curve(panel: Axes, points: pd.DataFrame, x: str, y: str, colour: Any, label: str, **look: Any) -> None:
    """A line in its 95% band. A point is hollow where the ranking behind it is unstable."""
    points, marker = points.sort_values(x), look.pop("marker", "o")
    panel.fill_between(points[x], points["low"], points["high"], color=colour, alpha=0.15, linewidth=0)
    hollow = points["stable"].eq(False) if "stable" in points else pd.Series(False, points.index)
    depth = look.get("zorder", 3)
    panel.plot(points[x], points[y], color=colour, label=label, linewidth=1, **look)
    faces = ["white" if empty else colour for empty in hollow]
    panel.scatter(
        points[x], points[y], 9, marker=marker, facecolors=faces, edgecolors=[colour], linewidths=0.7, zorder=depth
    )


def hollow_key() -> Line2D:
    look: dict[str, Any] = {"marker": "o", "markersize": 3, "markeredgewidth": 0.7, "markerfacecolor": "white"}
    return Line2D([], [], linestyle="", color=GREY, label="Unstable ranking", **look)


def legend_below(panel: Axes, *more: Line2D) -> None:
    handles = [*panel.get_legend_handles_labels()[0], *more]
    panel.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.27), frameon=False, fontsize="small")


def stability(ranked: pd.DataFrame) -> str:
    """Of the one ranking that these rows come from."""
    correlation, stable = ranked[["stability", "stable"]].iloc[0]
    value = "undefined" if pd.isna(correlation) else f"{correlation:.2f}"
    return f"split-half \N{GREEK SMALL LETTER RHO} {value}{'' if stable else ': UNSTABLE'}"


def diverging(style: Style) -> Colormap:
    return sns.blend_palette([style.colours[1], "white", style.colours[0]], as_cmap=True)


def zero_line(panel: Axes, level: float = 0) -> None:
    panel.axhline(level, color="0.8", linewidth=0.5, zorder=0)
