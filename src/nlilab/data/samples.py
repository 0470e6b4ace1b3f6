"""Samples that are the same in every run, whatever its seed and whatever the version of Python."""

import hashlib
import heapq
from collections.abc import Iterable
from functools import partial
from operator import itemgetter
from typing import TypeVar

T = TypeVar("T")


def _draw(salt: str, numbered: tuple[int, object]) -> bytes:
    """A row's lot, which depends only on its number."""
    number, _ = numbered
    return hashlib.sha256(f"{salt}{number}".encode()).digest()


def shuffled(rows: Iterable[T]) -> list[T]:
    """In the order in which `sample` takes them."""
    return [row for _, row in sorted(enumerate(rows), key=partial(_draw, ""))]


def sample(rows: Iterable[T], size: int | None, salt: str = "") -> list[T]:
    """At most `size` of the rows, in their order. A smaller sample is part of a larger one."""
    if size is None:
        return list(rows)
    chosen = heapq.nsmallest(size, enumerate(rows), key=partial(_draw, salt))
    return [row for _, row in sorted(chosen, key=itemgetter(0))]
