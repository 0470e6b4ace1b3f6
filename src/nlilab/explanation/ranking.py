"""Which neurons to patch exactly, by the screen's first half of the premises, and whether the second half agrees."""

import math
from collections.abc import Mapping
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from nlilab.explanation.mediation.sites import ABLATION, FEED_FORWARD, HEADS, INDIRECT, RESIDUAL, Site, sites_under

NEURON = ["site", "block", "unit"]
"""The columns that name one."""
_STABLE = 0.5
"""The least rank correlation of a ranking that is shown as stable."""
_TOP = 20


class Stability(TypedDict):
    """How well the two halves of the premises agree on a ranking."""

    stability: float
    """The rank correlation of their scores."""
    top_overlap: float
    """The share of the best units that both have."""
    stable: bool


def carried(effect: str) -> int:
    """An effect times this has the sign of the total effect that it carries: an ablation carries what it undoes."""
    return -1 if effect == ABLATION else 1


def scores(screen: Mapping[str, np.ndarray], site: Site, effect: str) -> np.ndarray:
    """[2, units]: on each half, the estimated effects in the direction of the total effect. Higher is better."""
    sign_of_total = -1 if screen["total"][0] < 0 else 1
    return screen[site.key(effect)] * carried(effect) * sign_of_total


def ranking(screen: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Every neuron and effect, best first, with its `score` and its score on the half that is `held_out`."""
    parts = []
    for effect in (INDIRECT, ABLATION):
        for site in sites_under(effect, screen):
            if site.kind in HEADS:
                continue
            on_first_half, on_held_out = scores(screen, site, effect)
            place = {"effect": effect, "site": site.kind, "block": site.block}
            parts.append(pd.DataFrame({**place, "score": on_first_half, "held_out": on_held_out}))
    table = pd.concat(parts).reset_index(names="unit")
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def group_pools(ranked: pd.DataFrame) -> pd.DataFrame:
    """What groups are drawn from: the feed-forward neurons of all blocks, and the residual stream at one.

    That is the block of the best residual neuron. Later blocks carry the same signal on, and would count it again.
    """
    indirect = ranked[ranked["effect"] == INDIRECT]
    residual = indirect[indirect["site"] == RESIDUAL]
    best_block = residual["block"].iloc[0]
    return pd.concat([residual[residual["block"] == best_block], indirect[indirect["site"] == FEED_FORWARD]])


def to_verify(ranked: pd.DataFrame, verified: int, summed: int) -> pd.DataFrame:
    """The best `verified` of each effect, site and block, and the first `summed` members of each group."""
    best_of_each_site = ranked.groupby(["effect", "site", "block"]).head(verified)
    first_of_each_group = group_pools(ranked).groupby("site").head(summed)
    columns = ["effect", *NEURON]
    return pd.concat([best_of_each_site, first_of_each_group]).drop_duplicates(columns).sort_index()[columns]


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation, which is NaN where either is constant."""
    if np.ptp(first) > 0 and np.ptp(second) > 0:
        return float(spearmanr(first, second).statistic)
    return math.nan


def _best(unit_scores: np.ndarray, count: int) -> set[int]:
    return set(np.argsort(-unit_scores, kind="stable")[:count])


def split_half(first: np.ndarray, second: np.ndarray) -> Stability:
    """From each half's scores [units], where higher is better."""
    correlation = rank_correlation(first, second)
    top = max(1, min(_TOP, len(first) // 4))
    overlap = math.nan if math.isnan(correlation) else len(_best(first, top) & _best(second, top)) / top
    return Stability(stability=correlation, top_overlap=overlap, stable=correlation >= _STABLE)
