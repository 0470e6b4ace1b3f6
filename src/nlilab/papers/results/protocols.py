"""The five annotation interfaces, side by side (Bowman et al., Figure 1). Their sentences are in no data set."""

import textwrap
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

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
_INK, _SEED, _LINE_HEIGHT = "0.1", "0.45", 1.3


def compute() -> pd.DataFrame:
    """A row for each part of each interface. `seed` is what a box holds before the annotator types `text`."""
    rows = []
    for name, protocol in PROTOCOLS.items():
        texts = {"premise": _PARAGRAPH if protocol.unit == "paragraph" else _PREMISE, "contrast": _SIMILAR}
        seed = {"premise": _PREMISE, "similar": _SIMILAR, None: ""}[protocol.seed]
        rows += [(name, field, heading, "", texts[field]) for field, heading in protocol.shown.items()]
        rows += [(name, *box, seed, text) for box, text in zip(protocol.boxes.items(), _TYPED[name], strict=True)]
    return pd.DataFrame(rows, columns=["protocol", "field", "heading", "seed", "text"]).assign(caveats=_CAVEAT)


def _lines(part: TidyRow, letters: int, typed: Any) -> Iterator[list[tuple[str, Any]]]:
    """Words with their colours: what is left of a seed is grey."""
    words = part["text"].split()
    blocks = SequenceMatcher(None, part["seed"].split(), words).get_matching_blocks()
    kept = {block.b + offset for block in blocks for offset in range(block.size)}
    own = _INK if part["field"] in ("premise", "contrast") else typed
    colours = iter([_SEED if position in kept else own for position in range(len(words))])
    for line in textwrap.wrap(part["text"], letters, break_long_words=False, break_on_hyphens=False):
        yield [(word, next(colours)) for word in line.split()]


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    size, count = 0.8 * style.font_size, tidy["protocol"].nunique()
    width = 72 * style.width / count - size
    letters, step = max(8, int((width - size) / (0.56 * size))), _LINE_HEIGHT * size
    columns: dict[str, list[tuple[list[tuple[str, Any]], str]]] = {}
    boxes: dict[str, list[tuple[int, int]]] = {}
    for name, parts in tidy.fillna({"seed": ""}).groupby("protocol", sort=False):
        lines, spans = columns.setdefault(name, []), boxes.setdefault(name, [])
        for part in parts.to_dict("records"):
            if part["field"] == "entailment":
                lines += [([(line, _INK)], "italic") for line in textwrap.wrap(PROTOCOLS[name].request, letters)]
                lines.append(([], ""))
            lines += [([(line, _INK)], "bold") for line in textwrap.wrap(part["heading"], letters - 1)]
            text = [(line, "") for line in _lines(part, letters, style.colours[0])]
            spans += [(len(lines), len(text))] * (part["field"] not in ("premise", "contrast"))
            lines += [*text, ([], "")]
    height = max(map(len, columns.values()))
    figure = Figure(figsize=(style.width, style.height or (height + 3) * step / 72), layout="constrained")
    figure.get_layout_engine().set(w_pad=size / 144, wspace=0)  # type: ignore[union-attr, call-arg]
    for panel, name in zip(figure.subplots(1, count, squeeze=False)[0], columns, strict=True):
        panel.set(xlim=(0, 1), ylim=(height, -0.6), xticks=[], yticks=[], facecolor="0.95")
        panel.set_title(title(name), weight="bold")
        panel.spines[:].set_visible(False)
        for start, rows in boxes[name]:
            panel.add_patch(Rectangle((0.025, start - 0.05), 0.95, rows + 0.3, fc="white", ec="0.6", linewidth=0.5))
        for row, (words, look) in enumerate(columns[name]):
            font = {"size": size, "weight": "bold" if look == "bold" else "normal", "in_layout": False}
            last = panel.text(0.05, row + 0.82, "", **font)
            for position, (word, colour) in enumerate(words):
                place = {"xy": (1, row + 0.82), "xycoords": (last, "data")} if position else {"xy": (0.05, row + 0.82)}
                slant = "italic" if look == "italic" else "normal"
                last = panel.annotate(f"{word} ", **place, color=colour, style=slant, **font)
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
