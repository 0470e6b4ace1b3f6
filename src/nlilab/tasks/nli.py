"""Three-way natural language inference."""

from nlilab.examples import Example
from nlilab.tasks.metrics import accuracy_only
from nlilab.tasks.task import Item, Segment, Task


def items(example: Example) -> list[Item]:
    return [Item([[Segment(example["premise"]), Segment(example["hypothesis"])]], example["label"])]


TASK = Task(("entailment", "neutral", "contradiction"), items, accuracy_only)
