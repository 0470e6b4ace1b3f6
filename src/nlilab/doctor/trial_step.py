"""Take training steps with a model of the real size and random weights. Its task comes as JSON on standard input."""

import json
import sys
import time
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModel

from nlilab.errors import InputError
from nlilab.models.encoding import Encoded, Input
from nlilab.models.family import family_of
from nlilab.models.heads import TaskModel
from nlilab.models.loading import Pretrained
from nlilab.runtime.devices import claim_device, describe, uses_bf16
from nlilab.training.optimizer_steps import Stepper
from nlilab.training.settings import Settings


def longest_input(settings: Settings) -> int:
    return settings.max_length * (2 if settings.length_rule == "segment" else 1)


def try_steps(name: str, config: Mapping[str, Any], settings: Settings, wanted_device: str) -> str:
    built = AutoConfig.for_model(**config)
    with claim_device(wanted_device) as device:
        with device:
            encoder = AutoModel.from_config(built, dtype=torch.float32)
            family = family_of(encoder)
            pretrained = Pretrained(encoder, SimpleNamespace(pad_token_id=built.pad_token_id or 0), family)
            model = TaskModel(pretrained, "summary", ("yes", "no")).train()
        model.to(device)  # XLNet makes some of its weights on the CPU regardless

        longest = int(min(longest_input(settings), family.longest_input(built)))
        ids = np.full(longest, built.vocab_size - 1, np.int32)
        item = Encoded((Input(ids, np.zeros(longest, np.int8), (), False),), "yes")
        batch = [item for _ in range(settings.batch_size)]
        bf16 = uses_bf16(settings.precision, device)
        stepper = Stepper(model, pretrained, settings, bf16)
        for _ in range(2):  # the first also sets things up
            start = time.perf_counter()
            stepper.take(batch, settings.learning_rate * 1e-3)
            stepper.losses()
        seconds = time.perf_counter() - start

        found = f"a step of {name} on {len(batch)} inputs of {longest} pieces took {seconds:.2g} s"
        found += f" on {describe(device)}, in {'bf16' if bf16 else 'fp32'}"
        if stepper.items_at_once < len(batch):
            found += f", and {stepper.items_at_once} at a time to fit in memory"
        return found


if __name__ == "__main__":
    task = json.load(sys.stdin)
    try:
        print(try_steps(task["name"], task["config"], Settings(**task["settings"]), task["device"]))
    except InputError as error:
        sys.exit(f"Error: {' '.join(str(error).split())}")
