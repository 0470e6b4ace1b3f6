"""The neurons that both encode an edit and carry its effect, and those that come nearest."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.examples import both_inputs
from nlilab.explanation.effect_tables import (
    accuracies,
    balance_caveats,
    best_of_each,
    described,
    has_interval,
    has_total_effect,
    shares,
)
from nlilab.explanation.effect_wording import MORE_PREMISES, share_finding, share_in_words
from nlilab.explanation.mediation.sites import INDIRECT, Site
from nlilab.explanation.ranking import NEURON, scores, split_half
from nlilab.findings import Finding, Severity
from nlilab.measurements import Measurements
from nlilab.outputs import PairTexts
from nlilab.records import Plan, TidyRow
from nlilab.reporting.names import SITES, model_title, pairs_title, phenomena, target
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings, result, with_interval
from nlilab.stats.intervals import FEWEST
from nlilab.wording import counted

RUNNERS_UP = 5
"""Neurons that the tidy table lists after the candidates."""
_RUNNERS_UP_SHOWN = 3
EXAMPLES = 3
"""Pairs for each neuron."""


def _encoding(probes: Measurements) -> pd.DataFrame:
    """Each neuron's held-out accuracy, on the tokens where it did better in the first half."""
    choosing, held_out = map(accuracies, probes.where(probes.rows["probe"] == "neuron").halves)
    best = best_of_each(choosing, held_out, "accuracy", NEURON)[[*NEURON, "tokens", "accuracy", "low", "high"]]
    return best.rename(columns={"low": "accuracy_low", "high": "accuracy_high"})


def _listed_neurons(singles: Measurements, probes: Measurements, min_share: float, min_accuracy: float) -> pd.DataFrame:
    """The candidates and then the runners-up, each in the order of the first half. The index is that of `singles`."""
    choosing, held_out = singles.halves
    from_logits = accuracies(probes.where(probes.rows["probe"] == "logits"))["accuracy"].item()
    table = shares(held_out).merge(_encoding(probes), how="left", on=NEURON)
    table = table.assign(min_share=min_share, min_accuracy=min_accuracy, logits_accuracy=from_logits)
    carries = (table["low"] >= min_share) & has_total_effect(table)
    encodes = table["accuracy_low"] >= np.fmax(min_accuracy, from_logits)
    table["candidate"] = carries & encodes
    merits = table[["candidate"]].assign(share=shares(choosing)["share"])
    order = merits.sort_values(["candidate", "share"], ascending=False).index
    return table.loc[order[: table["candidate"].sum() + RUNNERS_UP]]


def _most_moved(singles: Measurements, index: int, texts: PairTexts) -> Iterator[TidyRow]:
    """The pairs that one neuron moves most. It takes one for a premise, or they would all be the same sentence."""
    changes = singles.arrays["exact"][:, index]
    largest_first = np.argsort(-np.abs(changes), kind="stable")
    premises = pd.Series(singles.arrays["premise"])[largest_first]
    for pair in premises.drop_duplicates().index[:EXAMPLES]:
        example = texts.pairs.iloc[singles.arrays["row"][pair]].drop("label")
        yield {**example.to_dict(), "pair_change": float(changes[pair])}


def _ranked(
    screen: Measurements,
    singles: Measurements,
    probes: Measurements,
    texts: PairTexts,
    min_share: float,
    min_accuracy: float,
) -> pd.DataFrame:
    """A row for each listed neuron and each of the pairs that it moves most."""
    indirect = singles.where(singles.rows["effect"] == INDIRECT)
    neurons = _listed_neurons(indirect, probes, min_share, min_accuracy)
    rows = []
    for rank, (index, neuron) in enumerate(neurons.iterrows(), 1):
        stability = split_half(*scores(screen.arrays, Site(neuron["site"], neuron["block"]), INDIRECT))
        for example in _most_moved(indirect, index, texts):
            rows.append({"rank": rank, **neuron.to_dict(), **stability, **example})
    return described(pd.DataFrame(rows), indirect, *balance_caveats(probes))


def compute(
    screens: Iterable[Measurements],
    singles: Iterable[Measurements],
    probes: Iterable[Measurements],
    patched_pairs: Iterable[PairTexts],
    min_share: float,
    min_accuracy: float,
) -> pd.DataFrame:
    runs = zip(screens, singles, probes, patched_pairs, strict=True)
    return pd.concat(_ranked(*run, min_share, min_accuracy) for run in runs)


def _count_candidates(run: pd.DataFrame) -> int:
    return int(run.loc[run["candidate"], "rank"].nunique())


