"""Counterfactually augmented data: examples of SNLI that crowdworkers revised to have another label."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.readers import THREE_CLASSES
from nlilab.data.releases.rows import tab_rows
from nlilab.data.sets.declared_set import RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import sentence_pair

_GITHUB = (
    "https://raw.githubusercontent.com/acmi-lab/counterfactually-augmented-data/"
    "6f232a1d2a11462a30ce08fb4825b734ab30828e/NLI"
)


def read(path: Path) -> Iterator[SetRow]:
    """Each original has two revisions of its premise, and two of its hypothesis."""
    version = path.parent.name
    rows_per_original = 1 if version == "original" else 2
    for number, row in enumerate(tab_rows(path, quoted=True)):
        yield {
            "id": f"{version}/{number}",
            **sentence_pair(row, THREE_CLASSES),
            "group": number // rows_per_original,
            "version": version,
        }


TEST_SET = TestSet(
    name="cad",
    title="CAD",
    place=100,
    credit="Kaushik et al. 2020",
    terms="Apache-2.0",
    files=[
        RemoteFile(
            f"{_GITHUB}/original/test.tsv",
            sha256="07154b31ea7cf1bb0ac33e37bec143b928edbf2c964a73988973e5c0fe039b07",
            rows=400,
            contents="5f1315b192495039",
            path="challenge/cad/original/test.tsv",
        ),
        RemoteFile(
            f"{_GITHUB}/revised_premise/test.tsv",
            sha256="808f4689dcfe71da62bc9395260fe45dd6f3771f0d867783dff913cb8d2fe7aa",
            rows=800,
            contents="ce5fb313422459d5",
            path="challenge/cad/revised_premise/test.tsv",
        ),
        RemoteFile(
            f"{_GITHUB}/revised_hypothesis/test.tsv",
            sha256="eff28a3c8c4a99150a81b36ad1c4840a9ea91ad0f488e514b1c143d12a4032b5",
            rows=800,
            contents="9b8a489bf64da367",
            path="challenge/cad/revised_hypothesis/test.tsv",
        ),
    ],
    training_files=[
        RemoteFile(
            f"{_GITHUB}/original/train.tsv",
            sha256="016b1657b1c0eb89e163aa194e5e2da6ca890fd6e97ee42c33de914e7e0a7ce6",
            rows=1666,
            contents="c8c01ad16f8ece01",
            path="challenge/cad/original/train.tsv",
        ),
        RemoteFile(
            f"{_GITHUB}/revised_premise/train.tsv",
            sha256="8d5875ce955c7f0f6a6e631c19feb2ca2cfdeb73042c8f507debcf0eb4e5947d",
            rows=3332,
            contents="7b096b9f0d2a8b80",
            path="challenge/cad/revised_premise/train.tsv",
        ),
        RemoteFile(
            f"{_GITHUB}/revised_hypothesis/train.tsv",
            sha256="f2ce2d504263308d316b8c7cc17a101291f2aba11fcd55cf402299172508821b",
            rows=3332,
            contents="9b2b26b105990b8e",
            path="challenge/cad/revised_hypothesis/train.tsv",
        ),
    ],
    reader=read,
    classes=3,
    categories=["version"],
)
