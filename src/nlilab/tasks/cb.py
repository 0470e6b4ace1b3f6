"""CommitmentBank: three-way entailment of an embedded clause."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from nlilab.examples import Example
from nlilab.tasks import entailment
from nlilab.tasks.metrics import accuracy, gold_and_predicted, mean_f1
from nlilab.tasks.task import Task

LABELS = ("entailment", "neutral", "contradiction")


def metrics(examples: Sequence[Example], decisions: Sequence[list[str]]) -> dict[str, float]:
    gold, predicted = gold_and_predicted(examples, decisions)
    return {"f1": mean_f1(gold, predicted, LABELS), "accuracy": accuracy(gold, predicted)}


def _f1(examples: Sequence[Example], decisions: Sequence[list[str]]) -> float:
    return metrics(examples, decisions)["f1"]


TASK = Task(LABELS, entailment.items, metrics, read=partial(entailment.read, labels=LABELS))
JIANT_TASK = replace(TASK, chosen_by=_f1)
