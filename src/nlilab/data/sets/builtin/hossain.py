"""Examples of RTE, SNLI and MNLI in which Hossain et al. negated the premise, the hypothesis or both."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.readers import THREE_CLASSES
from nlilab.data.releases.rows import tab_rows
from nlilab.data.sets.declared_set import RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import TWO_CLASSES, sentence_pair

_GITHUB = (
    "https://raw.githubusercontent.com/mosharafhossain/negation-and-nli/"
    "e7848fb621c32ec43511a5bfc406fc9208baf4f8/data/new_benchmarks/clean_data"
)

_NEGATED = ("premise", "hypothesis", "both")
"""The three rows that are made from each example come in this order."""


def read(path: Path) -> Iterator[SetRow]:
    source = path.stem
    labels, classes = (TWO_CLASSES, 2) if source == "RTE" else (THREE_CLASSES, 3)
    for row in tab_rows(path, quoted=False, encoding="cp1252"):
        index = row.text("index")
        if not index.isdecimal():
            raise row.error(f"'index' should be a whole number, not {index!r:.60}")
        original, version = divmod(int(index), len(_NEGATED))
        yield {
            "id": f"{source}/{index}",
            **sentence_pair(row, labels, ("Text", "Hypothesis", "gold_label")),
            "classes": classes,
            "group": f"{source}/{original}",
            "source": source,
            "negated": _NEGATED[version],
            "case": f"{source}, {_NEGATED[version]} negated",
        }


TEST_SET = TestSet(
    name="hossain",
    title="Hossain",
    place=80,
    credit="Hossain et al. 2020",
    terms="MIT",
    files=[
        RemoteFile(
            f"{_GITHUB}/RTE.txt",
            sha256="e020a9287242d8e0ba51b29b8364887d3a75fa0c71e99a925f11563f49fdc927",
            rows=1500,
            contents="39679f817a9a7ea5",
            path="challenge/hossain/RTE.txt",
        ),
        RemoteFile(
            f"{_GITHUB}/SNLI.txt",
            sha256="962685f85f1580fe562b82bbb160b7d789103d62d6ed8c7444186bbe0cba92c5",
            rows=1500,
            contents="66b4a8c0850282fa",
            path="challenge/hossain/SNLI.txt",
        ),
        RemoteFile(
            f"{_GITHUB}/MNLI.txt",
            sha256="eaf31305308483a00bf6f915baa78cfe63c1fd6b4f27dc3cca3f5fb48ae2b57e",
            rows=1500,
            contents="6dce706b473333e5",
            path="challenge/hossain/MNLI.txt",
        ),
    ],
    reader=read,
    categories=["source", "case"],
    negated=True,
)
