"""The declaration that the data study's five protocols share. Each is tested on its validation set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from nlilab.data.releases import readers
from nlilab.data.releases.catalogue import PROTOCOLS
from nlilab.data.releases.registry import RELEASES
from nlilab.data.sets.declared_set import SetRow, TestSet
from nlilab.data.sets.shared_formats import without_genre

_FIRST_PLACE = 210


def _read(path: Path) -> Iterator[SetRow]:
    return map(without_genre, readers.protocol(path))


def protocol_set(name: str, classes: Literal[2, 3] = 3) -> TestSet:
    return TestSet(
        name=name,
        title=PROTOCOLS[name],
        place=_FIRST_PLACE + list(PROTOCOLS).index(name),
        credit="Bowman et al. 2020",
        terms="CC BY-SA",
        files=[RELEASES[f"new-protocols/{name}/val.tsv"]],
        training_files=[RELEASES[f"new-protocols/{name}/train.tsv"]],
        reader=_read,
        classes=classes,
    )
