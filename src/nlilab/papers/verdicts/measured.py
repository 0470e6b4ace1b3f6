"""A number on every resample and restart, with all that limits what can be said from it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nlilab.caveats import Kind

ONE_RESTART = Kind.ONE_RESTART.says("the interval leaves out the variance between restarts.")


class Key(NamedTuple):
    """Which number is meant, by the columns of printed.tsv. A part that doesn't apply is empty."""

    name: str
    """The result that has the number."""
    model: str
    dataset: str
    """Or the pair set."""
    item: str
    """A task, an evaluation set, a layer, a label, or a word with its label."""
    metric: str

    def on(self, dataset: str) -> "Key":
        """The same number for another data set."""
        return self._replace(dataset=dataset)


@dataclass(frozen=True)
class Measured:
    scores: np.ndarray
    """[1 + resamples, restarts], in the units of the printed tables. [1, 1] for a count of a whole data set."""
    departures: list[str] = field(default_factory=list)
    """How the run departs from the paper's model, data or settings. Any of these bars it from a comparison."""
    doubts: list[str] = field(default_factory=list)
    """Reasons why the number can decide no claim."""
    caveats: list[str] = field(default_factory=list)
    clusters: float = math.inf
    """How many premises or passages a share or a score rests on."""


Measures = dict[Key, Measured]


def models_in(measures: Measures, result: str) -> list[str]:
    """The models that have a number in this result."""
    return list(dict.fromkeys(key.model for key in measures if key.name == result))


def _distinct(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(line for lines in lists for line in lines))


def derived(scores: np.ndarray, parts: Sequence[Measured]) -> Measured:
    """A number that is made from others, and inherits their limits."""
    return Measured(
        scores,
        departures=_distinct(part.departures for part in parts),
        doubts=_distinct(part.doubts for part in parts),
        caveats=_distinct(part.caveats for part in parts),
        clusters=min(part.clusters for part in parts),
    )


def average(parts: Sequence[Measured]) -> Measured:
    return derived(np.mean([part.scores for part in parts], axis=0), parts)
