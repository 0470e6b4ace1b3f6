"""The look of the figures: their size, font and colours."""

import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont

from nlilab.errors import InputError

_COLOURS = 4
_DESIGN_WIDTH, _DESIGN_POINTS = 7.0, 8.0


def wrapped(text: str, inches: float, points: float) -> str:
    """A letter is a little over half as wide as it is high, and an inch has 72 points."""
    return textwrap.fill(text, max(1, int(inches * 72 / (0.58 * points))), break_long_words=False)


@dataclass(frozen=True)
class Style:
    """The config's `figures` section."""

    width: float = _DESIGN_WIDTH
    height: float | None = None
    font: str = "DejaVu Sans"
    font_size: float = _DESIGN_POINTS
    palette: str | Sequence[str] = ("#0173b2", "#de8f05", "#029e73", "#cc78bc")

    @property
    def colours(self) -> Sequence[Any]:
        try:
            return sns.color_palette(self.palette if isinstance(self.palette, str) else list(self.palette), _COLOURS)
        except ValueError as error:
            raise InputError(f"figures.palette {self.palette!r} is not a seaborn palette or colours: {error}") from None

    def figure(self, height: float) -> Figure:
        """`height` is in inches at the default size. It grows with the width, and shrinks only with the text."""
        scale = max(self.width / _DESIGN_WIDTH, self.font_size / _DESIGN_POINTS)
        size = (self.width, self.height or height * scale)
        return Figure(figsize=size, layout="constrained")

    def wrapped(self, text: str, columns: int = 1) -> str:
        """In lines that fit one of the figure's columns."""
        return wrapped(text, self.width / columns, self.font_size)

    def applied(self) -> AbstractContextManager[None]:
        try:
            findfont(FontProperties(family=[self.font]), fallback_to_default=False)
        except ValueError:
            raise InputError(f"figures.font: matplotlib finds no font named {self.font!r} on this machine") from None
        text = ("font.size", "axes.titlesize", "axes.labelsize", "figure.labelsize")
        sizes = dict.fromkeys([*text, "legend.fontsize", "legend.title_fontsize"], self.font_size)
        sizes |= dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], self.font_size * 7 / 8)
        # TrueType fonts, since publishers refuse Type 3; and a dollar sign in a model's name is not mathematics.
        output = {"font.family": self.font, "pdf.fonttype": 42, "text.parse_math": False, "savefig.dpi": 200}
        spines = {"axes.spines.top": False, "axes.spines.right": False}
        return mpl.rc_context(sns.axes_style("ticks") | sns.plotting_context("paper") | sizes | output | spines)
