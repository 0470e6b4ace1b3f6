"""NaN-NLI, on negations that apply to only a part of a clause."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.readers import THREE_CLASSES
from nlilab.data.releases.rows import tab_rows
from nlilab.data.sets.declared_set import NO_TERMS, RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import sentence_pair

_GITHUB = "https://raw.githubusercontent.com/joey234/nan-nli/1f84029a53940b675b62ab2b60980d4cae26eb78/data"


def read(path: Path) -> Iterator[SetRow]:
    for number, row in enumerate(tab_rows(path, quoted=True, separator=",")):
        operations = [name for name in row.fields if name.endswith(("change", "changes", "deletion"))]
        yield {
            "id": number,
            **sentence_pair(row, THREE_CLASSES, ("premise", "hypothesis", "label")),
            "group": row.text("premise"),
            "construction": row.text("Construction"),
            "subtype": row.text("Construction Subtype"),
            "operation": [name for name in operations if row.text(name) != "0"],
            "quantification": row.label("Quantification", {"0": "without", "1": "with"}),
        }


TEST_SET = TestSet(
    name="nan_nli",
    title="NaN-NLI",
    place=70,
    credit="Truong et al. 2022",
    terms=NO_TERMS,
    files=[
        RemoteFile(
            f"{_GITHUB}/nan.csv",
            sha256="533cd0a169662834a5bcbb6c064472e52b549424f43164cd7eabc087bfd6e89c",
            rows=258,
            contents="8e67553be5916fd9",
            path="challenge/nan-nli/nan.csv",
        ),
    ],
    reader=read,
    classes=3,
    categories=["construction", "operation", "quantification"],
    negated=True,
    metrics=["weighted_f1", "two_class_accuracy"],
)
