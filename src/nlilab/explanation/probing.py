"""All the probes of one model: by site, block, kind of token and size, with their controls."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from nlilab.explanation.mediation.aligned_set import AlignedSet
from nlilab.explanation.mediation.passes import measure_pairs
from nlilab.explanation.mediation.probe_features import ON_OTHERS, ON_SUMMARY, feature_shapes, features
from nlilab.explanation.mediation.sites import INDIRECT, Site, sites_under
from nlilab.explanation.probes import ScoredProbe, problems, sparse_probes, threshold_probes
from nlilab.explanation.ranking import ranking, to_verify
from nlilab.measurements import Measurements
from nlilab.runtime.resume import Resume


def read_features(aligned: AlignedSet, resume: Resume | None = None) -> dict[str, np.ndarray]:
    """By name, arrays [pairs, 2, width]. Only this part needs the model's device."""
    hooked = aligned.hooked
    return measure_pairs(aligned.pairs, partial(features, hooked), feature_shapes(hooked), "reading neurons", resume)


def _by_input(values: np.ndarray) -> np.ndarray:
    """From [pairs, 2, width], which may be mapped from a file, to [inputs, width] in memory."""
    return np.array(values).reshape(2 * len(values), -1)


def _units_at(site: Site, neurons: pd.DataFrame) -> np.ndarray:
    is_there = (neurons["effect"] == INDIRECT) & (neurons["site"] == site.kind) & (neurons["block"] == site.block)
    return neurons.loc[is_there, "unit"].to_numpy()


def _probes(
    all_features: Mapping[str, np.ndarray], held_out: np.ndarray, neurons: pd.DataFrame, largest: int
) -> Iterator[ScoredProbe]:
    logits = _by_input(all_features["logits"])
    real, shuffled = problems(logits, held_out.repeat(2))
    (on_logits,) = sparse_probes(logits, real, [logits.shape[1]])
    yield on_logits._replace(about={"probe": "logits"})

    for tokens in (ON_SUMMARY, ON_OTHERS):
        for site in sites_under(tokens, all_features):
            values = _by_input(all_features[site.key(tokens)])
            place = {"site": site.kind, "block": site.block, "tokens": tokens}
            most_neurons = min(largest, values.shape[1])
            sizes = [2**power for power in range(most_neurons.bit_length())]
            for name, problem in {"sparse": real, "shuffled": shuffled}.items():
                for probe in sparse_probes(values, problem, sizes):
                    yield probe._replace(about={"probe": name, **place, **probe.about})

            units = _units_at(site, neurons)
            right, weights = threshold_probes(values[:, units], real)
            for unit, is_right in zip(units, right.T, strict=True):
                yield ScoredProbe({"probe": "neuron", **place, "unit": unit}, is_right, weights)


def _sum_by_pair(values: np.ndarray) -> np.ndarray:
    """From [inputs] to [pairs]."""
    return values.astype(np.float32).reshape(-1, 2).sum(axis=1)


def probe_neurons(
    aligned: AlignedSet,
    all_features: Mapping[str, np.ndarray],
    screened: Mapping[str, np.ndarray],
    verified: int,
    summed: int,
    largest_probe: int,
) -> Measurements:
    """A row for each probe, and arrays [pairs, rows]: the `weight` of each pair's inputs, and of those it got `right`.

    `right_unweighted` counts those inputs. Each neuron that is patched exactly also gets a probe of its own.
    """
    neurons = to_verify(ranking(screened), verified, summed)
    rows = []
    columns = defaultdict(list)
    # Each fit is so small that more threads only slow it.
    with threadpool_limits(1):
        for probe in _probes(all_features, aligned.about["held_out"], neurons, largest_probe):
            rows.append(probe.about)
            columns["weight"].append(_sum_by_pair(probe.weights))
            columns["right"].append(_sum_by_pair(probe.right * probe.weights))
            columns["right_unweighted"].append(_sum_by_pair(probe.right))
    arrays = {name: np.stack(by_probe, axis=1) for name, by_probe in columns.items()}
    return Measurements(pd.DataFrame(rows), {**aligned.about, **arrays}, aligned.record)
