"""Run the steps for one model and one pair set, in this process."""

import torch

from nlilab.explanation.options import ExplainSpec
from nlilab.explanation.steps import STEPS
from nlilab.pipeline.runner import Runner

WILDCARDS = {"model": "model", "pairs": "pairs"}
"""A command's folder keeps the outputs of one model on one pair set. Those of another take their place."""


def runner_for(spec: ExplainSpec, device: torch.device) -> Runner:
    return Runner(STEPS, spec.whole_model, out=spec.folder, device=str(device))
