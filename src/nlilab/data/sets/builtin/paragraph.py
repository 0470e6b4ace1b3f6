"""PARAGRAPH, whose premises are whole paragraphs."""

from nlilab.data.sets.protocol_sets import protocol_set

TEST_SET = protocol_set("paragraph")
