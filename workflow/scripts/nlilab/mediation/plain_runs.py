"""What a model predicts for the two inputs of each pair, and its activations on them."""

from collections.abc import Sequence
from pathlib import Path

import torch

from nlilab.encoders.loading import Pretrained
from nlilab.mediation.passes import measure_pairs
from nlilab.mediation.traces import Trace
from nlilab.training.encoding import Encoded
from nlilab.training.resume import Resume


def observe(*runs: Trace) -> dict[str, torch.Tensor]:
    layers = {f"layer{layer}": torch.stack([run.states[layer] for run in runs]) for layer in (1, 2)}
    return {"entailment": torch.stack([run.entailment for run in runs]), **layers}


def plain_runs(pairs: Sequence[Encoded], pretrained: Pretrained, resume: Resume) -> dict[str, Path]:
    """The files of `entailment`, its probability [pairs, 2], and of `layer1` and `layer2` [pairs, 2, neurons]."""
    layer = (2, pretrained.model.config.hidden_size)
    return measure_pairs(pairs, pretrained, observe, {"entailment": (2,), "layer1": layer, "layer2": layer}, resume)
