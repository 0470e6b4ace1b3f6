"""The details of a training that no paper states. It is apart from the modules that act on it, for a config's sake."""

from typing import Literal

Conventions = Literal["standard", "jiant"]
"""`jiant` follows Bowman et al.'s code, a branch of that library. docs/deviations.md lists what that changes."""
