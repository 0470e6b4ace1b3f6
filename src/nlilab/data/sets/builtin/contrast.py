"""CONTRAST, whose hypotheses tell two similar premises apart. It has no neutral examples."""

from nlilab.data.sets.protocol_sets import protocol_set

TEST_SET = protocol_set("contrast", classes=2)
