"""A number on every resample and restart, with all that limits what can be said from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nlilab.caveats import Kind

ONE_RESTART = Kind.ONE_RESTART.says("the interval leaves out the variance between restarts.")


class Key(NamedTuple):
    """As the columns of printed.tsv. A part that doesn't apply is empty."""

    name: str
    model: str
    dataset: str
    item: str
    metric: str


@dataclass(frozen=True)
class Measured:
    scores: np.ndarray
    """[1 + resamples, restarts], in the units of the printed tables. [1, 1] for a count of a whole data set."""
    departures: list[str] = field(default_factory=list)
    """From the paper's model, data or settings. With one, it can't be compared with a printed number."""
    doubts: list[str] = field(default_factory=list)
    """With one, it decides no claim."""
    caveats: list[str] = field(default_factory=list)
    clusters: float = math.inf
    """How many premises or passages a share or a score rests on."""


Measures = dict[Key, Measured]


def derived(scores: np.ndarray, parts: Sequence[Measured]) -> Measured:
    """A number that is made from others inherits their limits."""
    return Measured(
        scores,
        departures=list(dict.fromkeys(line for part in parts for line in part.departures)),
        doubts=list(dict.fromkeys(line for part in parts for line in part.doubts)),
        caveats=list(dict.fromkeys(line for part in parts for line in part.caveats)),
        clusters=min(part.clusters for part in parts),
    )


def average(parts: Sequence[Measured]) -> Measured:
    return derived(np.mean([part.scores for part in parts], axis=0), parts)
