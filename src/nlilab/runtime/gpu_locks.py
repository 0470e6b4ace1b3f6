"""Which of a user's jobs may run on which GPU. Claims are file locks, so a process that dies lets go of its own."""

import hashlib
import logging
import math
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)
_PARTS = 12
"""Of each GPU. Two, three, four or six jobs can share them equally."""


def cuda_names(count: int) -> list[str]:
    """Names that mean the same GPUs in every process, however CUDA_VISIBLE_DEVICES renumbers them."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [name.strip() for name in visible.split(",")][:count] if visible else map(str, range(count))
    # Slurm gives each of its jobs other GPUs, and may number them all from 0.
    return [f"{os.environ.get('SLURM_JOB_ID', 'cuda')}-{name}" for name in names]


def _short(*words: object) -> str:
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def _lock(*name: object) -> FileLock:
    # Unlike a user's name, the home folder is known on every system, and in a container that has no such user.
    return FileLock(Path(tempfile.gettempdir(), f"nlilab-devices-{_short(os.path.expanduser('~'))}", _short(*name)))  # noqa: PTH111


def _take(names: Sequence[str], parts: int, held: ExitStack) -> int | None:
    """Hold that many parts of the GPU that has the most free, if it has enough."""
    with ExitStack() as looking:
        free: list[list[FileLock]] = [[] for _ in names]
        for locks, name in zip(free, names, strict=True):
            for lock in (_lock(name, part) for part in range(_PARTS)):
                with suppress(Timeout):
                    locks.append(looking.enter_context(lock.acquire(blocking=False)))
        if len(most := max(free, key=len)) < parts:
            return None
        for lock in most[:parts]:  # a lock counts its holders
            held.enter_context(lock)
        return free.index(most)


@contextmanager
def claim_one(names: Sequence[str], jobs: int = 1) -> Iterator[tuple[int, float]]:
    """The index of one of these GPUs, and this job's share of it when `jobs` run on them at once."""
    parts = max(1, _PARTS // math.ceil(jobs / len(names)))
    with ExitStack() as held:
        # One job waits at the front, so that others with smaller shares can't keep passing it.
        with _lock("queue", *sorted(names)):
            if (index := _take(names, parts, held)) is None:
                log.info("Waiting for a free GPU.")
            while index is None:
                time.sleep(0.5)
                index = _take(names, parts, held)
        yield index, parts / _PARTS
