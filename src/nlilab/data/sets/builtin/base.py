"""BASE, in which crowdworkers wrote hypotheses from scratch."""

from nlilab.data.sets.protocol_sets import protocol_set

TEST_SET = protocol_set("base")
