"""MoNLI, in which one word is replaced by a more general or a more specific one, with or without a negation."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.rows import json_rows
from nlilab.data.sets.declared_set import NO_TERMS, RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import TWO_CLASSES, sentence_pair

_GITHUB = "https://raw.githubusercontent.com/atticusg/MoNLI/5bf388ad669a28500c1d46dba3b7d665d62b0536"


def read(path: Path) -> Iterator[SetRow]:
    """Every second row is the one before it, with its sentences swapped."""
    part = path.stem
    for number, row in enumerate(json_rows(path)):
        yield {
            "id": f"{part}/{number}",
            **sentence_pair(row, TWO_CLASSES),
            "group": f"{part}/{number // 2}",
            "part": part,
        }


TEST_SET = TestSet(
    name="monli",
    title="MoNLI",
    place=50,
    credit="Geiger et al. 2020",
    terms=NO_TERMS,
    files=[
        RemoteFile(
            f"{_GITHUB}/pmonli.jsonl",
            sha256="a5b5d8e1c683c874ed3d68c0fffb74ba37010db4f2bcf0983f0d1a60e2faf72f",
            rows=1476,
            contents="c5704609f31beefd",
            path="challenge/monli/pmonli.jsonl",
        ),
        RemoteFile(
            f"{_GITHUB}/nmonli_test.jsonl",
            sha256="f7bdb98d2e16b19aaa436b4d2165afab2420a776ed6f19f6ed12f14448be8ff3",
            rows=200,
            contents="3f550da51e114352",
            path="challenge/monli/nmonli_test.jsonl",
        ),
    ],
    training_files=[
        RemoteFile(
            f"{_GITHUB}/nmonli_train.jsonl",
            sha256="c6fd6766fd21d6fb89337ddd821bd39f0c7a6004b141f89aca4f8c2bf9d27fe5",
            rows=1002,
            contents="a2f8902376340704",
            path="challenge/monli/nmonli_train.jsonl",
        ),
    ],
    reader=read,
    classes=2,
    categories=["part"],
    negated={"part": ["nmonli_test"]},
    meanings={"part": {"nmonli_test": "negated examples", "pmonli": "examples without negation"}},
)
