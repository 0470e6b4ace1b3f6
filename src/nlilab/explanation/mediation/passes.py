"""One pass over a set of pairs. In a job its measurements go straight to disk, so it resumes, in flat memory."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

from nlilab.models.encoding import in_length_order
from nlilab.progress import progress
from nlilab.runtime.devices import within_memory
from nlilab.runtime.resume import Resume, State

log = logging.getLogger(__name__)
PAIRS_A_BATCH = 8
Pair = TypeVar("Pair", bound=Sized)
Value = TypeVar("Value")
Measure = Callable[[Sequence[Pair]], Iterable[Mapping[str, torch.Tensor]]]
"""From a few pairs to each one's arrays, by name."""


def batches_of(pairs: Sequence[Sized]) -> list[np.ndarray]:
    return in_length_order(np.array([len(pair) for pair in pairs]), PAIRS_A_BATCH)


def in_parts(
    work: Callable[[Sequence[Pair]], Iterable[Value]], batch: Sequence[Pair], size: int
) -> tuple[list[Value], int]:
    """All that `work` gives, from `size` pairs at a time or as many as fit in memory. Also returns that number."""

    def whole(size: int) -> list[Value]:
        return [value for start in range(0, len(batch), size) for value in work(batch[start : start + size])]

    return within_memory(whole, size)


def measured(measure: Measure[Pair], pairs: Sequence[Pair]) -> Iterator[dict[str, np.ndarray]]:
    for arrays in measure(pairs):
        yield {name: values.float().cpu().numpy() for name, values in arrays.items()}


def _by_batch(
    pairs: Sequence[Pair], measure: Measure[Pair], what: str, done: int = 0
) -> Iterator[Iterable[tuple[int, dict[str, np.ndarray]]]]:
    """For each batch after the first `done`: its pairs' indices, each with its arrays."""
    batches, size = batches_of(pairs), PAIRS_A_BATCH
    for indices in progress(batches[done:], len(batches), what, done):
        arrays, size = in_parts(partial(measured, measure), [pairs[index] for index in indices], size)
        yield zip(indices.tolist(), arrays, strict=True)


def measure_pairs(
    pairs: Sequence[Pair],
    measure: Measure[Pair],
    shapes: Mapping[str, tuple[int, ...]],
    what: str,
    resume: Resume | None,
) -> dict[str, np.ndarray]:
    """By name, an array [pairs, *shape]. With `resume`, they are mapped from files in its folder."""
    if resume:
        return _on_disk(pairs, measure, shapes, what, resume)
    whole = {name: np.empty((len(pairs), *shape), np.float32) for name, shape in shapes.items()}
    for index, arrays in chain.from_iterable(_by_batch(pairs, measure, what)):
        for name, values in whole.items():
            values[index] = arrays[name]
    return whole


def _on_disk(
    pairs: Sequence[Pair], measure: Measure[Pair], shapes: Mapping[str, tuple[int, ...]], what: str, resume: Resume
) -> dict[str, np.ndarray]:
    paths = {name: resume.path(f"{name}.npy") for name in shapes}
    saved = resume.load()
    if saved and all(path.exists() for path in paths.values()):
        done = saved["batches"]
        log.info("Resuming after %d of %d pairs.", min(done * PAIRS_A_BATCH, len(pairs)), len(pairs))
    else:
        done = 0
        resume.path().unlink(missing_ok=True)
        resume.folder.mkdir(parents=True, exist_ok=True)
        for name, path in paths.items():
            np.lib.format.open_memmap(path, "w+", np.float32, (len(pairs), *shapes[name]))
    starts = {name: np.load(path, mmap_mode="r").offset for name, path in paths.items()}

    with ExitStack() as stack:
        # Not through the memory maps, which would grow with the pairs, and crash on a full disk.
        files = {name: stack.enter_context(path.open("r+b")) for name, path in paths.items()}

        def state() -> State:
            for file in files.values():
                file.flush()
                os.fsync(file.fileno())
            return {"batches": done}

        between_batches = stack.enter_context(resume.saving(state))
        for batch in _by_batch(pairs, measure, what, done):
            for index, arrays in batch:
                for name, file in files.items():
                    file.seek(starts[name] + index * arrays[name].nbytes)
                    file.write(arrays[name].tobytes())
            done += 1
            between_batches()
    return {name: np.load(path, mmap_mode="r") for name, path in paths.items()}
