"""The share of the effect through a learned subspace of each block's input, with its controls."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nlilab.declaration import Analysis
from nlilab.explanation import run_panels
from nlilab.explanation.effect_tables import described, has_interval, has_total_effect
from nlilab.explanation.effect_wording import MORE_PREMISES, share_finding, share_in, share_in_words, total_finding
from nlilab.explanation.run_panels import Look
from nlilab.explanation.subspaces import AGREEING, PART, TESTS, judged, measured_shares
from nlilab.findings import Finding, Severity
from nlilab.measurements import Measurements
from nlilab.reporting.figure import Style
from nlilab.reporting.names import target
from nlilab.stats.intervals import FEWEST, Interval

_SUBSPACE = ["block", "method", "size"]
_LINES_BY_SIZE = {1: "-", 4: "--"}


def _tested_shares(directions: Measurements, controls: Measurements, min_share: float) -> pd.DataFrame:
    """One run's shares `on` the held-out pairs, with the tests of the learned subspaces, and `on` the control."""
    patched = directions.where(directions.rows["test"] == "patched")
    held_out = measured_shares(patched).drop(columns="agreement")
    has_control = len(controls.arrays["total"]) > 0
    control = measured_shares(controls) if has_control else held_out.head(0)
    tests = judged(directions, control, min_share).assign(method="learned")

    parts = {"held_out": held_out.merge(tests, how="left", on=_SUBSPACE)}
    if len(control):
        parts["control"] = control
    table = pd.concat(parts, names=["on"]).reset_index(level=0).reset_index(drop=True)
    other_columns = table.columns.drop([*_SUBSPACE, "test"])
    control_pairs = controls.record["control"]
    table = table[[*_SUBSPACE, *other_columns]].assign(control=control_pairs["name"])
    # `described` would take the test `stable` for the column of that name which is about a ranking.
    table = described(table.rename(columns={"stable": "agrees"}), directions, *control_pairs["caveats"])
    return table.rename(columns={"agrees": "stable"})


def _vectors(subspaces: Measurements) -> pd.DataFrame:
    return described(subspaces.rows, subspaces)[["model", "pairs", *subspaces.rows.columns]]


