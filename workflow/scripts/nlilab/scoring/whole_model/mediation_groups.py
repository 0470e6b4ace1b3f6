"""The joint effect of the top neurons, beside the sum of their single effects and the joint effect of random ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from nlilab.measurements import Measurements, read_arrays, read_measurements
from nlilab.mediation.choice import NEURON, group_pools, ranking
from nlilab.mediation.sites import RESIDUAL
from nlilab.scoring.stability import split_half
from nlilab.scoring.whole_model.shares import described, shares


def _curves(groups: Measurements, singles: Measurements, pool: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """For one site. `pool` has its neurons, best first."""
    top = groups.where(groups.rows["draw"] == 0)
    yield shares(top).assign(curve="joint")
    yield shares(top, "estimated").assign(curve="sum")

    places = pool.merge(singles.rows.reset_index(), how="left", on=["effect", *NEURON])["index"]
    verified = places[places.notna().cummin()].to_numpy(int)
    exact = top.where(top.rows["size"] <= len(verified))
    exact.arrays["exact"] = singles.arrays["exact"][:, verified].cumsum(axis=1)[:, exact.rows["size"] - 1]
    yield shares(exact).assign(curve="sum")

    draws = [
        groups.where(groups.rows["draw"] == draw).arrays["exact"] for draw in range(1, groups.rows["draw"].max() + 1)
    ]
    yield shares(Measurements(top.rows, {**top.arrays, "exact": np.mean(draws, axis=0)}, top.record)).assign(
        curve="random"
    )


def tidy(folder: Path) -> pd.DataFrame:
    groups, singles = read_measurements(folder / "groups"), read_measurements(folder / "singles").halves[1]
    parts = [
        curve.assign(block=pool["block"].iloc[0] if site == RESIDUAL else np.nan, **stability)
        for site, pool in group_pools(ranking(read_arrays(folder / "screen"))).groupby("site", sort=False)
        for stability in [split_half(pool["score"].to_numpy(), pool["held_out"].to_numpy())]
        for curve in _curves(groups.where(groups.rows["site"] == site), singles, pool)
    ]
    return described(pd.concat(parts, ignore_index=True).drop(columns="draw"), groups)
