"""The look of the figures, and drawing a result with its notes."""

import io
import logging
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.text import Text

from nlilab import caveats
from nlilab.data.releases.catalogue import title
from nlilab.errors import InputError
from nlilab.reporting import fonts
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.names import model_title, pairs_title

Colour = tuple[float, float, float]

log = logging.getLogger(__name__)
_COLOURS = 4
_DESIGN_WIDTH = 7.0
_DESIGN_POINTS = 8.0
_BANNER = "#d55e00"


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
    def colours(self) -> Sequence[Colour]:
        palette = self.palette if isinstance(self.palette, str) else list(self.palette)
        try:
            return sns.color_palette(palette, _COLOURS)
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

    @contextmanager
    def applied(self, families: Sequence[str] = ()) -> Iterator[None]:
        text = ("font.size", "axes.titlesize", "axes.labelsize", "figure.labelsize")
        sizes = dict.fromkeys([*text, "legend.fontsize", "legend.title_fontsize"], self.font_size)
        sizes |= dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], self.font_size * 7 / 8)
        # TrueType fonts, since publishers refuse Type 3; and a dollar sign in a model's name is not mathematics.
        output = {
            "font.family": list(families) or self.font,
            "pdf.fonttype": 42,
            "text.parse_math": False,
            "savefig.dpi": 200,
        }
        spines = {"axes.spines.top": False, "axes.spines.right": False}
        look = sns.axes_style("ticks") | sns.plotting_context("paper") | sizes | output | spines
        with mpl.rc_context(look), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # see `draw`
            yield


def _banner(tidy: pd.DataFrame) -> str:
    """Where a user's own data is drawn too, it says which parts are synthetic."""
    synthetic = tidy["caveats"].str.contains(caveats.SYNTHETIC, regex=False)
    if synthetic.all():
        return caveats.SYNTHETIC
    if "dataset" in tidy:
        parts = tidy["dataset"].map(title)
    else:
        parts = tidy["model"].map(model_title) + " on the " + tidy["pairs"].map(partial(pairs_title, capital=False))
    return f"{'; '.join(parts[synthetic].unique())}. {caveats.SYNTHETIC}"


def draw(computed: ComputedResult, style: Style) -> Figure:
    assert computed.analysis.draw
    absent = [f"Not available: {line}." for line in computed.record["plan"]["not_available"]]
    texts = [table.decode() for table in computed.stored]
    families, lacking = fonts.families(style.font, "".join([*texts, *absent]))
    with style.applied(families):
        if computed.tidy.empty:
            figure = style.figure(0.5)
            figure.text(0.01, 0.5, style.wrapped(f"Not available: {computed.why_it_is_empty}."))
            return figure
        with computed.explaining_its_age():
            figure = computed.analysis.draw(*computed.tables, style)
        notes = list(absent)
        unprintable = lacking.intersection("".join(text.get_text() for text in figure.findobj(Text)))
        if unprintable:
            notes.append(fonts.advice(unprintable))
            log.warning("Warning, for the figure %s: %s", computed.name, notes[-1])
        _finish(figure, computed.name, computed.tidy, notes)
    return figure


def lay_out(figure: Figure, name: str) -> None:
    """Fix the places of its panels."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            figure.draw_without_rendering()
        except UserWarning:
            advice = "raise figures.width or figures.height, or lower figures.font_size"
            raise InputError(f"the labels of {name} leave no room for its panels: {advice}") from None
    figure.set_layout_engine("none")


def _finish(figure: Figure, name: str, tidy: pd.DataFrame, more_notes: Sequence[str]) -> None:
    """Print the caveats of its numbers on the figure."""
    lay_out(figure, name)  # first, as saving widens the page to hold the notes, and would move a legend onto them
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    limits = caveats.split(tidy["caveats"])
    size = mpl.rcParams["font.size"]
    if caveats.SYNTHETIC in limits:
        banner = wrapped(_banner(tidy), figure.get_figwidth(), size)
        figure.text(0.5, 1.005, banner, ha="center", va="bottom", weight="bold", color=_BANNER)
    notes = [
        f"{key.capitalize()}: {', '.join(tidy[key].unique())}." for key in ("encoder", "phenomenon") if key in tidy
    ]
    notes += [caveats.sentence(caveat) for caveat in limits if caveat != caveats.SYNTHETIC]
    text = wrapped(" ".join([*notes, *more_notes]), figure.get_figwidth(), 0.75 * size)
    figure.text(0.01, -0.005, text, va="top", size=0.75 * size, color="0.25")


def encoded(figure: Figure, style: Style, ending: str) -> bytes:
    """As a png or a pdf."""
    metadata = {"CreationDate": None} if ending == "pdf" else None
    file = io.BytesIO()
    with style.applied():
        figure.savefig(file, format=ending, bbox_inches="tight", metadata=metadata)
    return file.getvalue()
