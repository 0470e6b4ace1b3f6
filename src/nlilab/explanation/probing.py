"""All the probes of one model: by site, block, kind of token and size, with their controls."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from nlilab.explanation.mediation.aligned_set import AlignedSet
from nlilab.explanation.mediation.passes import measure_pairs
from nlilab.explanation.mediation.probe_features import feature_shapes, features
from nlilab.explanation.mediation.sites import INDIRECT, sites_under
from nlilab.explanation.probes import Scored, problems, sparse_probes, threshold_probes
from nlilab.explanation.ranking import ranking, to_verify
from nlilab.measurements import Measurements
from nlilab.runtime.resume import Resume


def _probes(
    read: Mapping[str, np.ndarray], held_out: np.ndarray, neurons: pd.DataFrame, largest: int
) -> Iterator[Scored]:
    def inputs(name: str) -> np.ndarray:
        return np.array(read[name]).reshape(2 * len(held_out), -1)

    logits = inputs("logits")
    real, shuffled = problems(logits, held_out.repeat(2))
    for _, right, weights in sparse_probes(logits, real, [logits.shape[1]]):
        yield {"probe": "logits"}, right, weights
    for tokens in ("summary", "shared"):
        for site in sites_under(tokens, list(read)):
            values, place = inputs(site.key(tokens)), {"site": site.kind, "block": site.block, "tokens": tokens}
            sizes = [2**power for power in range(min(largest, values.shape[1]).bit_length())]
            for name, problem in {"sparse": real, "shuffled": shuffled}.items():
                for about, right, weights in sparse_probes(values, problem, sizes):
                    yield {"probe": name, **place, **about}, right, weights
            own = (neurons["effect"] == INDIRECT) & (neurons["site"] == site.kind) & (neurons["block"] == site.block)
            units = neurons.loc[own, "unit"].to_numpy()
            right, weights = threshold_probes(values[:, units], real)
            for unit, answers in zip(units, right.T, strict=True):
                yield {"probe": "neuron", **place, "unit": unit}, answers, weights


def read_features(aligned: AlignedSet, resume: Resume | None = None) -> dict[str, np.ndarray]:
    """Each [pairs, 2, width]. Only this part needs the model's device."""
    hooked = aligned.hooked
    return measure_pairs(aligned.pairs, partial(features, hooked), feature_shapes(hooked), "reading neurons", resume)


def probe_neurons(
    aligned: AlignedSet,
    read: Mapping[str, np.ndarray],
    screened: Mapping[str, np.ndarray],
    verified: int,
    summed: int,
    largest_probe: int,
) -> Measurements:
    """A row for each probe, and arrays [pairs, rows]: the `weight` of each pair's inputs, and of those it got `right`.

    `right_unweighted` counts those inputs. Each neuron that is patched exactly also gets a probe of its own.
    """
    rows, sums, neurons = [], [], to_verify(ranking(screened), verified, summed)
    # Each fit is so small that more threads only slow it.
    with threadpool_limits(1):
        for row, answers, weights in _probes(read, aligned.about["held_out"], neurons, largest_probe):
            rows.append(row)
            sums.append(np.array([weights, answers * weights, answers], np.float32).reshape(3, -1, 2).sum(axis=2))
    arrays = dict(zip(("weight", "right", "right_unweighted"), np.stack(sums, axis=2), strict=True))
    return Measurements(pd.DataFrame(rows), {**aligned.about, **arrays}, aligned.record)
