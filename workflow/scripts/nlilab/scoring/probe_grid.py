"""All the probes of one model: by site, block, kind of token and size, with their controls."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlilab.mediation.sites import INDIRECT, sites_under
from nlilab.scoring.probes import Scored, problems, sparse_probes, threshold_probes


def _probes(files: Mapping[str, Path], held_out: np.ndarray, neurons: pd.DataFrame, largest: int) -> Iterator[Scored]:
    def inputs(name: str) -> np.ndarray:
        return np.load(files[name]).reshape(2 * len(held_out), -1)

    logits = inputs("logits")
    real, shuffled = problems(logits, held_out.repeat(2))
    for _, right, weights in sparse_probes(logits, real, [logits.shape[1]]):
        yield {"probe": "logits"}, right, weights
    for tokens in ("summary", "shared"):
        for site in sites_under(tokens, list(files)):
            features, place = inputs(site.key(tokens)), {"site": site.kind, "block": site.block, "tokens": tokens}
            sizes = [2**power for power in range(min(largest, features.shape[1]).bit_length())]
            for name, problem in {"sparse": real, "shuffled": shuffled}.items():
                for about, right, weights in sparse_probes(features, problem, sizes):
                    yield {"probe": name, **place, **about}, right, weights
            own = (neurons["effect"] == INDIRECT) & (neurons["site"] == site.kind) & (neurons["block"] == site.block)
            units = neurons.loc[own, "unit"].to_numpy()
            right, weights = threshold_probes(features[:, units], real)
            for unit, answers in zip(units, right.T, strict=True):
                yield {"probe": "neuron", **place, "unit": unit}, answers, weights


def probe_all(
    files: Mapping[str, Path], held_out: np.ndarray, neurons: pd.DataFrame, largest: int
) -> tuple[list[dict[str, Any]], dict[str, np.ndarray]]:
    """A row for each probe, and arrays [pairs, rows]: the `weight` of each pair's inputs, and of those it got `right`.

    `right_unweighted` counts those inputs. `files` hold the features [pairs, 2, width]. Each of the verified
    `neurons` also gets a probe of its own.
    """
    rows, sums = [], []
    for row, answers, weights in _probes(files, held_out, neurons, largest):
        rows.append(row)
        sums.append(np.array([weights, answers * weights, answers], np.float32).reshape(3, -1, 2).sum(axis=2))
    return rows, dict(zip(("weight", "right", "right_unweighted"), np.stack(sums, axis=2), strict=True))
