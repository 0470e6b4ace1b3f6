"""Min et al.'s augmentation: sentences of MNLI with their subject and object swapped, so that they don't follow."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.rows import tab_rows
from nlilab.data.sets.declared_set import RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import TWO_CLASSES, sentence_pair

_GITHUB = (
    "https://raw.githubusercontent.com/Aatlantise/syntactic-augmentation-nli/"
    "e3f0a1d354b69deb9902770bcef39b850a90e746/datasets"
)
_COLUMNS = ("index", *(f"unused{number}" for number in range(7)), "sentence1", "sentence2", "label1", "gold_label")


def read(path: Path) -> Iterator[SetRow]:
    for row in tab_rows(path, quoted=False, names=_COLUMNS):
        yield {"id": row.text("index"), **sentence_pair(row, TWO_CLASSES)}


TEST_SET = TestSet(
    name="syntactic_augmentation",
    title="Min et al.'s augmentation",
    place=300,
    credit="Min et al. 2020",
    terms="MIT",
    training_files=[
        RemoteFile(
            f"{_GITHUB}/inv_trsf_large.tsv",
            sha256="abefff50916fc566fcbb0336134bc449b19d6a54db1f3e924e0174314569b3ef",
            rows=1215,
            contents="2e0e148d1db99cc7",
            path="augmentation/inv_trsf_large.tsv",
        ),
    ],
    reader=read,
    classes=2,
)
