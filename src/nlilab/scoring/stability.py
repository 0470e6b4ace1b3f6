"""Whether a ranking of neurons or heads is the same on two halves of the premises."""

import math
from typing import Any

import numpy as np
from scipy.stats import spearmanr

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
