"""Which hypothesis words go with a label more often than chance allows (Gardner et al. 2021)."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import Audit
from nlilab.reporting.figure import Style, lay_out
from nlilab.reporting.labelling import name_points
from nlilab.reporting.names import texts_of
from nlilab.stats.association import FEWEST

_LABELS = ("entailment", "contradiction", "neutral", "not_entailment")
_MARKERS = "os^DvP<X>"
_GREY = "0.8"
_NAMED = 50
Looks = dict[str, tuple[Any, str]]
"""Each label's colour and marker."""


def _tested(audit: Audit) -> pd.DataFrame:
    words = audit.phrases[~audit.phrases["phrase"].str.contains(" ")]
    table = words.drop(columns=["gain", "hypothesis"]).rename(columns={"phrase": "word"}).reset_index(drop=True)
    if table.empty:  # it keeps a row, for its panel and its caveats
        table = table.reindex([0]).assign(word="", label="", significant=False)
    return audit.described(table)


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_tested, audits)).astype({"count": "Int64", "total": "Int64"})


def finding(rows: pd.DataFrame) -> str:
    name, tested = title(rows["dataset"].iloc[0]), rows.dropna(subset="z")["word"].nunique()
    texts = texts_of(rows)
    if not tested:
        return f"In {name}, no word is in {FEWEST} different rows or more, so none could be tested against chance."
    significant = rows[rows["significant"]]
    count = significant["word"].nunique()
    words = "hypothesis words" if texts.hypothesis == "hypothesis" else "words"
    summary = (
        f"In {name}, {f'{count:,}' if count else 'none'} of the {tested:,} common {words} "
        f"{'go' if count > 1 else 'goes'} with a label more often than chance allows."
    )
    if not count:
        return summary
    top = significant.iloc[0]
    return (
        f'{summary} The clearest is "{top["word"]}": {top["share"]:.0%} of the {top["total"]:,.0f} '
        f"{texts.hypotheses} that hold it have the label {top['label']}, against {top['chance']:.0%} of all."
    )


def _name(panel: Axes, tests: pd.DataFrame, looks: Looks, heading: str) -> None:
    """The significant words, the clearest first, for as long as there is room."""
    significant = tests[tests["significant"]]
    curves = np.array([line.get_xydata() for line in panel.lines[:4]]).reshape(-1, 2)
    words = significant.drop_duplicates("word").head(_NAMED)
    points = [(one.word[:20], (one.total, one.share), looks[one.label][0]) for one in words.itertuples()]
    named = name_points(panel, points, significant[["total", "share"]].to_numpy(float), curves)
    count = significant["word"].nunique()
    some = f", {named} named" * (named < count)
    panel.set_title(f"{heading}\n{count:,} of {tests['word'].nunique():,} words significant{some}")


def _panel(panel: Axes, tests: pd.DataFrame, looks: Looks) -> None:
    significant, rest = tests[tests["significant"]], tests[~tests["significant"]]
    totals = np.geomspace(tests["total"].min(), 1.3 * tests["total"].max(), 200)
    panel.scatter(rest["total"], rest["share"], 3, _GREY, linewidths=0, rasterized=True)
    for label, own in tests.groupby("label"):
        chance, critical = own[["chance", "critical_z"]].iloc[0]
        panel.plot(totals, chance + critical * np.sqrt(chance * (1 - chance) / totals), c=looks[label][0], lw=0.6)
        points = significant[significant["label"] == label]
        colour, marker = looks[label]
        panel.scatter(points["total"], points["share"], 8, [colour], marker=marker, linewidths=0, zorder=3)
    panel.set_xscale("log")
    panel.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    panel.set_xlim(min(10, tests["total"].min() / 2), max(2 * tests["total"].max(), 1000))


def _plotted(tests: pd.DataFrame) -> pd.DataFrame:
    """The thresholds are for independent rows, so a word stands at the number of those that its rows are worth."""
    tests = tests.dropna(subset="z").astype({"significant": bool})
    return tests.assign(total=tests.get("effective_total", tests["total"]))


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    """A panel for each data set. One with no word to test has a single row, of no word."""
    sets = tidy.groupby("dataset", sort=False)
    columns = min(len(sets), 3 if style.width >= 0.7 * style.font_size else 1)
    present = set(tidy["label"]) - {""}
    labels = [*_LABELS * (not present.isdisjoint(_LABELS[:2])), *sorted(present)]
    looks = {label: (style.colours[n % 4], _MARKERS[n % 9]) for n, label in enumerate(dict.fromkeys(labels))}
    rows, texts = math.ceil(len(sets) / columns), texts_of(tidy)
    figure = style.figure(0.7 + rows * (2.3 if columns == 3 else 3.2))
    panels = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    tested = {dataset: _plotted(tests) for dataset, tests in sets}
    for panel, (dataset, tests) in zip(panels, tested.items(), strict=False):
        panel.set(title=f"{style.wrapped(title(dataset), columns)}\n", ylim=(-0.02, 1.12), yticks=np.linspace(0, 1, 6))
        if len(tests):
            _panel(panel, tests, looks)
        else:
            panel.text(0.5, 0.5, "No word is common\nenough to test", ha="center", transform=panel.transAxes)
            panel.set_xticks([])
    for panel in panels[len(sets) :]:
        panel.remove()
    figure.supxlabel(f"Independent {texts.hypotheses} that hold the word")
    figure.supylabel("Share of them with the label")
    look: dict[str, Any] = {"markersize": 3, "linewidth": 0.6}
    marked = present if len(present) < 5 else set(tidy.loc[tidy["significant"], "label"].unique()[:15])
    keys = [
        Line2D(
            [],
            [],
            color=colour,
            marker=marker,
            label=label.replace("_", " ").capitalize() if label in _LABELS else label[:20].lstrip("_"),
            **look,
        )
        for label, (colour, marker) in looks.items()
        if label in marked
    ]
    keys.append(Line2D([], [], color=_GREY, marker="o", linestyle="", label="Not significant", **look))
    heading = style.wrapped("Lines are the z-test's thresholds at 1%, with Bonferroni's correction")
    across = min(len(keys), 5) if style.width >= 0.85 * style.font_size else 2
    figure.legend(handles=keys, title=heading, loc="outside upper center", ncols=across, frameon=False)
    lay_out(figure, "word_label_z")
    for panel, (dataset, tests) in zip(panels, tested.items(), strict=False):
        _name(panel, tests, looks, style.wrapped(title(dataset), columns))
    return figure


ANALYSIS = Analysis(
    title="Words beyond chance",
    question="Which words go with a label more often than chance allows?",
    caption="For each word, the share of its examples that have a label, against their number. Words above "
    "the curve go with that label more than chance allows, after correcting for the number of tests. Copies of an "
    "example count as one.",
    group="artifacts",
    place=1,
    needs=("word_tests",),
    compute=compute,
    finding=finding,
    draw=draw,
    rule="tidy_z_tests",
)
