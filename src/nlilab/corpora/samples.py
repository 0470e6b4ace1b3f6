"""Samples that are the same in every run, whatever its seed and whatever the version of Python."""

import hashlib
import heapq
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def sample(rows: Iterable[T], size: int | None, salt: str = "") -> list[T]:
    """At most `size` of the rows, in their order. A smaller sample is part of a larger one."""
    if size is None:
        return list(rows)

    def draw(numbered: tuple[int, T]) -> bytes:
        return hashlib.sha256(f"{salt}{numbered[0]}".encode()).digest()

    chosen = heapq.nsmallest(size, enumerate(rows), key=draw)
    return [row for _, row in sorted(chosen, key=lambda numbered: numbered[0])]
