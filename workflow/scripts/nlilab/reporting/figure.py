"""What the figures share: their notes, and saving."""

import textwrap
from collections.abc import Sequence

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from nlilab import caveats

_BANNER = "#d55e00"


def finish(figure: Figure, tidy: pd.DataFrame, not_available: Sequence[str], paths: Sequence[str]) -> None:
    """Print the caveats of the numbers on the figure itself, and save it."""
    found = caveats.split(tidy["caveats"])
    if caveats.SYNTHETIC in found:
        figure.text(0.5, 1.005, caveats.SYNTHETIC, ha="center", va="bottom", weight="bold", color=_BANNER)
        # Saving widens the page to hold the banner, and a legend anchored to the page would move onto it.
        for legend in figure.legends:
            legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    notes = [f"Encoder: {', '.join(tidy['encoder'].unique())}."]
    notes += [caveats.sentence(caveat) for caveat in found if caveat != caveats.SYNTHETIC]
    notes += [f"Not available: {line}." for line in not_available]
    size = 0.75 * mpl.rcParams["font.size"]
    # A letter is a little over half as wide as it is high, and an inch has 72 points.
    letters = int(figure.get_figwidth() * 72 / (0.56 * size))
    figure.text(0.01, -0.005, textwrap.fill(" ".join(notes), letters), va="top", size=size, color="0.25")
    for path in paths:
        figure.savefig(path, bbox_inches="tight", metadata={"CreationDate": None} if path.endswith("pdf") else None)
