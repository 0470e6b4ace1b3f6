"""By depth: the shared tokens and the edited span, the best single neurons, and every head."""

from pathlib import Path

import numpy as np
import pandas as pd

from nlilab.measurements import Measurements, read_arrays, read_measurements
from nlilab.mediation.choice import scores
from nlilab.mediation.sites import ABLATION, HEAD, INDIRECT, RESIDUAL, Site
from nlilab.scoring.stability import split_half
from nlilab.scoring.whole_model.shares import described, shares


def best_neurons(singles: Measurements, screen: dict[str, np.ndarray]) -> pd.DataFrame:
    """For each effect, site and block: the best by exact effect on the first half, as measured on the second."""
    choosing, held_out = map(shares, singles.halves)
    best = held_out.loc[
        choosing["share"].fillna(0).groupby([choosing[key] for key in ("effect", "site", "block")]).idxmax()
    ]
    stability = [split_half(*scores(screen, Site(row.site, row.block), row.effect)) for row in best.itertuples()]
    best = best.assign(tokens=np.where(best["effect"] == ABLATION, "edit", "shared"))
    return pd.concat([best, pd.DataFrame(stability, index=best.index)], axis=1)


def tidy(folder: Path) -> pd.DataFrame:
    found = read_measurements(folder / "tokens")
    tokens = found.where((found.rows["site"] == RESIDUAL) & found.rows["tokens"].isin(["shared", "edit"]))
    heads = found.where(found.rows["site"] == HEAD)
    direction = np.sign(found.arrays["total"].sum())
    stability = split_half(*(half.arrays["exact"].mean(axis=0) * direction for half in heads.halves))
    parts = {
        "tokens": shares(tokens).assign(effect=INDIRECT),
        "best_neuron": best_neurons(read_measurements(folder / "singles"), read_arrays(folder / "screen")),
        "head": shares(heads).assign(effect=INDIRECT, **stability),
    }
    return described(pd.concat(parts, names=["mediator"]).reset_index(level=0).reset_index(drop=True), found)
