"""How much of a user's file nlilab takes on. A file of a few bytes can unpack to more than any machine holds."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from nlilab.errors import InputError

FACTOR = "NLILAB_SIZE_FACTOR"
"""The environment variable that multiplies each `Limit`, for a machine that has the memory."""


@dataclass
class Limit:
    most: int
    unit: str
    advice: str

    @property
    def allowed(self) -> int:
        factor = os.environ.get(FACTOR) or "1"
        if not factor.isdecimal() or not int(factor):
            raise InputError(f"{FACTOR} must be a whole number from 1 up, and is {factor!r}")
        return self.most * int(factor)

    def check(self, amount: int, subject: str = "it holds") -> None:
        if amount > self.allowed:
            raise InputError(
                f"{subject} more than the limit of {self.allowed:,} {self.unit}. {self.advice}. "
                f"On a machine with more memory, {FACTOR}=2 doubles the limits"
            )

    def count(self, items: Iterable[object]) -> None:
        """Check the number of these. It stops at the first item past the limit."""
        self.check(sum(1 for _ in islice(items, self.allowed + 1)))


BYTES = Limit(10**9, "bytes", "Drop the columns that you don't need, or take a sample")
ROWS = Limit(10**6, "rows", "Take a sample")
LINES = Limit(10**7, "lines", "Remove the blank ones, or take a sample")
TEXT = Limit(
    15 * 10**7, "characters in the columns that are read", "Drop the columns that you don't need, or take a sample"
)
VALUES = Limit(2 * 10**7, "values, with each item of a list as one", "Drop the columns that you don't need")
DOCUMENT = Limit(2 * 10**8, "characters in one document", "Split it, or save it as JSON Lines with an object a line")
WORKBOOK_BYTES = Limit(25 * 10**7, "bytes for a workbook", "Save the sheet as CSV")

MOST_CHARACTERS = 100_000
"""In one text."""
MOST_COLUMNS = 16_384
"""As in Excel."""
LONGEST_LINE = 10**7
DEEPEST = 100
"""Lists or maps within each other. The parse tree of a long sentence is about half as deep."""
