"""The German counterpart of xnli_negation."""

from dataclasses import replace

from nlilab.data.sets.builtin import xnli_negation
from nlilab.data.sets.declared_set import RemoteFile

TEST_SET = replace(
    xnli_negation.TEST_SET,
    name="xnli_negation_de",
    title="XNLI negation, German",
    place=111,
    files=[
        RemoteFile(
            f"{xnli_negation.GITHUB}/minimal_pairs_All_xnli_de.test.jsonl",
            sha256="f61dd8dbb24c5f76ad07a3e5e1d8f4b5fc01851acabe0093c214f9c58dbd99e6",
            rows=2497,
            contents="03daa6b2c3fa54c7",
            path="challenge/xnli-negation/minimal_pairs_All_xnli_de.test.jsonl",
        ),
    ],
)
