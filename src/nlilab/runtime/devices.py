"""Where a model runs, in what precision, and what to do when its memory runs out."""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

import torch

from nlilab.errors import Crowded, InputError
from nlilab.runtime.gpu_locks import claim_one, cuda_names

log = logging.getLogger(__name__)
T = TypeVar("T")
_SHARING = ContextVar("sharing", default=False)
_BEFORE_TURING = ("V100", "P100", "P40", "GTX 10", "TITAN V", "TITAN X", "Quadro P")
"""Cards that CUDA 13 has dropped."""
_BLACKWELL = ("B200", "B300", "GeForce RTX 50", "Blackwell")
"""Cards that are too new for CUDA 12.6."""
_MISMATCH = 18
"""The exit status of nvidia-smi when the driver has been upgraded, and the old one is still loaded."""


def _nvidia_cards() -> list[tuple[str, str]]:
    """The name and the driver's version of each NVIDIA card that the user has not hidden."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (program := shutil.which("nvidia-smi")):
        return []
    query = [program, "--query-gpu=name,driver_version", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, encoding="utf-8", errors="replace")
    if answer.returncode == _MISMATCH:
        raise InputError("the NVIDIA driver does not match its libraries. Restart the machine, or set device: cpu")
    lines = answer.stdout.splitlines() if answer.returncode == 0 else []
    return [(name, driver) for name, _, driver in (line.rpartition(", ") for line in lines) if name]


def _unusable(card: str, driver: str, cause: str) -> InputError:
    release, build = int(driver.partition(".")[0]), 'build of torch (see "CUDA builds" in docs/cluster.md)'
    if release < 580 and any(model in card for model in _BLACKWELL):
        advice = f"Upgrade the driver to release 580 or later, and use the cu130 {build}"
    elif release < 525:
        advice = f"Upgrade the driver to release 525 or later, and install the cu126 {build}"
    elif release < 580 or any(model in card for model in _BEFORE_TURING):
        advice = f"Install the cu126 {build}"
    else:
        advice = f"Install the cu130 {build}"
    if advice.startswith(f"Install the cu{(torch.version.cuda or '').replace('.', '')} "):
        advice = "This build suits it, so check that it is free, and that you are allowed to use it"
    return InputError(
        f"this machine has a GPU, {card} with driver {driver}, and torch {torch.__version__} can't run on it "
        f"({cause}). {advice}. To use the CPU instead, set device: cpu"
    )


def device_type(wanted: str = "auto") -> str:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted in ("auto", "cuda") and not available["cuda"]:
        for card in _nvidia_cards():
            raise _unusable(*card, "it finds no GPU" if torch.version.cuda else "it was built without CUDA")
    if wanted != "auto":
        if not available[wanted]:
            advice = "Run this on a machine that has one, or set device: cpu"
            raise InputError(f"device is {wanted}, and torch {torch.__version__} finds none here. {advice}")
        return wanted
    if not available["cuda"] and os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1"):
        log.warning("CUDA_VISIBLE_DEVICES names a GPU, but torch %s can't use it.", torch.__version__)
    return next(kind for kind, present in available.items() if present)


def named_device(wanted: str) -> torch.device:
    kind, _, index = wanted.partition(":")
    if kind not in ("auto", "cpu", "cuda", "mps") or not (index or "0").isdigit():
        raise InputError(f"device is {wanted!r}; use auto, cpu, mps, cuda, or one GPU such as cuda:1")
    return torch.device(device_type(kind), int(index) if index else None)


def _rounds_products(device: torch.device) -> bool:
    values = torch.full((256, 256), 1 + 2**-15, dtype=torch.float32, device=device)
    return not torch.equal(values @ torch.eye(256, dtype=torch.float32, device=device), values)


@contextmanager
def true_fp32(device: torch.device) -> Iterator[None]:
    """Inside it, fp32 is computed with all its digits, whatever the environment or the caller has set.

    It tries a product first, which also shows whether this build of torch can run on the device at all.
    """
    with ExitStack() as undo, torch.autocast(device.type, enabled=False):
        for products in (torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.mkldnn.matmul):
            undo.callback(setattr, products, "fp32_precision", products.fp32_precision)
            products.fp32_precision = "ieee"
        try:
            rounds = _rounds_products(device)
        except RuntimeError as error:
            for card in _nvidia_cards() if device.type == "cuda" and "out of memory" not in str(error) else ():
                raise _unusable(*card, str(error).partition("\n")[0]) from error
            raise
        if rounds:
            raise InputError(
                f"{describe(device)} rounds fp32 products, which moves effects. Unset NVIDIA_TF32_OVERRIDE"
            )
        yield


@contextmanager
def claim_device(wanted: str = "auto", jobs: int = 1) -> Iterator[torch.device]:
    """The device to run on, in `true_fp32`. It waits until a GPU has room.

    `jobs` is how many may run at once. If there are more than CUDA GPUs, each gets an equal share of one GPU's memory,
    and raises `Crowded` if that is too little.
    """
    device, share = torch.device(device_type(wanted)), 1.0
    with ExitStack() as stack:
        if device.type == "cuda":
            index, share = stack.enter_context(claim_one(cuda_names(torch.cuda.device_count()), jobs))
            torch.cuda.set_device(device := torch.device("cuda", index))
        elif device.type == "mps":
            device = torch.device("mps", stack.enter_context(claim_one(["mps"]))[0])
        if device.type != "cpu":
            stack.callback(getattr(torch, device.type).empty_cache)
            log.info("Running on %s%s.", device, f", with {share:.0%} of its memory" * (share < 1))
        try:
            if share < 1:
                stack.callback(_SHARING.reset, _SHARING.set(True))
                stack.callback(torch.cuda.set_per_process_memory_fraction, 1.0, device)
                torch.cuda.set_per_process_memory_fraction(share, device)
            with true_fp32(device):
                yield device
        except (RuntimeError, InputError) as error:
            if share < 1 and (is_out_of_memory(error) or is_out_of_memory(error.__cause__)):
                raise Crowded from None
            if is_out_of_memory(error):
                advice = "Free it of other programs, or use a smaller model or a larger GPU."
                raise InputError(f"the GPU is out of memory. {advice}\n{error}") from None
            raise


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


def is_out_of_memory(error: BaseException | None) -> bool:
    """Only torch's allocator for CUDA has an exception of its own for this."""
    signs = ("MPS backend out of memory", "CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    if not isinstance(error, RuntimeError):
        return False
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def within_memory(work: Callable[[int], T], size: int) -> tuple[T, int]:
    """Call `work(size)`, halving the size until the device's memory is enough. Also returns the size that fitted."""
    while True:
        try:
            return work(size), size
        except RuntimeError as error:
            # A smaller size changes the last digits, and sharing a GPU must not.
            if not is_out_of_memory(error) or _SHARING.get():
                raise
            if size == 1:
                advice = "Lower max_length, or use a smaller encoder or a larger GPU."
                raise InputError(f"the GPU is out of memory even for one item at a time. {advice}\n{error}") from None
        # Only now does the exception let go of the failed attempt's tensors.
        size = (size + 1) // 2
        log.warning("The GPU is out of memory: trying again with %d items at a time.", size)
        torch.cuda.empty_cache()
