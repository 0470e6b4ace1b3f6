"""Which hypothesis words go with a label more often than chance allows (Gardner et al. 2021)."""

import math
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from nlilab.auditing.result_parts import name_in
from nlilab.data.releases.catalogue import title
from nlilab.declaration import Analysis
from nlilab.findings import Finding, Severity
from nlilab.outputs import Audit
from nlilab.reporting.figure import Colour, Style, lay_out
from nlilab.reporting.labelling import NamedPoint, name_points
from nlilab.reporting.names import texts_of
from nlilab.stats.association import FEWEST_ROWS

_LABELS = ("entailment", "contradiction", "neutral", "not_entailment")
_MARKERS = "os^DvP<X>"
_GREY = "0.8"
_NAMED = 50


class _Look(NamedTuple):
    """Of one label's points."""

    colour: Colour
    marker: str


def _tested(audit: Audit) -> pd.DataFrame:
    words = audit.phrases[~audit.phrases["phrase"].str.contains(" ")]
    table = words.drop(columns=["gain", "hypothesis"]).rename(columns={"phrase": "word"}).reset_index(drop=True)
    if table.empty:  # it keeps a row, for its panel and its caveats
        table = table.reindex([0]).assign(word="", label="", significant=False)
    return audit.described(table)


def compute(audits: Iterable[Audit]) -> pd.DataFrame:
    return pd.concat(map(_tested, audits)).astype({"count": "Int64", "total": "Int64"})


def findings(rows: pd.DataFrame) -> Iterator[Finding]:
    name = name_in(rows)
    tested = rows.dropna(subset="z")["word"].nunique()
    if not tested:
        text = f"In {name}, no word is in {FEWEST_ROWS} different rows or more, so none could be tested against chance."
        yield Finding.from_rows(text, rows, severity=Severity.WARNING)
        return
    texts = texts_of(rows)
    significant = rows[rows["significant"]]
    count = significant["word"].nunique()
    how_many = f"{count:,}" if count else "none"
    words = "hypothesis words" if texts.hypothesis == "hypothesis" else "words"
    text = (
        f"In {name}, {how_many} of the {tested:,} common {words} "
        f"{'go' if count > 1 else 'goes'} with a label more often than chance allows."
    )
    measure = "words that go with a label beyond chance"
    if not count:
        yield Finding.from_rows(
            text, rows, measure=measure, column="significant", statistic="sum", severity=Severity.PASSED
        )
        return
    top = significant.iloc[0]
    text += (
        f' The clearest is "{top["word"]}": {top["share"]:.0%} of the {top["total"]:,.0f} '
        f"{texts.hypotheses} that hold it have the label {top['label']}, against {top['chance']:.0%} of all."
    )
    yield Finding.from_rows(
        text, significant, measure=measure, column="word", statistic="distinct", severity=Severity.FAULT
    )


def _name_words(panel: Axes, tests: pd.DataFrame, looks: dict[str, _Look], heading: str) -> None:
    """The significant words, the clearest first, for as long as there is room."""
    significant = tests[tests["significant"]]
    curves = np.array([line.get_xydata() for line in panel.lines[:4]]).reshape(-1, 2)
    words = significant.drop_duplicates("word").head(_NAMED)
    points = [NamedPoint(row.word[:20], (row.total, row.share), looks[row.label].colour) for row in words.itertuples()]
    named = name_points(panel, points, significant[["total", "share"]].to_numpy(float), curves)
    count = significant["word"].nunique()
    heading += f"\n{count:,} of {tests['word'].nunique():,} words significant"
    if named < count:
        heading += f", {named} named"
    panel.set_title(heading)


