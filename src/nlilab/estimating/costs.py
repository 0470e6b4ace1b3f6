"""The time and disk space of trainings, from a few timed steps on real batches, and the table of all the costs."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from nlilab.data.samples import sample
from nlilab.models.encoding import Encoded, encode, epoch_batches, in_length_order
from nlilab.models.fast_paths import checked_inputs
from nlilab.models.loading import Pretrained
from nlilab.models.predicting import batches, scoring
from nlilab.models.scorer import Scorer, text_pairs
from nlilab.records import Example
from nlilab.runtime.devices import uses_bf16
from nlilab.storage import read_examples, record_beside
from nlilab.tasks.task import Task
from nlilab.training.loop import PREDICTION_BATCH, predict
from nlilab.training.optimizer_steps import Stepper
from nlilab.training.settings import Settings
from nlilab.wiring.inputs import Scorings, Trainings
from nlilab.wiring.requests import capped, workload

_WARM_UP, _TIMED = 1, 3


def seconds(work: Callable[[], object]) -> float:
    """The median of a few calls. The work must end by reading a result, so that a GPU has finished it."""
    times = []
    for _ in range(_WARM_UP + _TIMED):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[_WARM_UP:]))


def _pieces(batch: Sequence[Encoded]) -> int:
    """With padding."""
    return sum(len(item.inputs) for item in batch) * max(map(len, batch))


class Stopwatch:
    """For one encoder. It times the batch of typical size, unless it has timed one much like it."""

    def __init__(self) -> None:
        self._seconds_a_piece: dict[tuple[Any, ...], float] = {}

    def _an_item(self, kind: str, batches: list[list[Encoded]], work: Callable[[list[Encoded]], object]) -> float:
        pieces = np.array([_pieces(batch) for batch in batches])
        typical = batches[np.abs(pieces - pieces.mean()).argmin()]
        key = (kind, round(math.log(_pieces(typical), 1.5)))
        if key not in self._seconds_a_piece:
            self._seconds_a_piece[key] = seconds(lambda: work(typical)) / _pieces(typical)
        return self._seconds_a_piece[key] * pieces.sum() / sum(map(len, batches))

    def training(self, model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded], settings: Settings) -> float:
        """Seconds an item. It changes the model's weights a little."""
        device: torch.device = next(model.parameters()).device
        bf16 = uses_bf16(settings.precision, device)
        stepper = cache(lambda: Stepper(model.train(), pretrained, settings, bf16))

        def step(batch: list[Encoded]) -> object:
            # As early in the warm-up: at the full rate, steps on one batch could diverge.
            stepper().take(batch, settings.learning_rate * 1e-3)
            return stepper().losses()

        order = epoch_batches(np.array([len(item) for item in items]), settings.batch_size, 0, 0)
        return self._an_item("bf16" if bf16 else "fp32", [[items[index] for index in one] for one in order], step)

    def predicting(self, model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded]) -> float:
        """Seconds an item."""
        order = in_length_order(np.array([len(item) for item in items]), PREDICTION_BATCH)
        batches = [[items[index] for index in indices] for indices in order]
        return self._an_item("predicting", batches, lambda batch: predict(model, pretrained, batch))


_SAMPLE = 1600
"""Items, as many as training sorts by length at once in batches of 32."""
_LINE_BYTES, _LOGIT_BYTES, _PIECE_BYTES = 40, 11, 2


@dataclass(frozen=True)
class Cost:
    """Of each of `jobs` like jobs."""

    stage: str
    jobs: int
    seconds: float
    kept_bytes: float
    resume_bytes: float


@dataclass(frozen=True)
class _Data:
    rows: int
    items_a_row: float
    sample: list[Encoded]
    encoding: float
    """Seconds an item."""


@cache
def _sampled(path: str) -> list[Example]:
    # Shuffled, since only the first are used where a row has many items.
    examples = sample(read_examples(path), _SAMPLE)
    return [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]


