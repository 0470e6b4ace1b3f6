"""Held-out accuracy of the probes and of their controls."""

from pathlib import Path

import numpy as np
import pandas as pd

from nlilab.measurements import Measurements, read_measurements
from nlilab.scoring.intervals import ratio_with_interval
from nlilab.scoring.whole_model.shares import described

_FEW = 100


def accuracies(probes: Measurements) -> pd.DataFrame:
    """`accuracy` and each end of its interval are the lower of those under the two weightings.

    `balanced_inputs` is the sum of the weights: how many inputs are left once the classes are evened out.
    """
    weight, premises = probes.arrays["weight"], probes.arrays["premise"]
    balanced = ratio_with_interval(probes.arrays["right"], weight, premises)
    unweighted = ratio_with_interval(probes.arrays["right_unweighted"], np.full(len(weight), 2), premises)
    found = balanced.clip(upper=unweighted).rename(columns={"value": "accuracy"})
    return pd.concat([probes.rows, found], axis=1).assign(
        balanced_accuracy=balanced["value"],
        unweighted_accuracy=unweighted["value"].where(balanced["value"].notna()),
        balanced_inputs=weight.sum(axis=0, dtype=float).round(),
        method="exact",
    )


def balance_caveats(probes: Measurements) -> list[str]:
    count, model = round(float(probes.arrays["weight"][:, 0].sum())), probes.record["model"]["model"]
    if count >= _FEW:
        return []
    return [f"few inputs: balancing on the {model} model's predictions leaves {count} inputs for the probes."]


def tidy(folder: Path) -> pd.DataFrame:
    probes = read_measurements(folder / "probes")
    table = accuracies(probes.where(probes.rows["probe"] != "neuron")).drop(columns="unit")
    return described(table, probes, *balance_caveats(probes))
