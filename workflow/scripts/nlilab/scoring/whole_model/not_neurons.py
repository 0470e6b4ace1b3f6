"""The neurons that both encode negation and carry its effect, and those that come nearest."""

from pathlib import Path

import numpy as np
import pandas as pd

from nlilab.measurements import Measurements, read_arrays, read_measurements
from nlilab.mediation.choice import NEURON, scores
from nlilab.mediation.sites import INDIRECT, Site
from nlilab.scoring.stability import split_half
from nlilab.scoring.whole_model.negation_probes import accuracies, balance_caveats
from nlilab.scoring.whole_model.shares import described, mean_with_interval, shares

RUNNERS_UP, EXAMPLES = 5, 3


def _encoding(probes: Measurements) -> pd.DataFrame:
    """Each neuron's held-out accuracy, on the tokens where it did better in the first half."""
    choosing, held_out = map(accuracies, probes.where(probes.rows["probe"] == "neuron").halves)
    best = held_out.loc[choosing["accuracy"].fillna(0).groupby([choosing[key] for key in NEURON]).idxmax()]
    best = best[[*NEURON, "tokens", "accuracy", "low", "high"]]
    return best.rename(columns={"low": "accuracy_low", "high": "accuracy_high"})


def tidy(folder: Path, pairs: pd.DataFrame, min_share: float, min_accuracy: float) -> pd.DataFrame:
    """A row for each listed neuron and each of the pairs that it moves most. `pairs` is the pair set's file."""
    everything, probes = read_measurements(folder / "singles"), read_measurements(folder / "probes")
    singles, screen = everything.where(everything.rows["effect"] == INDIRECT), read_arrays(folder / "screen")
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
        stability = split_half(*scores(screen, Site(neuron["site"], neuron["block"]), INDIRECT))
        # One pair a premise, or the examples would all be the same sentence.
        moved = pd.Series(singles.arrays["premise"])[np.argsort(-np.abs(changes), kind="stable")].drop_duplicates()
        for pair in moved.index[:EXAMPLES]:
            example = pairs.iloc[singles.arrays["row"][pair]].drop("label").to_dict()
            rows.append({"rank": rank, **neuron, **stability, **example, "pair_change": float(changes[pair])})
    return described(pd.DataFrame(rows), singles, *balance_caveats(probes))