def scoring_cost(ready: Scorings, scorer: Scorer) -> Cost:
    """The neuron study also keeps a copy of the checkpoint."""
    tokens, rate = 0.0, 0.0
    with scoring(scorer):
        for path, cap in ready.files:
            inputs = checked_inputs(scorer, text_pairs(_sampled(path)))
            tokens += capped(record_beside(path)["rows"], cap) * float(np.mean(list(map(len, inputs))))
            made = [[inputs[index] for index in batch] for batch in batches(inputs, scorer)]
            typical = made[len(made) // 2]
            rate = rate or seconds(lambda batch=typical: scorer.scores(batch).cpu()) / sum(map(len, typical))  # type: ignore[misc]
    total, weights = tokens * rate, sum(parameter.nbytes for parameter in scorer.model.parameters())
    return Cost(ready.stage, ready.jobs, total / ready.jobs, weights * (ready.stage == "models"), 0)


def resume_bytes(weights: int, *, keeps_best: bool) -> int:
    """The weights, Adam's two moments and any best weights; twice, as the old state stays until the new is whole."""
    return 2 * weights * (3 + keeps_best)


def training_cost(
    runs: Trainings,
    model: nn.Module,
    pretrained: Pretrained,
    task: Task,
    stopwatch: Stopwatch,
    prepare: Callable[[list[Example]], list[Example]] = list,
) -> Iterator[Cost]:
    """Of the job that encodes their examples, and then of the trainings. Leaves out the time to start a job."""
    settings = runs.settings

    def look_at(path: str) -> _Data:
        examples, start = prepare(_sampled(path)), time.perf_counter()
        items = [item for example in examples for item in task.items(example)]
        encoded = encode(items[:_SAMPLE], pretrained, settings.max_length, settings.length_rule)
        rows = round(record_beside(path)["rows"] * len(examples) / len(_sampled(path)))
        return _Data(rows, len(items) / len(examples), encoded, (time.perf_counter() - start) / len(encoded))

    train, *tests = map(look_at, runs.files.values())
    work = workload(settings, train.rows, tests[0].rows, [train.items_a_row, tests[0].items_a_row])
    caps = [settings.max_validation_rows, *[runs.shared_cap] * (len(tests) - 1)]
    sizes = [capped(test.rows, cap) * test.items_a_row for test, cap in zip(tests, caps, strict=True)]
    rates = [stopwatch.predicting(model, pretrained, test.sample) for test in tests]
    total = work.trained * stopwatch.training(model, pretrained, train.sample, settings) + work.checked * rates[0]
    total += work.scorings * float(np.dot(sizes, rates))
    counts = [capped(train.rows, settings.max_train_rows) * train.items_a_row, *sizes]
    encoding = float(np.dot(counts, [data.encoding for data in (train, *tests)]))
    pieces = sum(len(one.ids) for item in train.sample for one in item.inputs) / len(train.sample) * sum(counts)

    weights = sum(parameter.nbytes for parameter in model.parameters())
    logits = 2 * sum(sizes) * (_LINE_BYTES + _LOGIT_BYTES * len(task.labels))
    state = resume_bytes(weights, keeps_best=work.scorings > 1)
    yield Cost("encoded", 1, encoding, _PIECE_BYTES * pieces, 0)
    yield Cost(runs.stage, runs.jobs, total, logits + weights * runs.keeps_weights, state)


_STAGES = {
    "encoded": "Tokenizing, on the CPU",
    "nli": "NLI training",
    "hypothesis_only": "Hypothesis-only training",
    "checkpoints": "Scoring ready checkpoints",
    "evaluation": "Evaluating ready models",
    "transfer": "Transfer",
    "models": "Neuron-study models",
    "sweeps": "Plain runs and sweeps",
    "whole_model": "Whole-model study",
}
_GB = 1e9


def summarise(costs: Sequence[Cost], start_up: float, data_bytes: int, side_by_side: int, device: str) -> str:
    """`start_up` is the seconds that each job takes to import its code and load its model."""

    def row(part: Sequence[Cost], other_bytes: int = 0) -> dict[str, float]:
        return {
            "Jobs": sum(cost.jobs for cost in part),
            "Hours": sum(cost.jobs * (start_up + cost.seconds) for cost in part) / 3600,
            "Longest job (h)": (start_up + max(cost.seconds for cost in part)) / 3600,
            "Kept (GB)": (other_bytes + sum(cost.jobs * cost.kept_bytes for cost in part)) / _GB,
            "Resume state (GB)": max(cost.resume_bytes for cost in part) / _GB,
        }

    rows = {name: row(part) for stage, name in _STAGES.items() if (part := [c for c in costs if c.stage == stage])}
    total = rows["Total, with the data"] = row(costs, data_bytes)
    peak = total["Kept (GB)"] + side_by_side * total["Resume state (GB)"]
    lines = [
        f"\nThe whole config, from the start, on {device}:\n",
        pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:,.2f}".format),
        "\nResume state is the most that one running job holds, and goes when it ends.",
        f"With {side_by_side} at a time, allow {peak:,.1f} GB under results_dir.",
        "Reading the data and making the tables take minutes more.",
    ]
    return "\n".join(lines)