def _draw_tests(panel: Axes, tests: pd.DataFrame, looks: dict[str, _Look]) -> None:
    totals = np.geomspace(tests["total"].min(), 1.3 * tests["total"].max(), 200)
    within_chance = tests[~tests["significant"]]
    panel.scatter(within_chance["total"], within_chance["share"], 3, _GREY, linewidths=0, rasterized=True)
    for label, label_tests in tests.groupby("label"):
        colour, marker = looks[label]
        chance, critical_z = label_tests[["chance", "critical_z"]].iloc[0]
        threshold = chance + critical_z * np.sqrt(chance * (1 - chance) / totals)
        panel.plot(totals, threshold, c=colour, lw=0.6)
        points = label_tests[label_tests["significant"]]
        panel.scatter(points["total"], points["share"], 8, [colour], marker=marker, linewidths=0, zorder=3)
    panel.set_xscale("log")
    panel.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    panel.set_xlim(min(10, tests["total"].min() / 2), max(2 * tests["total"].max(), 1000))


def _plotted(tests: pd.DataFrame) -> pd.DataFrame:
    """The thresholds are for independent rows, so a word stands at the number of those that its rows are worth."""
    tests = tests.dropna(subset="z").astype({"significant": bool})
    return tests.assign(total=tests.get("effective_total", tests["total"]))


def _looks(present: set[str], style: Style) -> dict[str, _Look]:
    """NLI's labels look the same in every figure, whichever of them it has."""
    labels = sorted(present)
    if present & {"entailment", "contradiction"}:
        labels = list(dict.fromkeys([*_LABELS, *labels]))
    return dict(zip(labels, map(_Look, cycle(style.colours[:4]), cycle(_MARKERS)), strict=False))


def _add_legend(figure: Figure, looks: dict[str, _Look], style: Style) -> None:
    keys = []
    for label, (colour, marker) in looks.items():
        # Matplotlib hides a key whose name starts with an underscore.
        name = label.replace("_", " ").capitalize() if label in _LABELS else label[:20].lstrip("_")
        keys.append(Line2D([], [], color=colour, marker=marker, label=name, markersize=3, linewidth=0.6))
    keys.append(
        Line2D([], [], color=_GREY, marker="o", linestyle="", label="Not significant", markersize=3, linewidth=0.6)
    )
    heading = style.wrapped("Lines are the z-test's thresholds at 1%, with Bonferroni's correction")
    across = min(len(keys), 5) if style.width >= 0.85 * style.font_size else 2
    figure.legend(handles=keys, title=heading, loc="outside upper center", ncols=across, frameon=False)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    """A panel for each data set. One with no word to test has a single row, of no word."""
    tested = {dataset: _plotted(tests) for dataset, tests in tidy.groupby("dataset", sort=False)}
    columns = min(len(tested), 3 if style.width >= 0.7 * style.font_size else 1)
    lines = math.ceil(len(tested) / columns)
    present = set(tidy["label"]) - {""}
    looks = _looks(present, style)

    figure = style.figure(0.7 + lines * (2.3 if columns == 3 else 3.2))
    panels = list(figure.subplots(lines, columns, sharey=True, squeeze=False).flat)
    for panel, (dataset, tests) in zip(panels, tested.items(), strict=False):
        panel.set(title=f"{style.wrapped(title(dataset), columns)}\n", ylim=(-0.02, 1.12), yticks=np.linspace(0, 1, 6))
        if len(tests):
            _draw_tests(panel, tests, looks)
        else:
            panel.text(0.5, 0.5, "No word is common\nenough to test", ha="center", transform=panel.transAxes)
            panel.set_xticks([])
    for panel in panels[len(tested) :]:
        panel.remove()
    figure.supxlabel(f"Independent {texts_of(tidy).hypotheses} that hold the word")
    figure.supylabel("Share of them with the label")
    in_legend = present if len(present) < 5 else set(tidy.loc[tidy["significant"], "label"].unique()[:15])
    _add_legend(figure, {label: look for label, look in looks.items() if label in in_legend}, style)

    lay_out(figure, "word_label_z")  # names can only be placed once the panels are
    for panel, (dataset, tests) in zip(panels, tested.items(), strict=False):
        _name_words(panel, tests, looks, style.wrapped(title(dataset), columns))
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
    findings=findings,
    draw=draw,
)