def compute(
    directions: Iterable[Measurements],
    controls: Iterable[Measurements],
    subspaces: Iterable[Measurements],
    min_share: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    tables = []
    vectors = []
    for run, control, learned in zip(directions, controls, subspaces, strict=True):
        tables.append(_tested_shares(run, control, min_share))
        vectors.append(_vectors(learned))
    return pd.concat(tables), pd.concat(vectors)


@dataclass(frozen=True)
class _Candidate:
    """The tidy row of one learned subspace, and those that it is compared with."""

    row: pd.Series
    whole_state: pd.Series
    best_neurons: pd.Series
    """As many as the subspace has dimensions."""
    on_control: pd.Series | None

    @property
    def evidence(self) -> pd.DataFrame:
        rows = [self.row, self.best_neurons, self.whole_state]
        if self.on_control is not None:
            rows.append(self.on_control)
        return pd.DataFrame(rows)

    def passes(self, test: str) -> bool:
        return bool(pd.notna(self.row[test]) and self.row[test])


def _best_candidate(run: pd.DataFrame) -> _Candidate:
    """Of the subspaces that got all the tests: the smallest that is named, or else the one that came nearest."""
    tested = run[(run["on"] == "held_out") & run["half_agreement"].notna()]
    passed = tested[list(TESTS)].eq(True)
    merits = tested[["size", "share"]].assign(carries=passed["carries"], passed=passed.sum(axis=1))
    ranked = merits.sort_values(["carries", "passed", "size", "share"], ascending=[False, False, True, False])
    best = tested.loc[ranked.index[0]]

    at_block = run[run["block"] == best["block"]]
    held_out = at_block[at_block["on"] == "held_out"]
    of_its_size = at_block["size"] == best["size"]
    on_control = at_block[of_its_size & (at_block["on"] == "control") & (at_block["method"] == "learned")]
    return _Candidate(
        row=best,
        whole_state=held_out[held_out["method"] == "all"].iloc[0],
        best_neurons=held_out[(held_out["method"] == "neurons") & (held_out["size"] == best["size"])].iloc[0],
        on_control=on_control.iloc[0] if len(on_control) else None,
    )


def _at_most(first: float, second: float) -> bool | None:
    """None if either is unknown."""
    if pd.isna(first) or pd.isna(second):
        return None
    return bool(first <= second)


def _finds_little(row: pd.Series, search: str) -> bool | None:
    """Whether a search where there is nothing to find stays well below the subspace's share."""
    return _at_most(row[f"{search}_high"], PART * row["share"])


def _not_specific(candidate: _Candidate) -> str:
    if candidate.on_control is None or pd.isna(candidate.row["specific"]):
        return (
            "It could not be tested for specificity, since no clear effect of a control edit passes through that block."
        )
    return (
        f"It is not shown to be specific: it also carries {share_in_words(candidate.on_control)} of the effect of a "
        "control edit, which changes the label in another way."
    )


def _may_be_an_artifact(row: pd.Series) -> str:
    searches = {"mismatched": "on unrelated sentences", "random_weights": "in an untrained copy of the model"}
    too_high = [
        f"{share_in_words(row, search)} {where}" for search, where in searches.items() if not _finds_little(row, search)
    ]
    return f"It may be an artifact of the search, which also reaches {' and '.join(too_high)}."


def _failures(candidate: _Candidate) -> Iterator[str]:
    """A sentence for each further test that a subspace which carries the effect did not pass."""
    row = candidate.row
    if not candidate.passes("specific"):
        yield _not_specific(candidate)
    if not candidate.passes("needed"):
        yield (
            "It is not shown to be needed: in the edited input, restoring its original values undoes "
            f"{share_in_words(row, 'undone')} of the effect."
        )
    if not candidate.passes("within_whole"):
        yield (
            f"It carries more than the whole state there does ({candidate.whole_state['share']:z.0%}), "
            "so it may work through a path that the model doesn't use."
        )
    if not candidate.passes("beats_nothing"):
        yield _may_be_an_artifact(row)
    if not candidate.passes("stable"):
        yield (
            "It is not stable: on a scale of 0 to 1, its agreement with the same search is "
            f"{row['seed_agreement']:.2f} from another seed and {row['half_agreement']:.2f} on the other premises."
        )


def _passes_every_test(candidate: _Candidate) -> str:
    assert candidate.on_control is not None, "it is specific"
    kind = "direction" if candidate.row["size"] == 1 else "subspace"
    return (
        f"The {kind} passes every test: it carries {candidate.on_control['share']:z.0%} of a control edit's effect, "
        f"restoring its original values undoes {candidate.row['undone']:z.0%} of the effect, the same search finds "
        "little on unrelated sentences or in an untrained model, and other seeds and premises give much the same "
        "result."
    )


def _verdict(candidate: _Candidate, effect: str) -> Finding:
    row = candidate.row
    if row["size"] == 1:
        subspace = f"one learned direction at the input of block {row['block']}"
        neurons = "The best neuron there carries"
    else:
        subspace = f"a learned subspace of {row['size']} dimensions at the input of block {row['block']}"
        neurons = f"The {row['size']} best neurons there carry"
    carries = f"carries {share_in_words(row)} of {effect}, which is {row['total']:+.2f} on the held-out premises."
    beside_neurons = f"{neurons} {candidate.best_neurons['share']:z.0%}."
    unnamed = f"no direction is named. Of those that got every test, the nearest is {subspace}. It {carries}"

    if not candidate.passes("carries"):
        sentences = [unnamed, "That share is too small, or too uncertain."]
        severity = Severity.NOTE
    elif failures := list(_failures(candidate)):
        sentences = [unnamed, beside_neurons, *failures]
        severity = Severity.WARNING  # its share is large, and must not be taken at face value
    else:
        sentences = [f"{subspace} {carries}", beside_neurons, _passes_every_test(candidate)]
        severity = Severity.NOTE
    return share_finding(" ".join(sentences), candidate.evidence, severity)


def findings(run: pd.DataFrame) -> Iterator[Finding]:
    held_out = run[run["on"] == "held_out"]
    first = held_out.iloc[0]
    effect = f"the effect of {first['phenomenon']} on the probability of {target(run)}"
    if not has_interval(held_out):
        text = f"no direction can be named, since fewer than {FEWEST} premises are held out to test it on."
        yield Finding.from_rows(text, held_out, severity=Severity.WARNING, advice=MORE_PREMISES)
    elif not has_total_effect(held_out):
        text = (
            f"no direction can be named, since on the held-out premises {effect} is {first['total']:+z.2f} on average, "
            "and may be zero."
        )
        yield total_finding(text, held_out, Severity.WARNING)
    else:
        yield _verdict(_best_candidate(run), effect)


class _Bar(NamedTuple):
    name: str
    estimate: Interval
    passed: bool | None
    """It is missing if the test could not be made."""

    @property
    def outcome(self) -> str:
        if pd.isna(self.passed):
            return "no test"
        return "passed" if self.passed else "FAILED"


def _agreement_bar(name: str, agreement: float) -> _Bar:
    return _Bar(name, Interval(agreement, agreement, agreement), _at_most(AGREEING, agreement))


def _bars(candidate: _Candidate) -> list[_Bar]:
    row = candidate.row
    on_control = Interval(np.nan) if candidate.on_control is None else share_in(candidate.on_control)
    return [
        _Bar("It carries", share_in(row), row["carries"]),
        _Bar("The whole state", share_in(candidate.whole_state), row["within_whole"]),
        _Bar("Undone", share_in(row, "undone"), row["needed"]),
        _Bar("On the control", on_control, row["specific"]),
        _Bar("Mismatched pairs", share_in(row, "mismatched"), _finds_little(row, "mismatched")),
        _Bar("Random weights", share_in(row, "random_weights"), _finds_little(row, "random_weights")),
        _agreement_bar("Seeds agree", row["seed_agreement"]),
        _agreement_bar("Halves agree", row["half_agreement"]),
    ]


def _draw_tests(panel: Axes, candidate: _Candidate, style: Style) -> None:
    bars = _bars(candidate)
    for place, bar in enumerate(bars):
        value, low, high = bar.estimate
        if bar.outcome == "passed":
            panel.barh(place, value, 0.6, linewidth=0.5, color=style.colours[0])
        else:
            panel.barh(place, value, 0.6, linewidth=0.5, color="white", edgecolor=style.colours[1], hatch="////")
        panel.plot([low, high], [place, place], color="black", linewidth=0.7)
    panel.set_yticks(range(len(bars)), [f"{bar.name}: {bar.outcome}" for bar in bars])
    panel.invert_yaxis()
    panel.tick_params(axis="y", length=0)
    row = candidate.row
    verdict = "named" if row["named"] else "not named"
    panel.set(title=f"Size {row['size']} at block {row['block']}:\n{verdict}", xlabel="Share, or agreement")


def _draw_shares(panel: Axes, rows: pd.DataFrame, title: str, style: Style) -> None:
    """A curve for the whole state, for each size of learned subspace, and for the largest of each baseline."""
    names = {"learned": "Learned", "neurons": "Best neurons", "random": "Random"}
    colours = {"learned": style.colours[0], "neurons": style.colours[1], "random": style.colours[3]}
    rows = rows.drop(columns="stable")  # `curve` would take it for the stability of a ranking
    run_panels.curve(panel, rows[rows["method"] == "all"], "block", "share", Look("Whole state", "black", marker="s"))
    largest = rows.groupby("method")["size"].max()
    for (method, size), points in rows[rows["method"] != "all"].groupby(["method", "size"]):
        if method == "learned" or size == largest[method]:
            look = Look(f"{names[method]}, {size}", colours[method], linestyle=_LINES_BY_SIZE.get(size, ":"))
            run_panels.curve(panel, points, "block", "share", look)
    run_panels.zero_line(panel)
    run_panels.tick_blocks(panel)
    total = "no pairs"
    if len(rows):
        total = f"total {rows['total'].iloc[0]:+.2f} on {rows['measured_on'].iloc[0]:,} pairs"
    panel.set(title=f"{title}\n({total})", xlabel="Input of block")


def draw(tidy: pd.DataFrame, vectors: pd.DataFrame, style: Style) -> Figure:
    figure, rows = run_panels.rows(tidy[tidy["on"] == "held_out"], style, 3.2)
    for held_out, row in rows:
        run = tidy.merge(held_out[["model", "pairs"]].drop_duplicates())
        edit, control, tests = row.subplots(1, 3, width_ratios=[3, 3, 2])
        control.sharey(edit)
        _draw_shares(edit, held_out, "The edit, on held-out premises", style)
        _draw_shares(control, run[run["on"] == "control"], "The control edit", style)
        edit.set_ylabel(run_panels.SHARE)
        _draw_tests(tests, _best_candidate(run), style)
        keys, labels = edit.get_legend_handles_labels()
        row.legend(keys, labels, loc="outside lower center", ncols=6, frameon=False, fontsize="small")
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
    findings=findings,
    draw=draw,
)
