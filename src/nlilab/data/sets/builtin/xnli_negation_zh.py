"""The Chinese counterpart of xnli_negation."""

from dataclasses import replace

from nlilab.data.sets.builtin import xnli_negation
from nlilab.data.sets.declared_set import RemoteFile

TEST_SET = replace(
    xnli_negation.TEST_SET,
    name="xnli_negation_zh",
    title="XNLI negation, Chinese",
    place=112,
    files=[
        RemoteFile(
            f"{xnli_negation.GITHUB}/minimal_pairs_All_xnli_zh.test.jsonl",
            sha256="da5ac9134b18f6d8341f096510efce8287799b92f237727f003ac30027f9ba86",
            rows=2310,
            contents="b66fd0a480255403",
            path="challenge/xnli-negation/minimal_pairs_All_xnli_zh.test.jsonl",
        ),
    ],
)
