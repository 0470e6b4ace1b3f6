"""How `encoding` cuts an input that is too long. It is apart from that module so that a config needs no torch."""

from typing import Literal

LengthRule = Literal["total", "segment"]
"""Whether `max_length` limits the whole input, or each of its segments."""
