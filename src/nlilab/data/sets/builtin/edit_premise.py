"""EditPremise, in which crowdworkers edited a copy of the premise."""

from nlilab.data.sets.protocol_sets import protocol_set

TEST_SET = protocol_set("edit_premise")
