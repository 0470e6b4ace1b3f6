"""Adversarial NLI's three rounds, which are tested on their validation sets."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases import readers, registry
from nlilab.data.sets.declared_set import SetRow, TestSet
from nlilab.data.sets.shared_formats import without_genre


def read(path: Path) -> Iterator[SetRow]:
    for example in readers.anli(path):
        yield {**without_genre(example), "round": path.parent.name}


TEST_SET = TestSet(
    name="anli",
    title="ANLI",
    place=20,
    credit="Nie et al. 2020",
    terms="CC BY-NC",
    files=[registry.RELEASES[f"anli_v1.0/R{number}/dev.jsonl"] for number in (1, 2, 3)],
    training_files=[registry.RELEASES[f"anli_v1.0/R{number}/train.jsonl"] for number in (1, 2, 3)],
    reader=read,
    classes=3,
    categories=["round"],
)