def findings(run: pd.DataFrame) -> Iterator[Finding]:
    if not has_interval(run):
        text = f"no neuron can be a candidate, since fewer than {FEWEST} premises are held out to test it on."
        yield Finding.from_rows(text, run, severity=Severity.WARNING, advice=MORE_PREMISES)
        return
    if not has_total_effect(run):
        return
    count = _count_candidates(run)
    if count == 0:
        neurons = "no neuron is"
        subject = "The neuron that carries most on half of the premises"
    elif count == 1:
        neurons = "one neuron is"
        subject = "That neuron"
    else:
        neurons = f"{count} neurons are"
        subject = "The first of them"
    top = run.iloc[0]
    text = (
        f"{neurons} shown both to encode {top['phenomenon']} and to carry {top['min_share']:.0%} of its effect or "
        f"more. {subject} ({SITES[top['site']].lower()}, block {top['block']}, unit {top['unit']}) "
        f"carries {share_in_words(top, digits=1)} on the held-out half."
    )
    severity = Severity.NOTE
    if Kind.FEW_INPUTS.among(caveats.split(run["caveats"])):
        text += " Encoding is tested on inputs that get the same prediction, and there were few of those."
        severity = Severity.WARNING
    yield share_finding(text, run.drop_duplicates("rank"), severity)


def _neuron_cells(row: TidyRow) -> list[Cell]:
    share = with_interval(row["share"], row["low"], row["high"], 2)
    accuracy = with_interval(row["accuracy"], row["accuracy_low"], row["accuracy_high"], 2)
    if row["tokens"] == "summary":
        accuracy += " S"
    stability = NO_VALUE if pd.isna(row["stability"]) else f"{row['stability']:z.2f}"
    if not row["stable"]:
        stability += " (unstable)"
    name = Cell(f"{SITES[row['site']]} {row['block']}, unit {row['unit']}")
    return [name, result(share, row), result(accuracy, row), result(stability, row)]


def _example_cell(row: TidyRow) -> Cell:
    _, edited = both_inputs(row)
    texts = " / ".join(text for text in edited if text)
    return Cell(f"{texts} ({row['pair_change']:+.2f})")


def _neuron_rows(neuron: pd.DataFrame) -> list[list[Cell]]:
    """`neuron` has a row for each of the pairs that it moves most."""
    first, *others = neuron.to_dict("records")
    if not first["candidate"]:
        return [[*_neuron_cells(first), Cell("Not a candidate")]]
    rows = [[*_neuron_cells(first), _example_cell(first)]]
    rows += [[*headings("", "", "", ""), _example_cell(row)] for row in others]
    return rows


def _outcome(run: pd.DataFrame) -> str:
    if not has_interval(run):
        return "too few premises, so no neuron can be a candidate"
    if not has_total_effect(run):
        return "no total effect, so no neuron can be a candidate"
    count = _count_candidates(run)
    return counted(count, "candidate") if count else "no candidates; these are the runners-up"


def _section(model: str, pairs: str, run: pd.DataFrame) -> Section:
    shown = run[run["rank"] <= (_count_candidates(run) or _RUNNERS_UP_SHOWN)]
    rows = []
    for _, neuron in shown.groupby("rank"):
        rows += _neuron_rows(neuron)
    subject = f"{model_title(model)}, {run['pair_count'].iloc[0]:,} {pairs_title(pairs, capital=False)}"
    return Section(Cell(f"{subject}: {_outcome(run)}"), rows)


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = [_section(model, pairs, run) for (model, pairs), run in tidy.groupby(["model", "pairs"], sort=False)]
    share, accuracy = tidy[["min_share", "min_accuracy"]].iloc[0]
    notes = [
        f"A candidate's 95% intervals lie above a share of {share:g} and an accuracy of {accuracy:g}, and above the "
        "accuracy of a probe on the model's logits. Both are exact, and measured on held-out premises; the other "
        "premises set the order. S marks a probe on the summary token, and not on the other shared tokens.",
        "Stability is the rank correlation, between two halves of the premises, of the estimated effects of all the "
        "neurons at that site.",
    ]
    if tidy["candidate"].any():
        notes.append(f"After each pair is the change in its probability of {target(tidy)}.")
    edit = phenomena(tidy["phenomenon"])
    kind = "not-neurons" if edit == "negation" else "neurons"
    return Table(
        f"Candidate {kind}: single neurons that both encode {edit} and carry its effect.",
        headings(
            "Neuron",
            "Share of the\ntotal effect",
            "Probe\naccuracy",
            "Ranking's\nstability",
            "Pairs that it moves most",
        ),
        "lrrrp",
        sections,
        notes,
    )


ANALYSIS = Analysis(
    title="Candidate neurons",
    question="Does one neuron both encode the edit and carry its effect?",
    caption="A neuron encodes the edit if its value alone tells edited inputs from original ones. It carries the "
    "effect if patching it alone moves the prediction as the edit does.",
    group="whole_model",
    place=6,
    needs=("screens", "singles", "probes", "patched_pairs"),
    settings=("whole_model.min_share", "whole_model.min_accuracy"),
    compute=compute,
    findings=findings,
    layout=layout,
)
