"""A measured figure beside its target."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Line:
    work: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        target = ""
        if self.at_least is not None:
            target = f"at least {self.at_least:g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            target = f"at most {self.at_most:g}: {'met' if self.value <= self.at_most else 'MISSED'}"
        decimals = 0 if isinstance(self.value, int) else 2 if self.value >= 1 else 3
        return f"| {self.work} | {self.value:,.{decimals}f} {self.unit} | {target} |"


HEADER = "| Work | Measured | Target |\n|---|---|---|"


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """Its result, and the seconds that it took. The work must end by reading its result, so that a GPU has finished."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start
