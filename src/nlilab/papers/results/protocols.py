"""The five annotation interfaces, side by side (Bowman et al., Figure 1). Their sentences are in no data set."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import partial
from typing import Literal, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Rectangle
from matplotlib.typing import ColorType

from nlilab.caveats import Kind
from nlilab.data.releases.catalogue import title
from nlilab.data.writing_protocols import PROTOCOLS
from nlilab.declaration import Analysis
from nlilab.records import TidyRow
from nlilab.reporting.figure import Style

_CAVEAT = Kind.ILLUSTRATION.says("these sentences were written for the figure, and are not collected data.")
_PREMISE = "The ferry crosses the lake twice a day in summer."
_SIMILAR = "The ferry crosses the lake once a week in winter."
_PARAGRAPH = f"{_PREMISE} It was built in 1962, and carries forty cars. A bridge is planned."
_TYPED = {
    "base": ("A boat runs on the lake.", "Most passengers are tourists.", "The lake is closed to boats all year."),
    "paragraph": ("Cars can cross by water.", "The bridge will have a toll.", "The ferry is newly built."),
    "edit_premise": (
        "The ferry crosses the lake every day in summer.",
        "The ferry crosses the lake twice a day in spring.",
        "The ferry crosses the lake twice a month in summer.",
    ),
    "edit_other": (
        "The ferry crosses the lake many times a week in summer.",
        "The ferry crosses the lake once a day in winter.",
        "The ferry crosses the lake only once a week in summer.",
    ),
    "contrast": ("The ferry runs in summer.", "The ferry runs only in winter."),
}
_SEEDS = {"premise": _PREMISE, "similar": _SIMILAR, None: ""}
_READ_ONLY = ("premise", "contrast")
"""The fields that are shown to the annotator, and are not boxes to type in."""
_INK = "0.1"
_SEED_GREY = "0.45"
_LINE_HEIGHT = 1.3
_POINTS_AN_INCH = 72


def compute() -> pd.DataFrame:
    """A row for each part of each interface. `seed` is what a box holds before the annotator types `text`."""
    rows = []
    for name, protocol in PROTOCOLS.items():
        shown = {"premise": _PARAGRAPH if protocol.unit == "paragraph" else _PREMISE, "contrast": _SIMILAR}
        for part, heading in protocol.shown.items():
            rows.append((name, part, heading, "", shown[part]))
        for (part, heading), typed in zip(protocol.boxes.items(), _TYPED[name], strict=True):
            rows.append((name, part, heading, _SEEDS[protocol.seed], typed))
    return pd.DataFrame(rows, columns=["protocol", "field", "heading", "seed", "text"]).assign(caveats=_CAVEAT)


class _Words(NamedTuple):
    text: str
    colour: ColorType = _INK


class _Line(NamedTuple):
    words: list[_Words]
    weight: Literal["normal", "bold"] = "normal"
    slant: Literal["normal", "italic"] = "normal"


@dataclass
class _Interface:
    """One protocol's panel, set in lines."""

    name: str
    lines: list[_Line] = field(default_factory=list)
    boxes: list[range] = field(default_factory=list)
    """The lines that each box to type in spans."""


def _text_lines(part: TidyRow, letters: int, typed_colour: ColorType) -> Iterator[_Line]:
    """A field's text, in lines of so many `letters`. What is left of a seed is grey."""
    words = part["text"].split()
    colours = [_INK if part["field"] in _READ_ONLY else typed_colour] * len(words)
    for match in SequenceMatcher(None, part["seed"].split(), words).get_matching_blocks():
        for position in range(match.b, match.b + match.size):
            colours[position] = _SEED_GREY
    next_colours = iter(colours)
    for line in textwrap.wrap(part["text"], letters, break_long_words=False, break_on_hyphens=False):
        yield _Line([_Words(word, next(next_colours)) for word in line.split()])


def _interface(name: str, parts: pd.DataFrame, letters: int, typed_colour: ColorType) -> _Interface:
    interface = _Interface(name)
    lines = interface.lines
    blank = _Line([])
    for part in parts.to_dict("records"):
        if part["field"] == "entailment":  # the first box
            lines += [_Line([_Words(line)], slant="italic") for line in textwrap.wrap(PROTOCOLS[name].request, letters)]
            lines.append(blank)
        lines += [_Line([_Words(line)], weight="bold") for line in textwrap.wrap(part["heading"], letters - 1)]
        start = len(lines)
        lines += _text_lines(part, letters, typed_colour)
        if part["field"] not in _READ_ONLY:
            interface.boxes.append(range(start, len(lines)))
        lines.append(blank)
    return interface


def _write(panel: Axes, line: _Line, baseline: float, size: float) -> None:
    """Each word is placed at the end of the one before it, since one text can have only one colour."""
    write = partial(panel.annotate, size=size, weight=line.weight, style=line.slant, in_layout=False)
    previous = None
    for text, colour in line.words:
        if previous is None:
            previous = write(f"{text} ", (0.05, baseline), color=colour)
        else:
            previous = write(f"{text} ", (1, baseline), xycoords=(previous, "data"), color=colour)


def _draw_interface(panel: Axes, interface: _Interface, height: int, size: float) -> None:
    panel.set(xlim=(0, 1), ylim=(height, -0.6), xticks=[], yticks=[], facecolor="0.95")
    panel.set_title(title(interface.name), weight="bold")
    panel.spines[:].set_visible(False)
    for box in interface.boxes:
        corner = (0.025, box.start - 0.05)
        panel.add_patch(Rectangle(corner, 0.95, len(box) + 0.3, facecolor="white", edgecolor="0.6", linewidth=0.5))
    for row, line in enumerate(interface.lines):
        _write(panel, line, row + 0.82, size)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    protocols = tidy.fillna({"seed": ""}).groupby("protocol", sort=False)
    size = 0.8 * style.font_size  # in points, as is the width
    panel_width = _POINTS_AN_INCH * style.width / len(protocols) - size
    letters = max(8, int((panel_width - size) / (0.56 * size)))
    interfaces = [_interface(name, parts, letters, style.colours[0]) for name, parts in protocols]

    line_count = max(len(interface.lines) for interface in interfaces)
    height = style.height or (line_count + 3) * (_LINE_HEIGHT * size) / _POINTS_AN_INCH
    engine = ConstrainedLayoutEngine(w_pad=size / 2 / _POINTS_AN_INCH, wspace=0)
    figure = Figure(figsize=(style.width, height), layout=engine)
    panels = figure.subplots(1, len(interfaces), squeeze=False)[0]
    for panel, interface in zip(panels, interfaces, strict=True):
        _draw_interface(panel, interface, line_count, size)
    figure.supxlabel("Coloured words were typed. Grey ones were in the box at the start.", size=size)
    return figure


ANALYSIS = Analysis(
    title="The five protocols",
    question="What does an annotator see under each way of collecting data?",
    caption="What an annotator sees under each way of collecting hypotheses, as in Bowman et al.'s Figure 1.",
    group="data_study",
    place=0,
    needs=(),
    compute=compute,
    draw=draw,
)
