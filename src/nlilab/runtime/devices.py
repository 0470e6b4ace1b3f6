"""Where a model runs, in what precision, and what to do when its memory runs out."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

import torch

from nlilab.errors import Crowded, InputError
from nlilab.runtime import nvidia
from nlilab.runtime.gpu_locks import claim_one, cuda_names

log = logging.getLogger(__name__)
T = TypeVar("T")
_SHARING = ContextVar("sharing", default=False)
"""Whether this job has only a share of its GPU's memory."""
_OUT_OF_MEMORY_SIGNS = ("MPS backend out of memory", "CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED")


def device_type(wanted: str = "auto") -> str:
    """`cuda`, `mps` or `cpu`. A GPU that torch can't use is an error, or a run would silently take far longer."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted in ("auto", "cuda") and not available["cuda"]:
        card = nvidia.first_card()
        if card:
            raise nvidia.unusable(card, "it finds no GPU" if torch.version.cuda else "it was built without CUDA")
    if wanted != "auto":
        if not available[wanted]:
            advice = "Run this on a machine that has one, or set device: cpu"
            raise InputError(f"device is {wanted}, and torch {torch.__version__} finds none here. {advice}")
        return wanted
    if not available["cuda"] and os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1"):
        log.warning("CUDA_VISIBLE_DEVICES names a GPU, but torch %s can't use it.", torch.__version__)
    return next(kind for kind, present in available.items() if present)


def named_device(wanted: str) -> torch.device:
    """The device for a name such as `auto` or `cuda:1`."""
    kind, _, index = wanted.partition(":")
    if kind not in ("auto", "cpu", "cuda", "mps") or (index and not index.isdigit()):
        raise InputError(f"device is {wanted!r}; use auto, cpu, mps, cuda, or one GPU such as cuda:1")
    return torch.device(device_type(kind), int(index) if index else None)


def _rounds_products(device: torch.device) -> bool:
    """Whether a matrix product loses digits that fp32 has and TF32 lacks."""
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
            message = str(error)  # torch has no class for most of CUDA's errors
            may_be_the_build = device.type == "cuda" and "out of memory" not in message
            if may_be_the_build and (card := nvidia.first_card()):
                raise nvidia.unusable(card, message.partition("\n")[0]) from error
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
    device = torch.device(device_type(wanted))
    share = 1.0
    with ExitStack() as stack:
        if device.type == "cuda":
            index, share = stack.enter_context(claim_one(cuda_names(torch.cuda.device_count()), jobs))
            device = torch.device("cuda", index)
            torch.cuda.set_device(device)
        elif device.type == "mps":
            index, _ = stack.enter_context(claim_one(["mps"]))
            device = torch.device("mps", index)
        if device.type != "cpu":
            stack.callback(getattr(torch, device.type).empty_cache)
            if share < 1:
                log.info("Running on %s, with %s of its memory.", device, f"{share:.0%}")
            else:
                log.info("Running on %s.", device)
        try:
            if share < 1:
                token = _SHARING.set(True)
                stack.callback(_SHARING.reset, token)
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
    if device.type == "mps":
        return "Apple's MPS"
    return f"the CPU (threads: {torch.get_num_threads()})"


def uses_bf16(precision: str, device: torch.device) -> bool:
    """`auto` takes bf16 only where the hardware has it: emulated, it is slower than fp32."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def is_out_of_memory(error: BaseException | None) -> bool:
    if isinstance(error, torch.OutOfMemoryError):
        return True
    # Only torch's allocator for CUDA has an exception of its own for this.
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _OUT_OF_MEMORY_SIGNS)


def within_memory(attempt: Callable[[int], T], size: int) -> tuple[T, int]:
    """Call `attempt(size)`, halving the size until the device's memory is enough. Also returns that size."""
    while True:
        try:
            return attempt(size), size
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
