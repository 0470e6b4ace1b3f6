"""English examples of XNLI with a negation, each beside versions from which one is removed."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.readers import THREE_CLASSES
from nlilab.data.releases.rows import json_rows
from nlilab.data.sets.declared_set import RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import sentence_pair

GITHUB = (
    "https://raw.githubusercontent.com/mahartmann/negationminpairs/"
    "1defc22b5d26be434c1ba265a0ef149abe4febad/data/minimal_pairs"
)


def read(path: Path) -> Iterator[SetRow]:
    for row in json_rows(path):
        group, _, version = row.text("pairID").rpartition("_")
        change = [] if version == "Orig" else [f"{row.text('orig_label')} to {row.text('gold_label')}"]
        yield {
            "id": row.text("pairID"),
            **sentence_pair(row, THREE_CLASSES),
            "group": group,
            "version": version,
            "change": change,
        }


TEST_SET = TestSet(
    name="xnli_negation",
    title="XNLI negation",
    place=110,
    credit="Hartmann et al. 2021, after Conneau et al. 2018",
    terms="none stated; XNLI is CC BY-NC",
    files=[
        RemoteFile(
            f"{GITHUB}/minimal_pairs_All_xnli_en.test.jsonl",
            sha256="993894c2cabd02739a173ce30834f541d9e05d75939ef5fe684f08d78d3e5771",
            rows=1960,
            contents="a8d43eee6f23d7a2",
            path="challenge/xnli-negation/minimal_pairs_All_xnli_en.test.jsonl",
        ),
    ],
    reader=read,
    classes=3,
    categories=["version", "change"],
    negated={"version": ["Orig"]},
    metrics=["performance_loss"],
)
