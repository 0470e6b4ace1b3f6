"""The time and disk space of the jobs that run a model on minimal pairs, from one batch of typical length."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nlilab.data.samples import sample
from nlilab.estimating.costs import Cost, seconds
from nlilab.examples import both_inputs
from nlilab.explanation.mediation.alignment import align
from nlilab.explanation.mediation.checks import checked
from nlilab.explanation.mediation.directions import search, training_batches
from nlilab.explanation.mediation.passes import PAIRS_A_BATCH, Measure, SizedPair, measured
from nlilab.explanation.mediation.patching import Groups, Singles, TokensAndHeads
from nlilab.explanation.mediation.probe_features import feature_shapes, features
from nlilab.explanation.mediation.screening import estimate, mean_activations, screen
from nlilab.explanation.mediation.sites import RESIDUAL
from nlilab.explanation.mediation.sweep import effects
from nlilab.explanation.mediation.traces import encode_pairs, has_top_layers
from nlilab.explanation.ranking import group_pools, ranking, to_verify
from nlilab.models.predicting import score
from nlilab.models.subjects import Subject
from nlilab.pairs.files import read_pairs

_SAMPLE = 400
_BYTES = np.float32().nbytes


def _typical(pairs: Sequence[SizedPair], count: int = PAIRS_A_BATCH) -> list[SizedPair]:
    ordered = sorted(pairs, key=len)
    lengths = np.array([len(pair) for pair in ordered])
    start = max(0, int(np.searchsorted(lengths, lengths.mean())) - count // 2)
    return ordered[start : start + count]


def _a_pair(measure: Measure[SizedPair], pairs: Sequence[SizedPair]) -> float:
    return seconds(lambda: list(measured(measure, pairs))) / len(pairs)


def sweep_costs(pairs: Path, subject: Subject, layers: Sequence[int]) -> list[Cost]:
    """The sweep of one model on one pair set, and the trace, to which the sweep hands its plain runs."""
    rows = read_pairs(pairs)
    pretrained = subject.pretrained
    if not has_top_layers(subject):
        timed = sample(rows, PAIRS_A_BATCH)
        inputs = [texts for row in timed for texts in both_inputs(row)]
        return [Cost("sweeps", 2, len(rows) * seconds(lambda: score(subject.scorer, inputs)) / len(timed), 0, 0)]
    typical = _typical(encode_pairs(sample(rows, _SAMPLE), pretrained))
    size = len(rows) * 2 * pretrained.model.config.hidden_size * _BYTES
    sweep = len(rows) * _a_pair(partial(effects, pretrained, layers), typical)
    return [
        Cost("sweeps", 1, sweep, kept_bytes=len(layers) * size, resume_bytes=(len(layers) + 2) * size),
        Cost("sweeps", 1, 0, kept_bytes=2 * size, resume_bytes=2 * size),
    ]


def whole_model_costs(pairs: Path, subject: Subject, settings: Mapping[str, Any]) -> list[Cost]:
    """Its five jobs. It leaves out the fitting of the probes, and it leaves the model unfit to train."""
    rows = sample(read_pairs(pairs), settings["max_pairs"])
    aligned = [pair for row in sample(rows, _SAMPLE) if (pair := align(row, subject))]
    if len(aligned) < 2:
        return []
    hooked = checked(subject, aligned)
    batch = _typical(aligned)
    one_pair = _typical(aligned, 1)
    count = len(rows) * len(aligned) / min(len(rows), _SAMPLE)
    ranked = ranking(screen(hooked, batch, np.arange(len(batch)) % 2 == 1))
    means = mean_activations(hooked, batch)
    tokens = TokensAndHeads(hooked)
    singles = Singles(hooked, to_verify(ranked, settings["verified"], settings["summed"]).to_dict("records"), means)
    groups = Groups(hooked, group_pools(ranked).to_dict("records"), settings["random_groups"])

    def cost(a_pair: float, kept: float, scratch: float) -> Cost:
        """`kept` and `scratch` are numbers for each pair."""
        return Cost("whole_model", 1, count * a_pair, count * kept * _BYTES, count * scratch * _BYTES)

    def screened(pairs: Any) -> list[dict[str, torch.Tensor]]:
        return [estimate(hooked, pairs, means)]

    # A search costs two patches of a block a step, and each block has 23 patches on half of the pairs.
    inputs = [site for site in hooked.sites if site.kind == RESIDUAL]
    taught = training_batches(hooked, batch, [np.arange(len(batch))])
    steps = seconds(lambda: [search(hooked, taught, site, 1, 1).cpu() for site in inputs])
    further = (settings["seeds"] + 2) * min(1, (settings["checked"] or len(inputs)) / len(inputs))
    searches = steps * (settings["steps"] * (1 + further) + count / len(batch) * (23 + 3 * further) / 4)
    patched = len(singles.rows) + len(groups.rows)
    probes = 2 * (2 * len(feature_shapes(hooked)) * settings["largest_probe"].bit_length() + len(singles.rows))
    return [
        cost(_a_pair(screened, batch), 0, 0),
        cost(_a_pair(tokens, one_pair), len(tokens.rows), len(tokens.rows)),
        cost(_a_pair(singles, one_pair) + _a_pair(groups, one_pair) / 2, patched, patched),
        cost(_a_pair(partial(features, hooked), batch), probes, sum(map(math.prod, feature_shapes(hooked).values()))),
        cost(searches / count, 12 * len(inputs), 12 * len(inputs)),
    ]
