"""The share of the effect through a learned subspace of each block's input, with its controls."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, has_interval, has_total_effect
from nlilab.explanation.effect_wording import share_in_words
from nlilab.explanation.subspaces import AGREEING, PART, TESTS, judged, measured_shares
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import target
from nlilab.stats.intervals import FEWEST

_PLACE = ["block", "method", "size"]


def _tables(
    directions: Measurements, controls: Measurements, subspaces: Measurements, min_share: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    held_out = measured_shares(directions.where(directions.rows["test"] == "patched")).drop(columns="agreement")
    control = measured_shares(controls) if len(controls.arrays["total"]) else held_out[:0]
    tests = judged(directions, control, min_share).assign(method="learned")
    parts = {"held_out": held_out.merge(tests, how="left", on=_PLACE), "control": control}
    table = pd.concat({on: part for on, part in parts.items() if len(part)}, names=["on"]).reset_index(level=0)
    table = table[[*_PLACE, *table.columns.drop([*_PLACE, "test"])]].reset_index(drop=True)
    source = controls.record["control"]
    tidy = described(
        table.rename(columns={"stable": "agrees"}).assign(control=source["name"]), directions, *source["caveats"]
    )
    vectors = described(subspaces.rows, subspaces)[["model", "pairs", *subspaces.rows.columns]]
    return tidy.rename(columns={"agrees": "stable"}), vectors


def compute(*measurements: Iterable[Measurements], min_share: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    tidy, vectors = zip(*map(partial(_tables, min_share=min_share), *measurements), strict=True)
    return pd.concat(tidy), pd.concat(vectors)


def _subject(rows: pd.DataFrame) -> dict[str, Any]:
    """Of the subspaces that got all the tests: the smallest that is named, or else the one that came nearest."""
    tested = rows[(rows["on"] == "held_out") & rows["half_agreement"].notna()]
    passes = tested[list(TESTS)].eq(True)
    order = tested.assign(carries_it=passes["carries"], passes=passes.sum(axis=1)).sort_values(
        ["carries_it", "passes", "size", "share"], ascending=[False, False, True, False]
    )
    best = tested.loc[order.index[0]].to_dict()
    for name, (method, on) in {
        "whole": ("all", "held_out"),
        "control": ("learned", "control"),
        "neurons": ("neurons", "held_out"),
    }.items():
        same = rows[(rows["method"] == method) & (rows["on"] == on) & (rows["block"] == best["block"])]
        best[f"{name}_row"] = next(
            iter((same if method == "all" else same[same["size"] == best["size"]]).to_dict("records")), None
        )
    return best


def _title(best: dict[str, Any]) -> str:
    return "one learned direction" if best["size"] == 1 else f"a learned subspace of {best['size']} dimensions"


def _not_specific(best: dict[str, Any]) -> str:
    if pd.isna(best["specific"]):
        return (
            "It could not be tested for specificity, since no clear effect of a control edit passes through that block."
        )
    return (
        f"It is not shown to be specific: it also carries {share_in_words(best['control_row'])} of the effect of a "
        "control edit, which changes the label in another way."
    )


def _may_be_an_artifact(best: dict[str, Any]) -> str:
    searches = {"mismatched": "on unrelated sentences", "random_weights": "in an untrained copy of the model"}
    too_high = [
        f"{share_in_words(best, column)} {where}"
        for column, where in searches.items()
        if not _at_most(best[f"{column}_high"], PART * best["share"])
    ]
    return f"It may be an artifact of the search, which also reaches {' and '.join(too_high)}."


def _failures(best: dict[str, Any]) -> list[str]:
    """A sentence for each test that it did not pass."""
    sentences = {
        "specific": _not_specific(best),
        "needed": "It is not shown to be needed: in the edited input, restoring its original values undoes "
        f"{share_in_words(best, 'undone')} of the effect.",
        "within_whole": f"It carries more than the whole state there does ({best['whole_row']['share']:z.0%}), "
        "so it may work through a path that the model doesn't use.",
        "beats_nothing": _may_be_an_artifact(best),
        "stable": "It is not stable: on a scale of 0 to 1, its agreement with the same search is "
        f"{best['seed_agreement']:.2f} from another seed and {best['half_agreement']:.2f} on the other premises.",
    }
    return [sentence for test, sentence in sentences.items() if pd.isna(best[test]) or not best[test]]


def finding(rows: pd.DataFrame) -> str:
    held_out = rows[rows["on"] == "held_out"]
    if not has_interval(held_out):
        return f"no direction can be named, since fewer than {FEWEST} premises are held out to test it on."
    best = _subject(rows)
    effect = f"the effect of {best['phenomenon']} on the probability of {target(rows)}"
    if not has_total_effect(held_out):
        return (
            f"no direction can be named, since on the held-out premises {effect} is {best['total']:+z.2f} on average, "
            "and may be zero."
        )
    subspace = f"{_title(best)} at the input of block {best['block']}"
    carries = f"carries {share_in_words(best)} of {effect}, which is {best['total']:+.2f} on the held-out premises."
    unnamed = f"no direction is named. Of those that got every test, the nearest is {subspace}. It {carries}"
    if not best["carries"]:
        return f"{unnamed} That share is too small, or too uncertain."
    neurons = "best neuron there carries" if best["size"] == 1 else f"{best['size']} best neurons there carry"
    beside = f"The {neurons} {best['neurons_row']['share']:z.0%}."
    if failures := _failures(best):
        return " ".join([unnamed, beside, *failures])
    return (
        f"{subspace} {carries} {beside} The {'direction' if best['size'] == 1 else 'subspace'} passes every test: it "
        f"carries {best['control_row']['share']:z.0%} of a control edit's effect, restoring its original values undoes "
        f"{best['undone']:z.0%} of the effect, the same search finds little on unrelated sentences or in an untrained "
        "model, and other seeds and premises give much the same result."
    )


def _at_most(first: float, second: float) -> bool | None:
    return None if pd.isna(first - second) else bool(first <= second)


def _tests(panel: Axes, best: dict[str, Any], style: Style) -> None:
    def of(row: dict[str, Any] | None, name: str = "") -> list[float]:
        return (
            [row[key] for key in ((name, f"{name}_low", f"{name}_high") if name else ("share", "low", "high"))]
            if row
            else [float("nan")] * 3
        )

    limit = PART * best["share"]
    bars = {
        "It carries": (of(best), best["carries"]),
        "The whole state": (of(best["whole_row"]), best["within_whole"]),
        "Undone": (of(best, "undone"), best["needed"]),
        "On the control": (of(best["control_row"]), best["specific"]),
        "Mismatched pairs": (of(best, "mismatched"), _at_most(best["mismatched_high"], limit)),
        "Random weights": (of(best, "random_weights"), _at_most(best["random_weights_high"], limit)),
        "Seeds agree": ([best["seed_agreement"]] * 3, _at_most(AGREEING, best["seed_agreement"])),
        "Halves agree": ([best["half_agreement"]] * 3, _at_most(AGREEING, best["half_agreement"])),
    }
    marks = ["no test" if pd.isna(outcome) else "passed" if outcome else "FAILED" for _, outcome in bars.values()]
    for place, ((value, low, high), _) in enumerate(bars.values()):
        look = (
            {"color": style.colours[0]}
            if marks[place] == "passed"
            else {"color": "white", "edgecolor": style.colours[1], "hatch": "////"}
        )
        panel.barh(place, value, 0.6, linewidth=0.5, **look)
        panel.plot([low, high], [place] * 2, color="black", linewidth=0.7)
    panel.set_yticks(range(len(bars)), [f"{name}: {mark}" for name, mark in zip(bars, marks, strict=True)])
    panel.invert_yaxis()
    panel.tick_params(axis="y", length=0)
    title = f"Size {best['size']} at block {best['block']}:\n{'named' if best['named'] else 'not named'}"
    panel.set(title=title, xlabel="Share, or agreement")


def draw(tidy: pd.DataFrame, vectors: pd.DataFrame, style: Style) -> Figure:
    looks: dict[str, tuple[str, Any]] = {
        "learned": ("Learned", style.colours[0]),
        "neurons": ("Best neurons", style.colours[1]),
        "random": ("Random", style.colours[3]),
    }
    figure, rows = run_panels.rows(tidy[tidy["on"] == "held_out"], style, 3.2)
    for held_out, row in rows:
        run = tidy.merge(held_out[["model", "pairs"]].drop_duplicates())
        *panels, tests = row.subplots(1, 3, width_ratios=[3, 3, 2])
        panels[1].sharey(panels[0])
        for panel, on in zip(panels, ("held_out", "control"), strict=True):
            part = run[run["on"] == on].drop(columns="stable")
            run_panels.curve(panel, part[part["method"] == "all"], "block", "share", "black", "Whole state", marker="s")
            for (method, size), points in part[part["method"] != "all"].groupby(["method", "size"]):
                if method == "learned" or size == part.loc[part["method"] == method, "size"].max():
                    look = {"linestyle": {1: "-", 4: "--"}.get(size, ":")}
                    run_panels.curve(
                        panel, points, "block", "share", looks[method][1], f"{looks[method][0]}, {size}", **look
                    )
            run_panels.zero_line(panel)
            panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            total = (
                f"total {part['total'].iloc[0]:+.2f} on {part['measured_on'].iloc[0]:,} pairs"
                if len(part)
                else "no pairs"
            )
            name = "The edit, on held-out premises" if on == "held_out" else "The control edit"
            panel.set(title=f"{name}\n({total})", xlabel="Input of block")
        panels[0].set_ylabel(run_panels.SHARE)
        _tests(tests, _subject(run), style)
        row.legend(
            *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False, fontsize="small"
        )
    return figure


ANALYSIS = Analysis(
    title="Directions",
    question="Does one direction in a block's input carry the edit's effect, and only that?",
    caption="The share of the effect that passes through 1, 4 or 16 directions of the shared tokens' states. They are "
    "learned on one half of the premises, and measured exactly on the other. The control edit changes the "
    "label in another way. A search can find a direction where the model uses none, so one is named only if "
    "it passes all the tests on the right.",
    group="whole_model",
    place=8,
    needs=("directions", "controls", "subspaces"),
    settings=("whole_model.min_share",),
    compute=compute,
    extra=("vectors",),
    finding=finding,
    draw=draw,
)
