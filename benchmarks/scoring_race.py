"""Time several ways to score the same pairs, in turns, and compare what they give."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np
import torch

from measures import Line, seconds_of, timed
from nlilab.models.classifier import Classifier
from nlilab.models.loading import Pretrained
from nlilab.models.predicting import score
from nlilab.models.scorer import Pair

Runner = Callable[[Sequence[Pair]], np.ndarray]
"""Gives the logits, as [pairs, labels]."""
_ROUNDS = 3
_WARM_UP = 8


class Result(NamedTuple):
    probabilities: np.ndarray
    seconds: float


def nlilab_in(precision: str, pretrained: Pretrained) -> Runner:
    """As `evaluate` scores a set: with its checks of the fast paths, and its second scores of close calls."""
    scorer = Classifier("timed", pretrained)
    scorer.may_pack = True
    scorer.rounded_on_request = precision == "bf16"

    def logits(pairs: Sequence[Pair]) -> np.ndarray:
        with torch.autocast(scorer.device.type, torch.bfloat16, enabled=scorer.rounded_on_request):
            return score(scorer, pairs).values

    return logits


def at_best_batch_size(logits: Callable[..., np.ndarray], pairs: Sequence[Pair], sizes: Sequence[int]) -> Runner:
    logits(pairs[:_WARM_UP], batch_size=sizes[0])
    best = min(sizes, key=lambda size: seconds_of(partial(logits, pairs, batch_size=size)))
    return partial(logits, batch_size=best)


def _probabilities(runner: Runner, pairs: Sequence[Pair]) -> np.ndarray:
    return torch.tensor(runner(pairs)).float().softmax(dim=1).numpy()


def race(runners: Mapping[str, Runner], pairs: Sequence[Pair]) -> dict[str, Result]:
    """Each gets the median of its times."""
    for runner in runners.values():
        runner(pairs[:_WARM_UP])
    rounds = [
        {name: Result(*timed(partial(_probabilities, runner, pairs))) for name, runner in runners.items()}
        for _ in range(_ROUNDS)
    ]
    return {name: rounds[0][name]._replace(seconds=median(turn[name].seconds for turn in rounds)) for name in runners}


def differences(work: str, results: Mapping[str, Result], reference: str) -> Iterator[Line]:
    """Of nlilab's results from those of the `reference`, which are in fp32."""
    expected = results[reference].probabilities
    gap = 1e6 * float(np.abs(results["nlilab in fp32"].probabilities - expected).max())
    yield Line(f"{work}: the largest difference in a probability, in fp32", gap, "millionths", at_most=10)
    if "nlilab in bf16" in results:
        differing = int((results["nlilab in bf16"].probabilities.argmax(axis=1) != expected.argmax(axis=1)).sum())
        yield Line(f"{work}: predictions in bf16 that are not fp32's", differing, "in all", at_most=0)
