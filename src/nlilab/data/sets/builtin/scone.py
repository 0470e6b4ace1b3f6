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
    training_files=[
        RemoteFile(
            f"{_GITHUB}/train/no_negation.csv",
            sha256="7eace991e9054b491918c176f5f038c7fed6eb0ac529a0ff0c7b713397a0672c",
            rows=1002,
            contents="dc50867949e60088",
            path="challenge/scone/train/no_negation.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/train/one_not_scoped.csv",
            sha256="f80d23ada21d3a8f2e04fd436774c92f8918ba73bf1f9183d3912f17648149e4",
            rows=1002,
            contents="1b78ff89e4b7c453",
            path="challenge/scone/train/one_not_scoped.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/train/one_scoped.csv",
            sha256="1a9f0b3e931fe15d20fee63eb5e94a8b7d58cc195839ba4616d363f11c5d55b7",
            rows=1002,
            contents="a2f8902376340704",
            path="challenge/scone/train/one_scoped.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/train/one_scoped_one_not_scoped.csv",
            sha256="51f4a4cd92695593bfb6a7788e08df620b637bda129037654c2130b20c7d871a",
            rows=1002,
            contents="6e15f18a98dc21ad",
            path="challenge/scone/train/one_scoped_one_not_scoped.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/train/two_not_scoped.csv",
            sha256="88003396a41b5aeb0cbc47edaa73dc9581ba0fe7542d3572d1ba8c57dd3bed3e",
            rows=1002,
            contents="78c2757bb4fb4f1a",
            path="challenge/scone/train/two_not_scoped.csv",
        ),
        RemoteFile(
            f"{_GITHUB}/train/two_scoped.csv",
            sha256="f394dfb47d5a487e0619d351df37978f56a0a61dae6dc72b8830900c19b78968",
            rows=1002,
            contents="350d3e986b0b29e8",
            path="challenge/scone/train/two_scoped.csv",
        ),
    ],
    reader=read,
    classes=2,
    categories=["condition"],
    negated={
        "condition": ["one_not_scoped", "one_scoped", "one_scoped_one_not_scoped", "two_not_scoped", "two_scoped"]
    },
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
