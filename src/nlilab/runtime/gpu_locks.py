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
"""How many locks each GPU has. Two, three, four or six jobs can share them equally."""


def cuda_names(count: int) -> list[str]:
    """Names that mean the same GPUs in every process, however CUDA_VISIBLE_DEVICES renumbers them."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [str(index) for index in range(count)]
    if visible:
        names = [name.strip() for name in visible.split(",")][:count]
    # Slurm gives each of its jobs other GPUs, and may number them all from 0.
    prefix = os.environ.get("SLURM_JOB_ID", "cuda")
    return [f"{prefix}-{name}" for name in names]


def _digest(*words: object) -> str:
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def _lock(*name: object) -> FileLock:
    # Unlike a user's name, the home folder is known on every system, and in a container that has no such user.
    user = _digest(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises where there is no such user)
    return FileLock(Path(tempfile.gettempdir(), f"nlilab-devices-{user}", _digest(*name)))


def _acquire_free_parts(name: str, stack: ExitStack) -> list[FileLock]:
    """The parts of a GPU that no job holds. They are held until `stack` closes."""
    free = []
    for part in range(_PARTS):
        lock = _lock(name, part)
        with suppress(Timeout):
            free.append(stack.enter_context(lock.acquire(blocking=False)))
    return free


def _take(names: Sequence[str], parts: int, held: ExitStack) -> int | None:
    """Hold that many parts of the GPU that has the most free, and return its index. None if it has too few."""
    with ExitStack() as looking:
        free_by_gpu = [_acquire_free_parts(name, looking) for name in names]
        most_free = max(free_by_gpu, key=len)
        if len(most_free) < parts:
            return None
        # A lock counts its holders, so these stay held when `looking` lets go.
        for lock in most_free[:parts]:
            held.enter_context(lock)
        return free_by_gpu.index(most_free)


@contextmanager
def claim_one(names: Sequence[str], jobs: int = 1) -> Iterator[tuple[int, float]]:
    """The index of one of these GPUs, and this job's share of it when `jobs` run on them at once."""
    jobs_a_gpu = math.ceil(jobs / len(names))
    parts = max(1, _PARTS // jobs_a_gpu)
    with ExitStack() as held:
        # One job waits at the front, so that others with smaller shares can't keep passing it.
        with _lock("queue", *sorted(names)):
            index = _take(names, parts, held)
            if index is None:
                log.info("Waiting for a free GPU.")
            while index is None:
                time.sleep(0.5)
                index = _take(names, parts, held)
        yield index, parts / _PARTS
