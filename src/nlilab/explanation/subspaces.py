"""The tests that a learned subspace must pass before it is named. docs/directions.md gives the reason for each."""

import numpy as np
import pandas as pd

from nlilab.explanation.effect_tables import has_total_effect, shares
from nlilab.measurements import Measurements
from nlilab.stats.effect_shares import students_interval

KEY = ["block", "size"]
PART = 0.5
"""Of a subspace's share: what its controls must stay below, and what putting the original back must undo."""
EXCESS = 0.05
"""Of the total effect: how much more than the whole state it may carry."""
AGREEING = 0.5
TESTS = ("carries", "specific", "needed", "within_whole", "beats_nothing", "stable")
OTHERS = {"undone": "undone", "mismatched": "mismatched", "random weights": "random_weights"}
"""From the name of a test to that of its column."""


def measured_shares(measured: Measurements) -> pd.DataFrame:
    """Its `method` is the kind of subspace."""
    return shares(measured).assign(method=measured.rows["method"])


def _known(passed: pd.Series, *evidence: pd.Series) -> pd.Series:
    """Empty where the test could not be made."""
    return passed.astype("boolean").mask(pd.concat(evidence, axis=1).isna().any(axis=1))


def judged(directions: Measurements, control: pd.DataFrame, min_share: float) -> pd.DataFrame:
    """By block and size, for each learned subspace: the numbers behind each test, its outcome, and `named`."""
    rows, exact = measured_shares(directions), directions.arrays["exact"]
    learned = rows[rows["method"] == "learned"]
    own = learned[learned["test"] == "patched"]
    wholes = rows[rows["method"] == "all"].reset_index().set_index("block")["index"][own["block"]]
    excess = students_interval(
        exact[:, own.index] - exact[:, wholes], directions.arrays["total"], directions.arrays["premise"]
    )
    by_test = {test: part.set_index(KEY) for test, part in learned.groupby("test")}
    share, low = by_test["patched"]["share"], by_test["patched"]["low"]
    table = pd.DataFrame({"excess": excess["value"].to_numpy(), "excess_low": excess["low"].to_numpy()}, share.index)
    for test, name in OTHERS.items():
        table[[name, f"{name}_low", f"{name}_high"]] = by_test[test][["share", "low", "high"]]
    seeds = learned[learned["test"].str.startswith("seed")].groupby(KEY)
    table["lowest_seed_share"] = np.minimum(seeds["share"].min().reindex(share.index), share)
    table["highest_seed_share"] = np.maximum(seeds["share"].max().reindex(share.index), share)
    table["seed_agreement"], table["half_agreement"] = seeds["agreement"].min(), by_test["other half"]["agreement"]

    # A control says nothing at a block through whose shared tokens its own effect does not pass.
    reach = pd.Series(np.nan, share.index)
    if len(control) and has_total_effect(control):
        passing = control.loc[(control["method"] == "all") & (control["low"] >= min_share), "block"]
        telling = control[(control["method"] == "learned") & control["block"].isin(passing)].set_index(KEY)
        reach = telling[["low", "high"]].abs().max(axis=1).reindex(share.index)
    nothing = table[["mismatched_high", "random_weights_high"]].max(axis=1, skipna=False)
    agreement = table[["seed_agreement", "half_agreement"]].min(axis=1)
    outcomes = [
        _known((low >= min_share) & has_total_effect(own), low),
        _known(reach <= PART * share, reach, low),
        _known(table["undone_low"] >= PART * share, low),
        _known(table["excess_low"] <= EXCESS, low),
        _known(nothing <= PART * share, nothing),
        _known(agreement >= AGREEING, agreement),
    ]
    table = table.assign(**dict(zip(TESTS, outcomes, strict=True)))
    return table.assign(named=table[list(TESTS)].fillna(False).all(axis=1)).reset_index()
