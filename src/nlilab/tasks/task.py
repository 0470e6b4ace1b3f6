"""What a task declares. An example is the unit that its metric counts, and an item the unit of the loss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np

from nlilab.records import Example

Head = Literal["summary", "choice", "span_mean", "span_attention"]


@dataclass(frozen=True)
class Segment:
    text: str
    whole: bool = False
    """Never cut: a question or an answer."""
    spans: tuple[tuple[int, int], ...] = ()
    """Character ranges that the head reads, with exclusive ends. They are never cut either."""


@dataclass(frozen=True)
class Item:
    inputs: Sequence[Sequence[Segment]]
    """One or two segments; a multiple-choice item has that for each choice."""
    label: str


def most_probable(logits: np.ndarray, labels: Sequence[str]) -> list[Any]:
    """The label of each of an example's items, from logits of shape [items, labels]."""
    return [labels[index] for index in logits.argmax(axis=1)]


@dataclass(frozen=True)
class Task:
    labels: tuple[str, ...]
    items: Callable[[Example], list[Item]]
    metrics: Callable[[Sequence[Example], Sequence[list[Any]]], dict[str, float]]
    """From examples and the decisions on each to the official metrics, as fractions."""
    head: Head = "summary"
    read: Callable[[Path], Iterator[Example]] | None = None
    """The reader of its release. The NLI tasks have none, since they run on any NLI data set."""
    decide: Callable[[np.ndarray, Sequence[str]], list[Any]] = most_probable

    def decisions(self, examples: Sequence[Example], logits: np.ndarray, labels: Sequence[str]) -> list[list[Any]]:
        """What the model says of each example. `logits` is [all their items, labels]."""
        ends = np.cumsum([len(self.items(example)) for example in examples])
        if ends[-1] != len(logits):
            raise ValueError(f"{len(logits)} predictions for {ends[-1]} items")
        return [self.decide(part, labels) for part in np.split(logits, ends[:-1])]


def load_task(name: str) -> Task:
    """Tasks are loaded by name, so that a job depends on its own task's code only."""
    return import_module(f"nlilab.tasks.{name}").TASK
