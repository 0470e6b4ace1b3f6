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
"""The least agreement, from 0 to 1, with the subspaces that other seeds and other premises give."""
TESTS = ("carries", "specific", "needed", "within_whole", "beats_nothing", "stable")
OTHERS = {"undone": "undone", "mismatched": "mismatched", "random weights": "random_weights"}
"""From the name of a further measurement of a subspace to that of its column."""


def measured_shares(measured: Measurements) -> pd.DataFrame:
    """The `shares` of some subspaces. Here `method` is the kind of subspace, since all are measured exactly."""
    return shares(measured).assign(method=measured.rows["method"])


def _known(passed: pd.Series, *evidence: pd.Series) -> pd.Series:
    """A test's outcomes, left empty where it could not be made."""
    lacks_evidence = pd.concat(evidence, axis=1).isna().any(axis=1)
    return passed.astype("boolean").mask(lacks_evidence)


def _excess(directions: Measurements, rows: pd.DataFrame, patched: pd.DataFrame) -> pd.DataFrame:
    """For each `patched` subspace, the share that it carries beyond what the whole state of its block does."""
    whole_states = rows[rows["method"] == "all"]
    whole_state_of_block = pd.Series(whole_states.index, whole_states["block"])
    changes = directions.arrays["exact"]  # [pairs, rows]
    beyond = changes[:, patched.index] - changes[:, whole_state_of_block[patched["block"]]]
    return students_interval(beyond, directions.arrays["total"], directions.arrays["premise"])


def _evidence(learned: pd.DataFrame, excess: pd.DataFrame) -> pd.DataFrame:
    """By block and size, the numbers behind the tests."""
    by_test = {test: part.set_index(KEY) for test, part in learned.groupby("test")}
    share = by_test["patched"]["share"]
    table = pd.DataFrame({"excess": excess["value"].to_numpy(), "excess_low": excess["low"].to_numpy()}, share.index)
    for test, column in OTHERS.items():
        table[[column, f"{column}_low", f"{column}_high"]] = by_test[test][["share", "low", "high"]]
    other_seeds = learned[learned["test"].str.startswith("seed")].groupby(KEY)
    table["lowest_seed_share"] = np.minimum(other_seeds["share"].min().reindex(share.index), share)
    table["highest_seed_share"] = np.maximum(other_seeds["share"].max().reindex(share.index), share)
    table["seed_agreement"] = other_seeds["agreement"].min()
    table["half_agreement"] = by_test["other half"]["agreement"]
    return table


def _most_on_control(control: pd.DataFrame, subspaces: pd.Index, min_share: float) -> pd.Series:
    """The largest share of the control's effect, of either sign, that each subspace may carry. NaN if it is unknown.

    A control says nothing at a block through whose shared tokens its own effect does not pass.
    """
    if control.empty or not has_total_effect(control):
        return pd.Series(np.nan, subspaces)
    telling_blocks = control.loc[(control["method"] == "all") & (control["low"] >= min_share), "block"]
    telling = control[(control["method"] == "learned") & control["block"].isin(telling_blocks)].set_index(KEY)
    return telling[["low", "high"]].abs().max(axis=1).reindex(subspaces)


def judged(directions: Measurements, control: pd.DataFrame, min_share: float) -> pd.DataFrame:
    """By block and size, for each learned subspace: the numbers behind each test, its outcome, and `named`."""
    rows = measured_shares(directions)
    learned = rows[rows["method"] == "learned"]
    patched = learned[learned["test"] == "patched"]
    table = _evidence(learned, _excess(directions, rows, patched))

    by_subspace = patched.set_index(KEY)
    low = by_subspace["low"]
    part = PART * by_subspace["share"]
    on_control = _most_on_control(control, table.index, min_share)
    on_nothing = table[["mismatched_high", "random_weights_high"]].max(axis=1, skipna=False)
    agreement = table[["seed_agreement", "half_agreement"]].min(axis=1)
    table = table.assign(
        carries=_known((low >= min_share) & has_total_effect(patched), low),
        specific=_known(on_control <= part, on_control, low),
        needed=_known(table["undone_low"] >= part, low),
        within_whole=_known(table["excess_low"] <= EXCESS, low),
        beats_nothing=_known(on_nothing <= part, on_nothing),
        stable=_known(agreement >= AGREEING, agreement),
    )
    passes_all = table[list(TESTS)].fillna(False).all(axis=1)
    return table.assign(named=passes_all).reset_index()
