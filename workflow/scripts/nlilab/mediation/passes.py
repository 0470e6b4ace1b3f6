"""One pass over a set of pairs. Its measurements go straight to disk, so it resumes, and its memory stays flat."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import torch

from nlilab.encoders.loading import Pretrained
from nlilab.mediation.traces import Trace, trace
from nlilab.training.batching import in_length_order
from nlilab.training.devices import within_memory
from nlilab.training.encoding import Encoded
from nlilab.training.progress import progress
from nlilab.training.resume import Resume, State

log = logging.getLogger(__name__)
PAIRS_A_BATCH = 8
Measure = Callable[[Trace, Trace], Mapping[str, torch.Tensor]]
"""From the runs of a pair's original and edited inputs to arrays, by name."""


def measure_batch(
    pairs: Sequence[Encoded], pretrained: Pretrained, measure: Measure, size: int
) -> list[dict[str, np.ndarray]]:
    """Each pair's measurements, from forward passes of `size` pairs."""
    return [
        {name: values.cpu().numpy() for name, values in measure(*runs).items()}
        for start in range(0, len(pairs), size)
        for runs in trace(pairs[start : start + size], pretrained)
    ]


def measure_pairs(
    pairs: Sequence[Encoded],
    pretrained: Pretrained,
    measure: Measure,
    shapes: Mapping[str, tuple[int, ...]],
    resume: Resume,
) -> dict[str, Path]:
    """By name: a .npy file [pairs, *shape] in the order of `pairs`. The files lie in `resume`'s folder."""
    resume = resume.under(pretrained.model.device.type)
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
        batches, size = in_length_order(np.array([len(pair) for pair in pairs]), PAIRS_A_BATCH), PAIRS_A_BATCH
        for indices in progress(batches[done:], len(batches), "pairs", done):
            batch = [pairs[index] for index in indices]
            found, size = within_memory(partial(measure_batch, batch, pretrained, measure), size)
            for index, arrays in zip(indices.tolist(), found, strict=True):
                for name, file in files.items():
                    file.seek(starts[name] + index * arrays[name].nbytes)
                    file.write(arrays[name].tobytes())
            done += 1
            between_batches()
    return paths
