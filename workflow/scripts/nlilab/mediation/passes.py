"""One pass over a set of pairs. Its measurements go straight to disk, so it resumes, and its memory stays flat."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from nlilab.training.batching import in_length_order
from nlilab.training.devices import within_memory
from nlilab.training.progress import progress
from nlilab.training.resume import Resume, State

log = logging.getLogger(__name__)
PAIRS_A_BATCH = 8
Pair = TypeVar("Pair", bound=Sized)
Found = TypeVar("Found")
Measure = Callable[[Sequence[Pair]], Iterable[Mapping[str, torch.Tensor]]]
"""From a few pairs to each one's arrays, by name."""


def batches_of(pairs: Sequence[Sized]) -> list[np.ndarray]:
    return in_length_order(np.array([len(pair) for pair in pairs]), PAIRS_A_BATCH)


def in_parts(
    work: Callable[[Sequence[Pair]], Iterable[Found]], batch: Sequence[Pair], size: int
) -> tuple[list[Found], int]:
    """All that `work` gives, from `size` pairs at a time or as many as fit in memory. Also returns that number."""

    def whole(size: int) -> list[Found]:
        return [found for start in range(0, len(batch), size) for found in work(batch[start : start + size])]

    return within_memory(whole, size)


def measured(measure: Measure[Pair], pairs: Sequence[Pair]) -> Iterator[dict[str, np.ndarray]]:
    for found in measure(pairs):
        yield {name: values.float().cpu().numpy() for name, values in found.items()}


def measure_pairs(
    pairs: Sequence[Pair],
    measure: Measure[Pair],
    shapes: Mapping[str, tuple[int, ...]],
    device: torch.device,
    resume: Resume,
) -> dict[str, Path]:
    """By name: a .npy file [pairs, *shape] in the order of `pairs`. The files lie in `resume`'s folder."""
    resume = resume.under(device.type)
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
        batches, size = batches_of(pairs), PAIRS_A_BATCH
        for indices in progress(batches[done:], len(batches), "pairs", done):
            found, size = in_parts(partial(measured, measure), [pairs[index] for index in indices], size)
            for index, arrays in zip(indices.tolist(), found, strict=True):
                for name, file in files.items():
                    file.seek(starts[name] + index * arrays[name].nbytes)
                    file.write(arrays[name].tobytes())
            done += 1
            between_batches()
    return paths
