"""HANS, which tests for three heuristics that rely on the words that the two sentences share."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.rows import tab_rows
from nlilab.data.sets.declared_set import RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import TWO_CLASSES, sentence_pair

_GITHUB = "https://raw.githubusercontent.com/tommccoy1/hans/7299f6f657089ce06a0f98e7e81f8d0f5b7741ce"


def read(path: Path) -> Iterator[SetRow]:
    for row in tab_rows(path, quoted=False):
        yield {
            "id": row.text("pairID"),
            **sentence_pair(row, TWO_CLASSES),
            "case": f"{row.text('heuristic')}, {row.text('gold_label')}",
            "heuristic": row.text("heuristic"),
            "subcase": row.text("subcase"),
            "template": row.text("template"),
        }


TEST_SET = TestSet(
    name="hans",
    title="HANS",
    place=40,
    credit="McCoy et al. 2019",
    terms="MIT",
    files=[
        RemoteFile(
            f"{_GITHUB}/heuristics_evaluation_set.txt",
            sha256=None,
            git_blob="e042af242b19708d9c0256c713e873415c0b58a1",
            rows=30_000,
            path="challenge/hans/heuristics_evaluation_set.txt",
            stand_in="challenge/hans/regenerated_3000.txt",  # newly drawn with its authors' generator
        ),
    ],
    reader=read,
    classes=2,
    categories=["case", "subcase"],
)
