"""ScoNe, which has each of MoNLI's examples with no, one or two negations, in or out of scope."""

from collections.abc import Iterator
from pathlib import Path

from nlilab.data.releases.rows import tab_rows
from nlilab.data.sets.declared_set import RemoteFile, SetRow, TestSet
from nlilab.data.sets.shared_formats import SNLI_FIELDS, TWO_CLASSES, sentence_pair

_GITHUB = "https://raw.githubusercontent.com/selenashe/ScoNe/b02532a2f4185c6118a57a148455e0750592d8c8/scone_nli"

_EDITED_FIELDS = ("sentence1_edited", "sentence2_edited", "gold_label_edited")


def read(path: Path) -> Iterator[SetRow]:
    """The plain columns are MoNLI's, which only `one_scoped` leaves as they are. The files' rows line up."""
    condition = path.stem
    fields = SNLI_FIELDS if condition == "one_scoped" else _EDITED_FIELDS
    for number, row in enumerate(tab_rows(path, quoted=True, separator=",")):
        yield {
            "id": f"{condition}/{number}",
            **sentence_pair(row, TWO_CLASSES, fields),
            "group": number,
            "condition": condition,
        }


TEST_SET = TestSet(
    name="scone",
    title="ScoNe",
    place=60,
    credit="She et al. 2023",
    terms="CC0",
    files=[
        RemoteFile(
            f"{_GITHUB}/test/no_negation.csv",
            sha256="4027aa515f9225da7a3d598a3dff5b82d224850eaf0c28eea30e40eb3759963d",
            rows=200,
            contents="13a487540998fa8a",
            path="challenge/scone/test/no_negation.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/test/one_not_scoped.csv",
            sha256="7177ff1e8c86eed3c7d2e1b622add7d16e318a303f2e99393918f9bfd7336e43",
            rows=200,
            contents="fecaac99a26735a2",
            path="challenge/scone/test/one_not_scoped.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/test/one_scoped.csv",
            sha256="58d18c16f62c693c450e817aa5d291e83f92527e1aab823c466132a4f7ac22f6",
            rows=200,
            contents="3f550da51e114352",
            path="challenge/scone/test/one_scoped.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/test/one_scoped_one_not_scoped.csv",
            sha256="b76269f6bc1b6d4a5928647bb13a571b5f24a4b3adaccebadee4363f9cea0105",
            rows=200,
            contents="34157dd94e88398f",
            path="challenge/scone/test/one_scoped_one_not_scoped.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/test/two_not_scoped.csv",
            sha256="46d347ced6e3a7428a13b70f24380ef7a57846327d862bc238955c8bc4d07ef2",
            rows=200,
            contents="204dae07f6c38a36",
            path="challenge/scone/test/two_not_scoped.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/test/two_scoped.csv",
            sha256="797f8ce23b3d7366352a399b855b8668c8e69154055bbd0547b3f1c82d7ef0ef",
            rows=200,
            contents="098f2891a0805fbc",
            path="challenge/scone/test/two_scoped.csv",
        ),
    ],
    reader=read,
    classes=2,
    categories=["condition"],
    metrics=["neutral_only_accuracy"],
    meanings={
        "condition": {
            "one_scoped": "examples in which a negation reverses the inference (one_scoped)",
            "one_scoped_one_not_scoped": (
                "examples in which one of two negations reverses the inference (one_scoped_one_not_scoped)"
            ),
        }
    },
)
