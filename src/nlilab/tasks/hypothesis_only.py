"""NLI without the premise: what the hypothesis alone gives away."""

from dataclasses import replace

from nlilab.examples import Example
from nlilab.tasks import nli
from nlilab.tasks.task import Item, Segment


def items(example: Example) -> list[Item]:
    return [Item([[Segment(example["hypothesis"])]], example["label"])]


TASK = replace(nli.TASK, items=items)
