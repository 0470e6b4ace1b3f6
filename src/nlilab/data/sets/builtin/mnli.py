"""MNLI's two validation sets together."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases import readers, registry
from nlilab.data.sets.declared_set import SetRow, TestSet
from nlilab.data.sets.shared_formats import without_genre


def read(path: Path) -> Iterator[SetRow]:
    part = path.stem.rpartition("_")[2]
    for example in readers.mnli(path):
        yield {**without_genre(example), "part": part, "genre": example["genre"]}


TEST_SET = TestSet(
    name="mnli",
    title="MNLI",
    place=10,
    credit="Williams et al. 2018",
    terms="those of each genre's source",
    files=[registry.RELEASES[registry.MNLI_MATCHED], registry.RELEASES[registry.MNLI_MISMATCHED]],
    training_files=[registry.RELEASES[registry.MNLI_TRAIN]],
    reader=read,
    classes=3,
    categories=["part", "genre"],
)
