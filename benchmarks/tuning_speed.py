"""`train` against transformers' Trainer, from text to saved weights, on the same rows."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

import nlilab
from measures import Line, seconds_of
from nlilab.examples import Example
from nlilab.runtime.devices import uses_bf16
from nlilab.tuning.recipe import Recipe

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
SIZES = (320, 3200)
"""In rows."""


def ours(table: pd.DataFrame) -> None:
    """The whole function, with its checks, its report and its model card. Trainer has no rehearsal, so that is off."""
    with tempfile.TemporaryDirectory() as folder:
        nlilab.train(MODEL, table, keep="none", test_on="none", seeds=1, epochs=1, out=folder)


def trainer(table: pd.DataFrame, *, is_tuned: bool) -> None:
    """With its defaults, or `is_tuned` for speed: bf16, batches of like length, and frozen embeddings."""
    model = AutoModelForSequenceClassification.from_pretrained(MODEL)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    rows = [
        {**tokenizer(row.premise, row.hypothesis, truncation=True), "label": model.config.label2id[row.label]}
        for row in table.itertuples()
    ]
    options = {}
    if is_tuned:
        model.get_input_embeddings().requires_grad_(False)
        options = {"bf16": uses_bf16("auto", torch.device("cpu")), "train_sampling_strategy": "group_by_length"}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=Recipe.batch_size,
            num_train_epochs=1,
            save_strategy="no",
            use_cpu=True,
            disable_tqdm=True,
            **options,
        )
        training = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
        training.train()
        training.save_model()


def compare(examples: Sequence[Example]) -> Iterator[Line]:
    ways: dict[str, Callable[[pd.DataFrame], None]] = {
        "nlilab.train": ours,
        "Trainer": partial(trainer, is_tuned=False),
        "Trainer, tuned": partial(trainer, is_tuned=True),
    }
    table = pd.DataFrame(examples, columns=["premise", "hypothesis", "label"])
    for way in ways.values():
        way(table.head(8))  # to import and warm up
    for size in SIZES:
        seconds = {name: seconds_of(partial(way, table.head(size))) for name, way in ways.items()}
        for name in ways:
            yield Line(f"{size:,} rows: {name}", seconds[name], "s")
        for name in list(ways)[1:]:
            yield Line(f"{size:,} rows: against {name}", seconds[name] / seconds["nlilab.train"], "times", at_least=2)
