"""A measured figure beside its target, and how the benchmarks measure time and memory."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

T = TypeVar("T")
HEADER = "| Work | Measured | Target |\n|---|---|---|"


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


@dataclass(frozen=True)
class Line:
    """One row of the benchmarks' table."""

    description: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def _target(self) -> str:
        if self.at_most is not None:
            return f"at most {self.at_most:g}: {_verdict(self.value <= self.at_most)}"
        if self.at_least is not None:
            return f"at least {self.at_least:g}: {_verdict(self.value >= self.at_least)}"
        return ""

    def _decimals(self) -> int:
        if isinstance(self.value, int):
            return 0
        return 2 if self.value >= 1 else 3

    def __str__(self) -> str:
        return f"| {self.description} | {self.value:,.{self._decimals()}f} {self.unit} | {self._target()} |"


class Cost(NamedTuple):
    seconds: float
    memory: float


def timed(function: Callable[[], T]) -> tuple[T, float]:
    """A function's result, and its seconds. It must end by reading its result, so that a GPU has finished."""
    start = time.perf_counter()
    result = function()
    return result, time.perf_counter() - start


def seconds_of(function: Callable[[], object]) -> float:
    _, seconds = timed(function)
    return seconds


def peak_bytes() -> int:
    """The most memory that this process has held."""
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a process with a peak memory of its own. One spawned from this would start with this one's."""
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(function, arguments)
