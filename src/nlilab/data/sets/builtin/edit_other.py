"""EditOther, in which crowdworkers edited a sentence that resembles the premise."""

from nlilab.data.sets.protocol_sets import protocol_set

TEST_SET = protocol_set("edit_other")
