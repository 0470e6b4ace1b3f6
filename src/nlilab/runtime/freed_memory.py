"""When glibc hands freed memory back to the system. With any other C library, this does nothing."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
"""These two are options of mallopt."""
_LARGEST_ON_THE_HEAP = 2**25
"""glibc raises its threshold to this many bytes by itself, and that for trimming to twice as many."""
_NEVER = 2**31 - 1


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def hand_back() -> None:
    if glibc := _glibc():
        glibc.malloc_trim(0)


@contextmanager
def kept_for_reuse() -> Iterator[None]:
    """Each training step frees what the next one needs. Getting that from the system again costs a tenth of a step."""
    glibc = _glibc()
    if glibc is None:
        yield
        return
    glibc.mallopt(_MMAP_THRESHOLD, _LARGEST_ON_THE_HEAP)
    glibc.mallopt(_TRIM_THRESHOLD, _NEVER)
    try:
        yield
    finally:
        glibc.mallopt(_TRIM_THRESHOLD, 2 * _LARGEST_ON_THE_HEAP)
        hand_back()
