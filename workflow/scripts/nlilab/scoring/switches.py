"""How often negation changes a model's prediction (Ross et al., Table 1)."""

import math

import numpy as np


def switch_rates(original: np.ndarray, edited: np.ndarray) -> dict[str, float]:
    """From whether each pair's two inputs are predicted entailed. A rate over no pairs is NaN."""
    switched = original != edited

    def rate(group: np.ndarray) -> float:
        return float(switched[group].mean()) if group.any() else math.nan

    return {
        "predicted_entailed": float(original.mean()),
        "switch_from_entailed": rate(original),
        "switch_from_not_entailed": rate(~original),
        "edited_predicted_entailed": float(edited.mean()),
    }
