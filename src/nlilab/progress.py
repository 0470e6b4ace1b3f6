"""Progress bars."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(steps: Iterable[T], total: int, description: str, done: int = 0) -> Iterable[T]:
    """Redrawn rarely when it goes to a file. `steps` are those that remain after `done`."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    every = 0.5 if watched else 30
    return tqdm(steps, description, total, initial=done, mininterval=every, delay=0 if watched else every, leave=False)
