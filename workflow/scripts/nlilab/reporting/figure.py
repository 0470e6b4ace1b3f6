"""What the figures share: their style, their notes, and saving."""

import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from nlilab import caveats

WIDTH = 7.0
"""Inches: the text width of a two-column paper."""
BLUE, ORANGE, GREEN, VERMILION, PINK = sns.color_palette("colorblind", 5)


def paper_style() -> AbstractContextManager[None]:
    sizes = {"font.size": 8, "axes.titlesize": 8, "axes.labelsize": 8, "legend.fontsize": 8}
    sizes |= {"xtick.labelsize": 7, "ytick.labelsize": 7, "figure.labelsize": 8, "legend.title_fontsize": 8}
    # TrueType fonts, since publishers refuse Type 3; and a dollar sign in a model's name is not mathematics.
    output = {"pdf.fonttype": 42, "text.parse_math": False, "savefig.dpi": 200}
    spines = {"axes.spines.top": False, "axes.spines.right": False}
    return mpl.rc_context(sns.axes_style("ticks") | sns.plotting_context("paper") | sizes | output | spines)


def finish(figure: Figure, tidy: pd.DataFrame, not_available: Sequence[str], paths: Sequence[str]) -> None:
    """Print the caveats of the numbers on the figure itself, and save it."""
    found = caveats.split(tidy["caveats"])
    if caveats.SYNTHETIC in found:
        figure.text(0.5, 1.005, caveats.SYNTHETIC, ha="center", va="bottom", weight="bold", color=VERMILION)
        # Saving widens the page to hold the banner, and a legend anchored to the page would move onto it.
        for legend in figure.legends:
            legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    notes = [f"Encoder: {tidy['encoder'].iloc[0]}."]
    notes += [caveats.sentence(caveat) for caveat in found if caveat != caveats.SYNTHETIC]
    notes += [f"Not available: {line}." for line in not_available]
    figure.text(0.01, -0.005, textwrap.fill(" ".join(notes), 150), va="top", size=6, color="0.25")
    for path in paths:
        figure.savefig(path, bbox_inches="tight", metadata={"CreationDate": None} if path.endswith("pdf") else None)
