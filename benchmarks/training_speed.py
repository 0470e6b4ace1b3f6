"""The training loop against transformers' Trainer, from text to trained weights."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch
from transformers import DataCollatorWithPadding, Trainer, TrainingArguments

from measures import Line, seconds_of
from nlilab.examples import Example
from nlilab.models.encoding import encode_examples
from nlilab.models.heads import StockModel
from nlilab.models.loading import Pretrained, new_classifier
from nlilab.runtime.devices import uses_bf16
from nlilab.tasks.nli import TASK
from nlilab.training.loop import train
from nlilab.training.settings import Settings

Examples = Sequence[Example]
SETTINGS = Settings(learning_rate=5e-5, batch_size=32, epochs=1, max_length=128, precision="fp32")


def ours(settings: Settings, pretrained: Pretrained, examples: Examples) -> None:
    items = encode_examples(examples, TASK, pretrained, settings.max_length)
    train(StockModel(pretrained), pretrained, items, settings, seed=1)


def trainer(pretrained: Pretrained, examples: Examples) -> None:
    """With Trainer's defaults, but for the batch size, one epoch, and no checkpoint at the end."""
    tokenize = partial(pretrained.tokenizer, truncation=True, max_length=SETTINGS.max_length)
    rows = [
        {**tokenize(example["premise"], example["hypothesis"]), "label": TASK.labels.index(example["label"])}
        for example in examples
    ]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=SETTINGS.batch_size,
            num_train_epochs=1,
            save_strategy="no",
            use_cpu=pretrained.model.device.type == "cpu",
        )
        Trainer(pretrained.model, arguments, DataCollatorWithPadding(pretrained.tokenizer), rows).train()


def compare(folder: Path, examples: Examples, device: torch.device) -> Iterator[Line]:
    loops: dict[str, Callable[[Pretrained, Examples], None]] = {"nlilab, fp32": partial(ours, SETTINGS)}
    if uses_bf16("auto", device):
        loops["nlilab, bf16"] = partial(ours, replace(SETTINGS, precision="bf16"))
    if find_spec("accelerate"):
        loops["Trainer"] = trainer
    rates = {}
    for name, loop in loops.items():
        torch.manual_seed(0)
        pretrained = new_classifier(folder, TASK.labels)
        pretrained.model.to(device)
        loop(pretrained, examples[: SETTINGS.batch_size])  # to warm up
        rates[name] = len(examples) / seconds_of(partial(loop, pretrained, examples))
        yield Line(f"Training: {name}", rates[name], "examples a second")
    for name, target in {"nlilab, fp32": 1.4, "nlilab, bf16": 2.5}.items():
        if name in rates and "Trainer" in rates:
            yield Line(f"{name}, against Trainer", rates[name] / rates["Trainer"], "times", at_least=target)
