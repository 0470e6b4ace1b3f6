"""The time and disk space of trainings, from a few timed steps and the sizes of their data."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from torch import nn

from nlilab.corpora.samples import sample
from nlilab.estimating.stopwatch import Stopwatch
from nlilab.models.loading import Pretrained
from nlilab.records import Example
from nlilab.storage import read_examples, record_beside
from nlilab.tasks.task import Task
from nlilab.training.encoding import Encoded, encode
from nlilab.wiring.inventory import Scorings, Trainings
from nlilab.wiring.workload import capped, workload

_SAMPLE = 1600
"""Items, as many as training sorts by length at once in batches of 32."""
_LINE_BYTES, _LOGIT_BYTES = 40, 11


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


def scoring_cost(ready: Scorings, model: nn.Module, pretrained: Pretrained, task: Task) -> Cost:
    """The neuron study also keeps a copy of the checkpoint."""
    total = 0.0
    for path, cap in ready.files:
        items = (item for example in _sampled(path) for item in task.items(example))
        encoded = encode(items, pretrained, pretrained.tokenizer.model_max_length, "total")
        total += capped(record_beside(path)["rows"], cap) * Stopwatch().predicting(model, pretrained, encoded)
    weights = sum(parameter.nbytes for parameter in model.parameters())
    return Cost(ready.stage, ready.jobs, total / ready.jobs, weights * (ready.stage == "models"), 0)


def training_cost(
    runs: Trainings,
    model: nn.Module,
    pretrained: Pretrained,
    task: Task,
    stopwatch: Stopwatch,
    prepare: Callable[[list[Example]], list[Example]] = list,
) -> Cost:
    """Leaves out the time to start a job."""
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
    total += capped(train.rows, settings.max_train_rows) * train.items_a_row * train.encoding
    for test, size, rate in zip(tests, sizes, rates, strict=True):
        total += size * (test.encoding + work.scorings * rate)

    weights = sum(parameter.nbytes for parameter in model.parameters())
    logits = 2 * sum(sizes) * (_LINE_BYTES + _LOGIT_BYTES * len(task.labels))
    # The weights, Adam's two moments and any best weights; twice, as the old state stays until the new is whole.
    state = 2 * weights * (4 if work.scorings > 1 else 3)
    return Cost(runs.stage, runs.jobs, total, logits + weights * runs.keeps_weights, state)
