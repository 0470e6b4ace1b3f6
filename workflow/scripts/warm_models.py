"""For the server that local jobs are forked from: transformers builds this table for the first model that it loads."""

from transformers.conversion_mapping import get_checkpoint_conversion_mapping

get_checkpoint_conversion_mapping("bert")
