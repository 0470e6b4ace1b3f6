"""Several data sets side by side: each one's value of every measure, with its interval."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pandas as pd

from nlilab import caveats
from nlilab.auditing.baselines import is_commonest
from nlilab.auditing.comparing.compared_set import ComparedSet, compared_sets
from nlilab.auditing.comparing.differences import commonest_labels
from nlilab.auditing.comparing.measures import BASELINES, described, rank
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import Audit
from nlilab.records import TidyRow
from nlilab.reporting.names import texts_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from nlilab.reporting.figure import Style

_COLUMNS = 4
"""Of panels."""


def _rows(compared: ComparedSet, shown_labels: list[str]) -> Iterator[TidyRow]:
    labels = compared.audit.measured["label"]
    measures = compared.measures | compared.own_baselines() | compared.label_shares(labels, shown_labels)
    for check in sorted(measures, key=rank):
        yield {
            "dataset": compared.name,
            "check": check,
            **measures[check].mean()._asdict(),
            "majority": 100 * is_commonest(labels).mean() if check in BASELINES else math.nan,
            "examples": len(measures[check].values),
            "kind": compared.audit.kind,
            "caveats": caveats.join(compared.caveats),
        }


def compute(audits: Iterable[Audit], original: str | None) -> pd.DataFrame:
    sets = compared_sets(audits, original)
    shown_labels = commonest_labels([compared.audit.measured["label"] for compared in sets])
    return pd.DataFrame(row for compared in sets for row in _rows(compared, shown_labels))


def _draw_measure(axes: "Axes", rows: pd.DataFrame, places: dict[str, int], style: "Style") -> None:
    heights = rows["dataset"].map(places)
    for place in range(0, len(places), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="0.96", linewidth=0)
    axes.hlines(heights, rows["low"], rows["high"], color=style.colours[0], linewidth=1.2)
    axes.plot(rows["value"], heights, "o", color=style.colours[0], markersize=3.5, clip_on=False)
    if rows["majority"].notna().any():
        axes.vlines(rows["majority"], heights - 0.4, heights + 0.4, color="0.2", linewidth=0.6)
    axes.set_title(style.wrapped(described(rows["check"].iloc[0], texts_of(rows)).heading, _COLUMNS + 1))
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(axis="y", length=0)


def draw(tidy: pd.DataFrame, style: "Style") -> "Figure":
    places = {name: place for place, name in enumerate(tidy["dataset"].unique())}
    checks = sorted(tidy["check"].unique(), key=rank)
    lines = math.ceil(len(checks) / _COLUMNS)
    figure = style.figure(0.3 + lines * (0.65 + 0.15 * len(places)))
    panels = figure.subplots(lines, _COLUMNS, sharey=True, squeeze=False).ravel()
    for axes, check in zip(panels, checks, strict=False):
        _draw_measure(axes, tidy[tidy["check"] == check], places, style)
    for axes in panels[len(checks) :]:
        axes.remove()
    panels[0].set_yticks(list(places.values()), [style.wrapped(title(name), _COLUMNS + 1) for name in places])
    panels[0].set_ylim(len(places) - 0.5, -0.5)
    figure.supxlabel(style.wrapped("Each set's value, with its 95% interval. A black line marks the commonest label."))
    return figure


ANALYSIS = Analysis(
    title="The data sets side by side",
    question="What are the shortcuts, repeats and lengths of several data sets, at a glance?",
    caption="Each set as a whole, so an accuracy here also depends on the set's size and label balance. The table of "
    "differences evens those out, and its paired intervals can be clear where these overlap.",
    group="artifacts",
    place=-5,
    needs=("compared_audits",),
    settings=("original",),
    compute=compute,
    compares=True,
    text_columns=lambda _: ["check"],
    draw=draw,
)
