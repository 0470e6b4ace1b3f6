"""What a task declares. An example is the unit that its metric counts, and an item the unit of the loss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from nlilab.examples import TaskExample
from nlilab.tasks.conventions import Conventions

ExampleT = TypeVar("ExampleT", bound=TaskExample)
"""The type of a task's examples."""
Head = Literal["summary", "choice", "span_mean", "span_attention"]
Decision = list[Any]
"""What a model says of one example. It is the label of each item, unless the task has its own `decide`."""


@dataclass(frozen=True)
class Segment:
    text: str
    whole: bool = False
    """Whether it must never be cut for length, as with a question or an answer."""
    spans: tuple[tuple[int, int], ...] = ()
    """Character ranges that the head reads, with exclusive ends. They are never cut either."""


@dataclass(frozen=True)
class Item:
    inputs: Sequence[Sequence[Segment]]
    """One or two segments; a multiple-choice item has that for each choice."""
    label: str


def most_probable(logits: np.ndarray, labels: Sequence[str]) -> Decision:
    """The label of each of an example's items, from logits of shape [items, labels]."""
    return [labels[index] for index in logits.argmax(axis=1)]


@dataclass(frozen=True)
class Task(Generic[ExampleT]):
    labels: tuple[str, ...]
    items: Callable[[ExampleT], list[Item]]
    metrics: Callable[[Sequence[ExampleT], Sequence[Decision]], dict[str, float]]
    """From examples and the decisions on each to the official metrics, as fractions."""
    head: Head = "summary"
    read: Callable[[Path], Iterator[ExampleT]] | None = None
    """The reader of its release. The NLI tasks have none, since they run on any NLI data set."""
    decide: Callable[[np.ndarray, Sequence[str]], Decision] = most_probable
    chosen_by: Callable[[Sequence[ExampleT], Sequence[Decision]], float] | None = None
    """The score that chooses a checkpoint, unless that is the mean of the official metrics."""

    def selection_score(self, examples: Sequence[ExampleT], decisions: Sequence[Decision]) -> float:
        if self.chosen_by:
            return self.chosen_by(examples, decisions)
        return fmean(self.metrics(examples, decisions).values())

    def decisions(self, examples: Sequence[ExampleT], logits: np.ndarray, labels: Sequence[str]) -> list[Decision]:
        """What the model says of each example. `logits` is [all their items, labels]."""
        ends = np.cumsum([len(self.items(example)) for example in examples])
        if ends[-1] != len(logits):
            raise ValueError(f"{len(logits)} predictions for {ends[-1]} items")
        return [self.decide(part, labels) for part in np.split(logits, ends[:-1])]


def load_task(name: str, conventions: Conventions = "standard") -> Task:
    """Tasks are loaded by name, so that a job depends on its own task's code only.

    A module has a TASK, and also a JIANT_TASK if jiant trains on it differently.
    """
    module = import_module(f"nlilab.tasks.{name}")
    if conventions == "jiant" and hasattr(module, "JIANT_TASK"):
        return module.JIANT_TASK
    return module.TASK
