"""The time and disk space of trainings, from a few timed steps on real batches, and the table of all the costs."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from nlilab.data.samples import sample
from nlilab.examples import Example
from nlilab.models.encoding import Encoded, encode, epoch_batches, in_length_order
from nlilab.models.fast_paths import checked_inputs
from nlilab.models.loading import Pretrained
from nlilab.models.predicting import batches, scoring
from nlilab.models.scorer import Scorer, Tokens, text_pairs
from nlilab.runtime.devices import uses_bf16
from nlilab.storage import read_examples, record_beside
from nlilab.tasks.task import Task
from nlilab.training.optimizer_steps import Stepper
from nlilab.training.predictions import PREDICTION_BATCH, predict
from nlilab.training.settings import Settings
from nlilab.wiring.model_jobs import Scorings, Trainings
from nlilab.wiring.requests import capped, workload

_WARM_UP = 1
_TIMED = 3


def seconds(action: Callable[[], object]) -> float:
    """The median of a few calls. The action must end by reading a result, so that a GPU has finished it."""
    times = []
    for _ in range(_WARM_UP + _TIMED):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return float(np.median(times[_WARM_UP:]))


def _pieces(batch: Sequence[Encoded]) -> int:
    """With padding."""
    return sum(len(item.inputs) for item in batch) * max(map(len, batch))


class Stopwatch:
    """For one encoder. It times the batch of typical size, unless it has timed one much like it."""

    def __init__(self) -> None:
        self._seconds_a_piece: dict[tuple[str, int], float] = {}

    def _an_item(self, kind: str, batches: list[list[Encoded]], run: Callable[[list[Encoded]], object]) -> float:
        pieces = np.array([_pieces(batch) for batch in batches])
        typical = batches[np.abs(pieces - pieces.mean()).argmin()]
        key = (kind, round(math.log(_pieces(typical), 1.5)))
        if key not in self._seconds_a_piece:
            self._seconds_a_piece[key] = seconds(lambda: run(typical)) / _pieces(typical)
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
        batches = [[items[index] for index in indices] for indices in order]
        return self._an_item("bf16" if bf16 else "fp32", batches, step)

    def predicting(self, model: nn.Module, pretrained: Pretrained, items: Sequence[Encoded]) -> float:
        """Seconds an item."""
        order = in_length_order(np.array([len(item) for item in items]), PREDICTION_BATCH)
        batches = [[items[index] for index in indices] for indices in order]
        return self._an_item("predicting", batches, lambda batch: predict(model, pretrained, batch))


_SAMPLE = 1600
"""Items, as many as training sorts by length at once in batches of 32."""
_LINE_BYTES = 40
_LOGIT_BYTES = 11
_PIECE_BYTES = 2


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

    def items_under(self, cap: int | None) -> float:
        return capped(self.rows, cap) * self.items_a_row


class _Use(NamedTuple):
    """How much of a set a run reads."""

    data: _Data
    items: float


@cache
def _sampled(path: str) -> list[Example]:
    # Shuffled, since only the first are used where a row has many items.
    examples = sample(read_examples(path), _SAMPLE)
    return [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]


def _weight_bytes(model: nn.Module) -> int:
    return sum(parameter.nbytes for parameter in model.parameters())


def _seconds_a_token(scorer: Scorer, inputs: Sequence[Tokens]) -> float:
    rows_of_batches = list(batches(inputs, scorer))
    typical = [inputs[row] for row in rows_of_batches[len(rows_of_batches) // 2]]
    return seconds(lambda: scorer.scores(typical).cpu()) / sum(map(len, typical))


def scoring_cost(ready: Scorings, scorer: Scorer) -> Cost:
    tokens = 0.0
    rate = 0.0
    scorer.may_pack = ready.entry is not None
    with scoring(scorer):
        for path, cap in ready.files:
            inputs = checked_inputs(scorer, text_pairs(_sampled(path))).inputs
            mean_length = sum(map(len, inputs)) / len(inputs)
            tokens += capped(record_beside(path)["rows"], cap) * mean_length
            rate = rate or _seconds_a_token(scorer, inputs)
    # The neuron study also keeps a copy of the checkpoint.
    kept = _weight_bytes(scorer.model) if ready.stage == "models" else 0
    return Cost(ready.stage, ready.jobs, tokens * rate / ready.jobs, kept, resume_bytes=0)


def resume_bytes(weights: int, *, keeps_best: bool) -> int:
    """The weights, Adam's two moments and any best weights; twice, as the old state stays until the new is whole."""
    copies = 4 if keeps_best else 3
    return 2 * weights * copies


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
        examples = prepare(_sampled(path))
        start = time.perf_counter()
        items = [item for example in examples for item in task.items(example)]
        encoded = encode(items[:_SAMPLE], pretrained, settings.max_length, settings.length_rule, settings.conventions)
        rows = round(record_beside(path)["rows"] * len(examples) / len(_sampled(path)))
        return _Data(rows, len(items) / len(examples), encoded, (time.perf_counter() - start) / len(encoded))

    train, validation, *others = map(look_at, runs.files.values())
    load = workload(settings, train.rows, validation.rows, [train.items_a_row, validation.items_a_row])
    training = _Use(train, train.items_under(settings.max_train_rows))
    tests = [_Use(validation, validation.items_under(settings.max_validation_rows))]
    tests += [_Use(data, data.items_under(runs.shared_cap)) for data in others]

    all_items = sum(use.items for use in (training, *tests))
    encoding = sum(use.items * use.data.encoding for use in (training, *tests))
    pieces_an_item = sum(len(input_.ids) for item in train.sample for input_ in item.inputs) / len(train.sample)
    yield Cost("encoded", 1, encoding, _PIECE_BYTES * pieces_an_item * all_items, resume_bytes=0)

    a_scoring = sum(test.items * stopwatch.predicting(model, pretrained, test.data.sample) for test in tests)
    selecting = load.checked * stopwatch.predicting(model, pretrained, validation.sample)
    stepping = load.trained * stopwatch.training(model, pretrained, train.sample, settings)
    weights = _weight_bytes(model)
    kept = 2 * sum(test.items for test in tests) * (_LINE_BYTES + _LOGIT_BYTES * len(task.labels))
    if runs.keeps_weights:
        kept += weights
    state = resume_bytes(weights, keeps_best=load.scorings > 1)
    yield Cost(runs.stage, runs.jobs, stepping + selecting + load.scorings * a_scoring, kept, state)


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

    by_stage = {name: [cost for cost in costs if cost.stage == stage] for stage, name in _STAGES.items()}
    rows = {name: row(part) for name, part in by_stage.items() if part}
    total = row(costs, data_bytes)
    rows["Total, with the data"] = total
    peak = total["Kept (GB)"] + side_by_side * total["Resume state (GB)"]
    lines = [
        f"\nThe whole config, from the start, on {device}:\n",
        pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:,.2f}".format),
        "\nResume state is the most that one running job holds, and goes when it ends.",
        f"With {side_by_side} at a time, allow {peak:,.1f} GB under results_dir.",
        "Reading the data and making the tables take minutes more.",
    ]
    return "\n".join(lines)
