"""SNLI, which is tested on its validation set."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases import readers, registry
from nlilab.data.sets.declared_set import SetRow, TestSet
from nlilab.data.sets.shared_formats import without_genre


def read(path: Path) -> Iterator[SetRow]:
    return map(without_genre, readers.snli(path))


TEST_SET = TestSet(
    name="snli",
    title="SNLI",
    place=200,
    credit="Bowman et al. 2015",
    terms="CC BY-SA",
    files=[registry.SNLI_VALIDATION],
    training_files=[registry.RELEASES[registry.SNLI_TRAIN]],
    reader=read,
    classes=3,
)
