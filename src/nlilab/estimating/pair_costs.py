"""The time and disk space of the jobs that run a model on minimal pairs, from one batch of typical length."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nlilab.corpora.samples import sample
from nlilab.estimating.costs import Cost, seconds
from nlilab.mediation.alignment import align
from nlilab.mediation.features import feature_shapes, features
from nlilab.mediation.passes import PAIRS_A_BATCH, Measure, Pair, measured
from nlilab.mediation.patching import Groups, Singles, TokensAndHeads
from nlilab.mediation.screening import estimate, mean_activations, screen
from nlilab.mediation.stack import Stack
from nlilab.mediation.sweep import effects
from nlilab.mediation.traces import encode_pairs
from nlilab.models.loading import Pretrained
from nlilab.pairs.files import read_pairs
from nlilab.scoring.ranking import group_pools, ranking, to_verify

_SAMPLE = 400
_BYTES = np.float32().nbytes


def _typical(pairs: Sequence[Pair], count: int = PAIRS_A_BATCH) -> list[Pair]:
    ordered = sorted(pairs, key=len)
    lengths = np.array([len(pair) for pair in ordered])
    start = max(0, int(np.searchsorted(lengths, lengths.mean())) - count // 2)
    return ordered[start : start + count]


def _a_pair(measure: Measure[Pair], pairs: Sequence[Pair]) -> float:
    return seconds(lambda: list(measured(measure, pairs))) / len(pairs)


def sweep_costs(pairs: Path, pretrained: Pretrained, layers: Sequence[int]) -> list[Cost]:
    """The sweep of one model on one pair set, and the trace, to which the sweep hands its plain runs."""
    rows = read_pairs(pairs)
    typical = _typical(encode_pairs(sample(rows, _SAMPLE), pretrained))
    size = len(rows) * 2 * pretrained.model.config.hidden_size * _BYTES
    sweep, arrays = len(rows) * _a_pair(partial(effects, pretrained, layers), typical), len(layers) + 2
    return [Cost("sweeps", 1, sweep, len(layers) * size, arrays * size), Cost("sweeps", 1, 0, 2 * size, 2 * size)]


def whole_model_costs(pairs: Path, pretrained: Pretrained, settings: Mapping[str, Any]) -> list[Cost]:
    """Its four jobs. It leaves out the fitting of the probes, and it leaves the model unfit to train."""
    rows, stack = sample(read_pairs(pairs), settings["max_pairs"]), Stack(pretrained)
    aligned = [pair for row in sample(rows, _SAMPLE) if (pair := align(row, pretrained))]
    if len(aligned) < 2:
        return []
    batch, one, count = _typical(aligned), _typical(aligned, 1), len(rows) * len(aligned) / min(len(rows), _SAMPLE)
    ranked = ranking(screen(stack, batch, np.arange(len(batch)) % 2 == 1))
    means, tokens = mean_activations(stack, batch), TokensAndHeads(stack)
    singles = Singles(stack, to_verify(ranked, settings["verified"], settings["summed"]).to_dict("records"), means)
    groups = Groups(stack, group_pools(ranked).to_dict("records"), settings["random_groups"])

    def cost(a_pair: float, kept: float, scratch: float) -> Cost:
        """`kept` and `scratch` are numbers for each pair."""
        return Cost("whole_model", 1, count * a_pair, count * kept * _BYTES, count * scratch * _BYTES)

    def screened(pairs: Any) -> list[dict[str, torch.Tensor]]:
        return [estimate(stack, pairs, means)[1]]

    patched = len(singles.rows) + len(groups.rows)
    probes = 2 * (2 * len(feature_shapes(stack)) * settings["largest_probe"].bit_length() + len(singles.rows))
    return [
        cost(_a_pair(screened, batch), 0, 0),
        cost(_a_pair(tokens, one), len(tokens.rows), len(tokens.rows)),
        cost(_a_pair(singles, one) + _a_pair(groups, one) / 2, patched, patched),
        cost(_a_pair(partial(features, stack), batch), probes, sum(map(math.prod, feature_shapes(stack).values()))),
    ]
