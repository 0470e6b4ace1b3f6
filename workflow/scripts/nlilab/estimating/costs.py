"""The time and disk space of model jobs, from a few timed steps and the sizes of their data."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from torch import nn

from nlilab.corpora.samples import sample
from nlilab.encoders.loading import Pretrained
from nlilab.estimating.stopwatch import Stopwatch, seconds
from nlilab.mediation.passes import PAIRS_A_BATCH, Measure, measure_batch
from nlilab.mediation.plain_runs import observe
from nlilab.mediation.sweep import effects
from nlilab.mediation.traces import encode_pairs
from nlilab.pairs.files import read_pairs
from nlilab.storage import Record, read_examples, record_beside
from nlilab.tasks.task import Task
from nlilab.training.encoding import Encoded, encode
from nlilab.wiring.inventory import Trainings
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
def _sampled(path: str) -> list[Record]:
    # Shuffled, since only the first are used where a row has many items.
    examples = sample(read_examples(path), _SAMPLE)
    return [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]


def training_cost(
    runs: Trainings,
    model: nn.Module,
    pretrained: Pretrained,
    task: Task,
    stopwatch: Stopwatch,
    prepare: Callable[[list[Record]], list[Record]] = list,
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
    sizes = [capped(test.rows, settings.max_validation_rows) * test.items_a_row for test in tests]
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


def sweep_costs(pairs: Path, pretrained: Pretrained, layers: Sequence[int]) -> list[Cost]:
    """The plain runs and the sweep of one model on one pair set. Leaves out the time to start a job."""
    rows = read_pairs(pairs)
    encoded = sorted(encode_pairs(sample(rows, _SAMPLE), pretrained), key=len)
    lengths = np.array([len(pair) for pair in encoded])
    start = max(0, int(np.searchsorted(lengths, lengths.mean())) - PAIRS_A_BATCH // 2)
    typical = encoded[start : start + PAIRS_A_BATCH]

    def cost(measure: Measure, arrays: int) -> Cost:
        a_pair = seconds(partial(measure_batch, typical, pretrained, measure, PAIRS_A_BATCH)) / len(typical)
        size = len(rows) * arrays * 2 * pretrained.model.config.hidden_size * np.float32().nbytes
        return Cost("sweeps", 1, len(rows) * a_pair, size, size)

    return [cost(observe, 2), cost(partial(effects, pretrained, layers), len(layers))]
