"""MNLI's validation set from genres that its training set lacks."""

from dataclasses import replace

from nlilab.data.releases import registry
from nlilab.data.sets.builtin import mnli

TEST_SET = replace(
    mnli.TEST_SET,
    name="mnli_mismatched",
    title="MNLI mismatched",
    place=12,
    files=[registry.RELEASES[registry.MNLI_MISMATCHED]],
    categories=["genre"],
)
