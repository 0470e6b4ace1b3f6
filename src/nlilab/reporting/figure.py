"""Draw a result, with its notes, and save it."""

import io
import warnings
from collections.abc import Sequence
from functools import partial

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from nlilab import caveats
from nlilab.corpora.catalogue import title
from nlilab.errors import InputError
from nlilab.reporting.answer import Answer
from nlilab.reporting.names import model_title, pairs_title
from nlilab.reporting.style import Style, wrapped

_BANNER = "#d55e00"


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


def draw(answer: Answer, style: Style) -> Figure:
    assert answer.analysis.draw
    with style.applied():
        figure = answer.analysis.draw(*answer.tables, style)
        _finish(figure, answer.name, answer.tidy, answer.record["plan"]["not_available"])
    return figure


def _finish(figure: Figure, name: str, tidy: pd.DataFrame, not_available: Sequence[str]) -> None:
    """Lay the figure out, and print the caveats of its numbers on it."""
    # The layout is fixed first: saving widens the page to hold the notes, and would move a legend onto them.
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            figure.draw_without_rendering()
        except UserWarning:
            advice = "raise figures.width or figures.height, or lower figures.font_size"
            raise InputError(f"the labels of {name} leave no room for its panels: {advice}") from None
    figure.set_layout_engine("none")
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    limits, size = caveats.split(tidy["caveats"]), mpl.rcParams["font.size"]
    if caveats.SYNTHETIC in limits:
        banner = wrapped(_banner(tidy), figure.get_figwidth(), size)
        figure.text(0.5, 1.005, banner, ha="center", va="bottom", weight="bold", color=_BANNER)
    notes = [
        f"{key.capitalize()}: {', '.join(tidy[key].unique())}." for key in ("encoder", "phenomenon") if key in tidy
    ]
    notes += [caveats.sentence(caveat) for caveat in limits if caveat != caveats.SYNTHETIC]
    notes += [f"Not available: {line}." for line in not_available]
    text = wrapped(" ".join(notes), figure.get_figwidth(), 0.75 * size)
    figure.text(0.01, -0.005, text, va="top", size=0.75 * size, color="0.25")


def encoded(figure: Figure, style: Style, ending: str) -> bytes:
    """As a png or a pdf."""
    metadata = {"CreationDate": None} if ending == "pdf" else None
    with style.applied():
        figure.savefig(file := io.BytesIO(), format=ending, bbox_inches="tight", metadata=metadata)
    return file.getvalue()
