"""Where a model runs, in what precision it trains, and what to do when its memory runs out."""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import torch
from filelock import FileLock, Timeout

from nlilab.errors import InputError

log = logging.getLogger(__name__)
T = TypeVar("T")


def device_type(wanted: str = "auto") -> str:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted != "auto":
        if not available[wanted]:
            raise InputError(f"device is {wanted}, and torch {torch.__version__} finds none here")
        return wanted
    if not available["cuda"] and os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1"):
        log.warning("CUDA_VISIBLE_DEVICES names a GPU, but torch %s can't use it.", torch.__version__)
    return next(kind for kind, present in available.items() if present)


@contextmanager
def claim_device(wanted: str = "auto") -> Iterator[torch.device]:
    """The device to run on. A GPU is this job's alone until it leaves, and it waits for one to be free."""
    kind = device_type(wanted)
    if kind == "cpu":
        yield torch.device(kind)
        return
    with claim_one(_cuda_names(torch.cuda.device_count()) if kind == "cuda" else [kind]) as index:
        if kind == "cuda":
            torch.cuda.set_device(index)
        log.info("Running on %s:%d.", kind, index)
        yield torch.device(kind, index)


def _cuda_names(count: int) -> list[str]:
    """Names that mean the same GPUs in every process, however CUDA_VISIBLE_DEVICES renumbers them."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [name.strip() for name in visible.split(",")][:count] if visible else map(str, range(count))
    # Slurm gives each of its jobs other GPUs, and may number them all from 0.
    return [f"{os.environ.get('SLURM_JOB_ID', 'cuda')}-{name}" for name in names]


@contextmanager
def claim_one(names: Sequence[str]) -> Iterator[int]:
    """The index of a name that no other process of this user holds. A process that dies lets go of its own."""
    folder = Path(tempfile.gettempdir(), f"nlilab-devices-{os.getuid()}")
    locks = [FileLock(folder / quote(name, safe="")) for name in names]
    if (index := _first_free(locks)) is None:
        log.info("Waiting for a free GPU.")
    while index is None:
        time.sleep(0.5)
        index = _first_free(locks)
    try:
        yield index
    finally:
        locks[index].release()


def _first_free(locks: Sequence[FileLock]) -> int | None:
    for index, lock in enumerate(locks):
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return index
    return None


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple's MPS" if device.type == "mps" else f"the CPU (threads: {torch.get_num_threads()})"


def uses_bf16(precision: str, device: torch.device) -> bool:
    """`auto` takes bf16 only where the hardware has it: emulated, it is slower than fp32."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def within_memory(work: Callable[[int], T], size: int) -> tuple[T, int]:
    """Call `work(size)`, halving the size until the device's memory is enough. Also returns the size that fitted."""
    while True:
        try:
            return work(size), size
        except RuntimeError as error:
            # MPS has no exception of its own for this.
            if not (isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)):
                raise
            if size == 1:
                advice = "Lower max_length, or use a smaller encoder or a larger GPU."
                raise InputError(f"the GPU is out of memory even for one item at a time. {advice}\n{error}") from None
        # Only now does the exception let go of the failed attempt's tensors.
        size = (size + 1) // 2
        log.warning("The GPU is out of memory: trying again with %d items at a time.", size)
        torch.cuda.empty_cache()
