"""MED, on upward and downward monotone inferences."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.rows import tab_rows
from nlilab.data.sets.declared_set import RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import TWO_CLASSES, sentence_pair

_GITHUB = "https://raw.githubusercontent.com/verypluming/MED/860ba36ce95ecba9f1ebe348d3d8cf1b3cba435a"

_PHENOMENA = ("lexical_knowledge", "reverse", "conjunction", "disjunction", "conditionals", "npi")


def read(path: Path) -> Iterator[SetRow]:
    for row in tab_rows(path, quoted=False):
        tags = row.text("genre").split(":")
        yield {
            "id": row.text("pairID"),
            **sentence_pair(row, TWO_CLASSES),
            "monotonicity": [tag for tag in tags if tag.endswith("_monotone")],
            "phenomenon": [tag for tag in tags if tag in _PHENOMENA],
            "source": tags[0],
        }


TEST_SET = TestSet(
    name="med",
    title="MED",
    place=90,
    credit="Yanaka et al. 2019",
    terms="CC BY-SA",
    files=[
        RemoteFile(
            f"{_GITHUB}/MED.tsv",
            sha256="644d4ffc16fffabb42ab3b7b087074794cefe4c434c7f852b998f209f295d74a",
            rows=5382,
            contents="6a489b15b3dd001a",
            path="challenge/med/MED.tsv",
        ),
    ],
    reader=read,
    classes=2,
    categories=["monotonicity", "phenomenon", "source"],
)
