"""MNLI's validation set from the genres of its training set."""

from dataclasses import replace

from nlilab.data.releases import registry
from nlilab.data.sets.builtin import mnli

TEST_SET = replace(
    mnli.TEST_SET,
    name="mnli_matched",
    title="MNLI matched",
    place=11,
    files=[registry.RELEASES[registry.MNLI_MATCHED]],
    categories=["genre"],
)
