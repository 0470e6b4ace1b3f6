"""The neurons that both encode an edit and carry its effect, and those that come nearest."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.declaration import Analysis
from nlilab.examples import both_inputs
from nlilab.explanation.effect_tables import (
    accuracies,
    balance_caveats,
    described,
    has_interval,
    has_total_effect,
    mean_with_interval,
    shares,
)
from nlilab.explanation.effect_wording import share_in_words
from nlilab.explanation.mediation.sites import INDIRECT, Site
from nlilab.explanation.ranking import NEURON, scores, split_half
from nlilab.measurements import Measurements
from nlilab.outputs import PairTexts
from nlilab.records import Plan
from nlilab.reporting.names import SITES, model_title, pairs_title, phenomena, target
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings, with_interval
from nlilab.stats.intervals import FEWEST

RUNNERS_UP, EXAMPLES = 5, 3
_NEAREST = 3


def _encoding(probes: Measurements) -> pd.DataFrame:
    """Each neuron's held-out accuracy, on the tokens where it did better in the first half."""
    choosing, held_out = map(accuracies, probes.where(probes.rows["probe"] == "neuron").halves)
    best = held_out.loc[choosing["accuracy"].fillna(0).groupby([choosing[key] for key in NEURON]).idxmax()]
    best = best[[*NEURON, "tokens", "accuracy", "low", "high"]]
    return best.rename(columns={"low": "accuracy_low", "high": "accuracy_high"})


def _ranked(
    screen: Measurements,
    everything: Measurements,
    probes: Measurements,
    texts: PairTexts,
    min_share: float,
    min_accuracy: float,
) -> pd.DataFrame:
    """A row for each listed neuron and each of the pairs that it moves most."""
    singles = everything.where(everything.rows["effect"] == INDIRECT)
    choosing, held_out = singles.halves
    table = shares(held_out).merge(_encoding(probes), how="left", on=NEURON)

    ((_, low, high),) = mean_with_interval(held_out, held_out.arrays["total"]).to_numpy()
    logits = accuracies(probes.where(probes.rows["probe"] == "logits"))["accuracy"].item()
    table = table.assign(min_share=min_share, min_accuracy=min_accuracy, logits_accuracy=logits)
    encodes = table["accuracy_low"] >= np.fmax(min_accuracy, logits)
    table["candidate"] = (table["low"] >= min_share) & encodes & (low * high > 0)
    order = table.assign(first=shares(choosing)["share"]).sort_values(["candidate", "first"], ascending=False).index

    rows = []
    for rank, index in enumerate(order[: table["candidate"].sum() + RUNNERS_UP], 1):
        neuron, changes = table.loc[index].to_dict(), singles.arrays["exact"][:, index]
        stability = split_half(*scores(screen.arrays, Site(neuron["site"], neuron["block"]), INDIRECT))
        # One pair a premise, or the examples would all be the same sentence.
        moved = pd.Series(singles.arrays["premise"])[np.argsort(-np.abs(changes), kind="stable")].drop_duplicates()
        for pair in moved.index[:EXAMPLES]:
            example = texts.pairs.iloc[singles.arrays["row"][pair]].drop("label").to_dict()
            rows.append({"rank": rank, **neuron, **stability, **example, "pair_change": float(changes[pair])})
    return described(pd.DataFrame(rows), singles, *balance_caveats(probes))


def compute(*needs: Iterable[Any], min_share: float, min_accuracy: float) -> pd.DataFrame:
    return pd.concat(map(partial(_ranked, min_share=min_share, min_accuracy=min_accuracy), *needs))


def finding(rows: pd.DataFrame) -> str | None:
    if not has_interval(rows):
        return f"no neuron can be a candidate, since fewer than {FEWEST} premises are held out to test it on."
    if not has_total_effect(rows):
        return None
    top, count = rows.iloc[0], rows.loc[rows["candidate"], "rank"].nunique()
    neurons = f"{count} neurons are" if count > 1 else f"{'one' if count else 'no'} neuron is"
    text = (
        f"{neurons} shown both to encode {top['phenomenon']} and to carry {top['min_share']:.0%} of its effect or more."
    )
    subject = {0: "The neuron that carries most on half of the premises", 1: "That neuron"}.get(
        count, "The first of them"
    )
    text += (
        f" {subject} ({SITES[top['site']].lower()}, block {top['block']}, unit {top['unit']}) "
        f"carries {share_in_words(top, digits=1)} on the held-out half."
    )
    if Kind.FEW_INPUTS.among(caveats.split(rows["caveats"])):
        text += " Encoding is tested on inputs that get the same prediction, and there were few of those."
    return text


def _rows(neuron: pd.DataFrame) -> Iterator[list[Cell]]:
    """`neuron` has a row for each of the pairs that it moves most."""
    first = neuron.iloc[0]
    stability = NO_VALUE if pd.isna(first["stability"]) else f"{first['stability']:z.2f}"
    numbers = [
        with_interval(first["share"], first["low"], first["high"], 2),
        with_interval(first["accuracy"], first["accuracy_low"], first["accuracy_high"], 2)
        + " S" * (first["tokens"] == "summary"),
        stability + ("" if first["stable"] else " (unstable)"),
    ]
    start = [Cell(f"{SITES[first['site']]} {first['block']}, unit {first['unit']}")]
    start += [Cell(text, caveats.split([first["caveats"]])) for text in numbers]
    if not first["candidate"]:
        yield [*start, Cell("Not a candidate")]
        return
    for pair in neuron.to_dict("records"):
        yield [*start, Cell(f"{' / '.join(filter(None, both_inputs(pair)[1]))} ({pair['pair_change']:+.2f})")]
        start = headings("", "", "", "")


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    sections = []
    for (model, pairs), run in tidy.groupby(["model", "pairs"], sort=False):
        count = run.loc[run["candidate"], "rank"].nunique()
        outcome = f"{count} candidate{'s' * (count > 1)}" if count else "no candidates; these are the runners-up"
        if not has_total_effect(run):
            outcome = (
                f"{'no total effect' if has_interval(run) else 'too few premises'}, so no neuron can be a candidate"
            )
        shown = run[run["rank"] <= (count or _NEAREST)]
        title = f"{model_title(model)}, {run['pair_count'].iloc[0]:,} {pairs_title(pairs, capital=False)}: {outcome}"
        sections.append(Section(Cell(title), [row for _, neuron in shown.groupby("rank") for row in _rows(neuron)]))
    share, accuracy = tidy[["min_share", "min_accuracy"]].iloc[0]
    notes = [
        f"A candidate's 95% intervals lie above a share of {share:g} and an accuracy of {accuracy:g}, and above the "
        "accuracy of a probe on the model's logits. Both are exact, and measured on held-out premises; the other "
        "premises set the order. S marks a probe on the summary token, and not on the other shared tokens.",
        "Stability is the rank correlation, between two halves of the premises, of the estimated effects of all the "
        "neurons at that site.",
    ]
    notes += [f"After each pair is the change in its probability of {target(tidy)}."] * bool(tidy["candidate"].any())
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
    finding=finding,
    layout=layout,
    rule="tidy_whole_model",
)
