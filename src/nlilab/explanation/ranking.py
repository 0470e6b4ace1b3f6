"""Which neurons to patch exactly, by the screen's first half of the premises, and whether the second half agrees."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from nlilab.explanation.mediation.sites import ABLATION, FEED_FORWARD, HEADS, INDIRECT, RESIDUAL, Site, sites_under

NEURON = ["site", "block", "unit"]


def carried(effect: str) -> int:
    """An effect times this has the sign of the total effect that it carries: an ablation carries what it undoes."""
    return -1 if effect == ABLATION else 1


def scores(screen: Mapping[str, np.ndarray], site: Site, effect: str) -> np.ndarray:
    """[2, units]: on each half, the estimated effects in the direction of the total effect. Higher is better."""
    return screen[site.key(effect)] * carried(effect) * (-1 if screen["total"][0] < 0 else 1)


def ranking(screen: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Every neuron and effect, best first, with its `score` and its score on the half that is `held_out`."""
    parts = [
        pd.DataFrame({"effect": effect, "site": site.kind, "block": site.block, "score": own, "held_out": other})
        for effect in (INDIRECT, ABLATION)
        for site in sites_under(effect, list(screen))
        if site.kind not in HEADS
        for own, other in [scores(screen, site, effect)]
    ]
    table = pd.concat(parts).reset_index(names="unit")
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def group_pools(ranked: pd.DataFrame) -> pd.DataFrame:
    """What groups are drawn from: the feed-forward neurons of all blocks, and the residual stream at one.

    That is the block of the best residual neuron. Later blocks carry the same signal on, and would count it again.
    """
    indirect = ranked[ranked["effect"] == INDIRECT]
    residual = indirect[indirect["site"] == RESIDUAL]
    return pd.concat(
        [residual[residual["block"] == residual["block"].iloc[0]], indirect[indirect["site"] == FEED_FORWARD]]
    )


def to_verify(ranked: pd.DataFrame, verified: int, summed: int) -> pd.DataFrame:
    """The best `verified` of each effect, site and block, and the first `summed` members of each group."""
    chosen = [
        ranked.groupby(["effect", "site", "block"]).head(verified),
        group_pools(ranked).groupby("site").head(summed),
    ]
    return pd.concat(chosen).drop_duplicates(["effect", *NEURON]).sort_index()[["effect", *NEURON]]


STABLE = 0.5
"""The least rank correlation of a ranking that is shown as stable."""
TOP = 20


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's. NaN where either is constant."""
    return float(spearmanr(first, second).statistic) if np.ptp(first) > 0 and np.ptp(second) > 0 else math.nan


def split_half(first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    """From each half's scores [units], where higher is better."""
    correlation, top = rank_correlation(first, second), max(1, min(TOP, len(first) // 4))
    best = [set(np.argsort(-scores, kind="stable")[:top]) for scores in (first, second)]
    overlap = math.nan if math.isnan(correlation) else len(best[0] & best[1]) / top
    return {"stability": correlation, "top_overlap": overlap, "stable": correlation >= STABLE}
