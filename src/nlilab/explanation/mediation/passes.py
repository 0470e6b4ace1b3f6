"""One pass over a set of pairs. If it can resume, its measurements go straight to disk, so memory stays flat."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import torch

from nlilab.models.encoding import in_length_order
from nlilab.progress import progress
from nlilab.runtime.devices import within_memory
from nlilab.runtime.resume import Resume, State

log = logging.getLogger(__name__)
PAIRS_A_BATCH = 8
SizedPair = TypeVar("SizedPair", bound=Sized)
"""A minimal pair as tokens. Its length is that of its longer input."""
T = TypeVar("T")
Measure = Callable[[Sequence[SizedPair]], Iterable[Mapping[str, torch.Tensor]]]
"""From a few pairs to each one's arrays, by name."""
Arrays = dict[str, np.ndarray]
Shapes = Mapping[str, tuple[int, ...]]
"""By name, the shape of each array that is measured on one pair."""


def resume_of(part: str, resume: Resume | None) -> Resume | None:
    """For a step that makes several passes, each of which saves its state apart."""
    return resume and replace(resume, folder=resume.folder / part.replace(" ", "_"))


def log_resumption(batches_done: int, pair_count: int) -> None:
    log.info("Resuming after %d of %d pairs.", min(batches_done * PAIRS_A_BATCH, pair_count), pair_count)


def batches_of(pairs: Sequence[Sized]) -> list[np.ndarray]:
    """The indices of the pairs in each batch. Pairs of like length go together."""
    return in_length_order(np.array([len(pair) for pair in pairs]), PAIRS_A_BATCH)


def in_parts(
    function: Callable[[Sequence[SizedPair]], Iterable[T]], batch: Sequence[SizedPair], size: int
) -> tuple[list[T], int]:
    """All that `function` gives, from `size` pairs at a time or as many as fit in memory. Also returns that number."""

    def attempt(size: int) -> list[T]:
        values: list[T] = []
        for start in range(0, len(batch), size):
            values.extend(function(batch[start : start + size]))
        return values

    return within_memory(attempt, size)


def measured(measure: Measure[SizedPair], pairs: Sequence[SizedPair]) -> Iterator[Arrays]:
    """Each pair's arrays, as NumPy's."""
    for arrays in measure(pairs):
        yield {name: values.float().cpu().numpy() for name, values in arrays.items()}


def _by_batch(
    pairs: Sequence[SizedPair], measure: Measure[SizedPair], description: str, done: int = 0
) -> Iterator[dict[int, Arrays]]:
    """For each batch after the first `done`: its pairs' arrays, by their indices."""
    batches = batches_of(pairs)
    size = PAIRS_A_BATCH
    for indices in progress(batches[done:], len(batches), description, done):
        arrays, size = in_parts(partial(measured, measure), [pairs[index] for index in indices], size)
        yield dict(zip(indices.tolist(), arrays, strict=True))


def measure_pairs(
    pairs: Sequence[SizedPair], measure: Measure[SizedPair], shapes: Shapes, description: str, resume: Resume | None
) -> Arrays:
    """By name, an array [pairs, *shape]. With `resume`, they are mapped from files in its folder."""
    if resume:
        return _measure_to_disk(pairs, measure, shapes, description, resume)
    whole = {name: np.empty((len(pairs), *shape), np.float32) for name, shape in shapes.items()}
    for batch in _by_batch(pairs, measure, description):
        for index, arrays in batch.items():
            for name, values in whole.items():
                values[index] = arrays[name]
    return whole


def _start_or_resume(pair_count: int, shapes: Shapes, resume: Resume) -> int:
    """Make an empty file for each array, unless an earlier attempt has begun them. Returns how many batches it did."""
    paths = {name: resume.path(f"{name}.npy") for name in shapes}
    saved = resume.load()
    if saved and all(path.exists() for path in paths.values()):
        log_resumption(saved["batches"], pair_count)
        return saved["batches"]
    resume.path().unlink(missing_ok=True)
    resume.folder.mkdir(parents=True, exist_ok=True)
    for name, path in paths.items():
        np.lib.format.open_memmap(path, "w+", np.float32, (pair_count, *shapes[name]))
    return 0


def _measure_to_disk(
    pairs: Sequence[SizedPair], measure: Measure[SizedPair], shapes: Shapes, description: str, resume: Resume
) -> Arrays:
    done_before = _start_or_resume(len(pairs), shapes, resume)
    done = done_before
    paths = {name: resume.path(f"{name}.npy") for name in shapes}
    header_sizes = {name: np.load(path, mmap_mode="r").offset for name, path in paths.items()}

    with ExitStack() as stack:
        # Not through the memory maps, which would grow with the pairs, and crash on a full disk.
        files = {name: stack.enter_context(path.open("r+b")) for name, path in paths.items()}

        def state() -> State:
            for file in files.values():
                file.flush()
                os.fsync(file.fileno())
            return {"batches": done}

        between_batches = stack.enter_context(resume.saving(state))
        for batch in _by_batch(pairs, measure, description, done):
            for index, arrays in batch.items():
                for name, file in files.items():
                    file.seek(header_sizes[name] + index * arrays[name].nbytes)
                    file.write(arrays[name].tobytes())
            done += 1
            between_batches()
        if done > done_before:  # however short this pass was, since a step can be many short ones
            resume.save(state())
    return {name: np.load(path, mmap_mode="r") for name, path in paths.items()}
