"""Which hypothesis words go with a label more often than chance allows (Gardner et al. 2021)."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from scipy.stats import binom, norm

from nlilab.corpora.catalogue import title
from nlilab.declaration import Analysis
from nlilab.outputs import Survey
from nlilab.reporting.figure import Style

ALPHA = 0.01
FEWEST = 20
"""A word is tested if this many hypotheses hold it."""
_LABELS = ("entailment", "contradiction", "neutral", "not_entailment")
_MARKERS = dict(zip(_LABELS, "os^D", strict=True))
_GREY = "0.8"
_NAMED = 5


def z_tests(words: pd.DataFrame, labels: Mapping[str, int]) -> pd.DataFrame:
    """A one-sided test of each word and label, with Bonferroni's correction; the largest z first.

    `words` has the number of `examples` for each word and label, and `labels` the number for each label. Chance is a
    label's share of all examples, so that an unbalanced set is not full of artifacts.
    """
    counts = words.pivot(index="word", columns="label", values="examples").reindex(columns=list(labels)).fillna(0)
    counts = counts[counts.sum(axis=1) >= FEWEST].astype(int)
    table = counts.assign(total=counts.sum(axis=1)).reset_index().melt(["word", "total"], None, "label", "count")
    count, total = table["count"].to_numpy(int), table["total"].to_numpy(int)
    chance = table["label"].map(labels).to_numpy(float) / sum(labels.values())
    z = (count / total - chance) / np.sqrt(chance * (1 - chance) / total)
    # So far out in the tail, the normal curve flatters a rare word or a rare label.
    p = np.maximum(norm.sf(z), binom.sf(count - 1, total, chance))
    adjusted = np.minimum(p * len(table), 1)
    table = table[["word", "label", "count", "total"]].assign(
        share=count / total,
        chance=chance,
        z=z,
        critical_z=norm.isf(ALPHA / max(len(table), 1)),
        adjusted_p=adjusted,
        significant=adjusted < ALPHA,
    )
    return table.sort_values(["z", "word", "label"], ascending=[False, True, True], ignore_index=True)


def _tested(one: Survey) -> pd.DataFrame:
    labels = one.statistics.query("field == 'hypothesis'").set_index("label")["examples"]
    table = z_tests(one.words, labels.to_dict())
    if table.empty:  # it keeps a row, for its panel and its caveats
        table = table.reindex([0]).assign(word="", label="", significant=False)
    return one.described(table)


def compute(surveys: Iterable[Survey]) -> pd.DataFrame:
    return pd.concat(map(_tested, surveys)).astype({"count": "Int64", "total": "Int64"})


def finding(rows: pd.DataFrame) -> str:
    name, tested = title(rows["dataset"].iloc[0]), rows.dropna(subset="z")["word"].nunique()
    if not tested:
        return f"In {name}, no word is in {FEWEST} hypotheses or more, so none could be tested against chance."
    significant = rows[rows["significant"]]
    count = significant["word"].nunique()
    summary = (
        f"In {name}, {f'{count:,}' if count else 'none'} of the {tested:,} common hypothesis words "
        f"{'go' if count > 1 else 'goes'} with a label more often than chance allows."
    )
    if not count:
        return summary
    top = significant.iloc[0]
    return (
        f'{summary} The clearest is "{top["word"]}": {top["share"]:.0%} of the {top["total"]:,.0f} hypotheses that '
        f"hold it have the label {top['label']}, against {top['chance']:.0%} of all."
    )


def _name_the_strongest(panel: Axes, significant: pd.DataFrame) -> None:
    """In a column at the right, so that no two names overlap."""
    strongest = significant.head(_NAMED).sort_values("share", ascending=False)
    for height, point in zip(np.linspace(0.96, 0.68, _NAMED), strongest.itertuples(), strict=False):
        line = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.3, "relpos": (0, 0.5), "shrinkB": 1}
        place: dict[str, Any] = {"xytext": (1, height), "textcoords": "axes fraction", "ha": "right", "va": "center"}
        panel.annotate(point.word[:20], (point.total, point.share), size="small", arrowprops=line, **place)


def _panel(panel: Axes, tests: pd.DataFrame, colours: dict[str, Any]) -> None:
    significant, rest = tests[tests["significant"]], tests[~tests["significant"]]
    totals = np.geomspace(tests["total"].min(), 2 * tests["total"].max())
    panel.scatter(rest["total"], rest["share"], 3, _GREY, linewidths=0, rasterized=True)
    for label, own in tests.groupby("label"):
        chance, critical = own[["chance", "critical_z"]].iloc[0]
        panel.plot(totals, chance + critical * np.sqrt(chance * (1 - chance) / totals), c=colours[label], lw=0.6)
        points = significant[significant["label"] == label]
        panel.scatter(
            points["total"], points["share"], 8, [colours[label]], marker=_MARKERS[label], linewidths=0, zorder=3
        )
    panel.set_xscale("log")
    panel.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    panel.set_xlim(10, max(4 * tests["total"].max(), 1000))
    _name_the_strongest(panel, significant)


def draw(tidy: pd.DataFrame, style: Style) -> Figure:
    """A panel for each data set. One with no word to test has a single row, of no word."""
    sets = tidy.groupby("dataset", sort=False)
    columns = min(len(sets), 3 if style.width >= 0.7 * style.font_size else 1)
    rows, colours = math.ceil(len(sets) / columns), dict(zip(_LABELS, style.colours, strict=True))
    figure = style.figure(0.7 + rows * (2 if columns == 3 else 2.6))
    panels = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for panel, (dataset, tests) in zip(panels, sets, strict=False):
        tests = tests.dropna(subset="z").astype({"significant": bool})
        count = (
            f"{tests.loc[tests['significant'], 'word'].nunique():,} of {tests['word'].nunique():,} words significant"
        )
        panel.set(title=f"{style.wrapped(title(dataset), columns)}\n{count}", ylim=(-0.02, 1.04))
        if len(tests):
            _panel(panel, tests, colours)
        else:
            panel.text(0.5, 0.5, "No word is common\nenough to test", ha="center", transform=panel.transAxes)
            panel.set_xticks([])
    for panel in panels[len(sets) :]:
        panel.remove()
    figure.supxlabel("Training hypotheses that hold the word")
    figure.supylabel("Share of them with the label")
    look: dict[str, Any] = {"markersize": 3, "linewidth": 0.6}
    keys = [
        Line2D([], [], color=colours[label], marker=_MARKERS[label], label=label.replace("_", " ").capitalize(), **look)
        for label in _LABELS
        if label in set(tidy["label"])
    ]
    keys.append(Line2D([], [], color=_GREY, marker="o", linestyle="", label="Not significant", **look))
    heading = style.wrapped("Lines are the z-test's thresholds at 1%, with Bonferroni's correction")
    across = len(keys) if style.width >= 0.85 * style.font_size else 2
    figure.legend(handles=keys, title=heading, loc="outside upper center", ncols=across, frameon=False)
    return figure


ANALYSIS = Analysis(
    title="Words beyond chance",
    question="Which words go with a label more often than chance allows?",
    caption="For each hypothesis word, the share of its examples that have a label, against their number. Words above "
    "the curve go with that label more than chance allows, after correcting for the number of tests.",
    group="artifacts",
    place=1,
    needs=("surveys",),
    compute=compute,
    finding=finding,
    draw=draw,
    rule="tidy_z_tests",
)
