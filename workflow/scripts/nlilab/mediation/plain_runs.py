"""What a model predicts for the two inputs of each pair, and its activations on them."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import torch

from nlilab.encoders.loading import Pretrained
from nlilab.mediation.passes import measure_pairs
from nlilab.mediation.traces import trace
from nlilab.training.encoding import Encoded
from nlilab.training.resume import Resume


def observe(pretrained: Pretrained, pairs: Sequence[Encoded]) -> Iterator[dict[str, torch.Tensor]]:
    for runs in trace(pairs, pretrained):
        yield {
            "entailment": torch.stack([run.entailment for run in runs]),
            "entailed": torch.stack([run.entailed for run in runs]),
            **{f"layer{layer}": torch.stack([run.states[layer] for run in runs]) for layer in (1, 2)},
        }


def plain_runs(pairs: Sequence[Encoded], pretrained: Pretrained, resume: Resume) -> dict[str, Path]:
    """The files of `entailment` and `entailed` [pairs, 2], and of `layer1` and `layer2` [pairs, 2, neurons]."""
    layer = (2, pretrained.model.config.hidden_size)
    shapes = {"entailment": (2,), "entailed": (2,), "layer1": layer, "layer2": layer}
    return measure_pairs(pairs, partial(observe, pretrained), shapes, pretrained.model.device, resume)
