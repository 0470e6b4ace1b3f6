"""Training steps as CUDA graphs. In a small batch, launching each kernel from Python takes longer than running it."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from nlilab.models.encoding import Batch

log = logging.getLogger(__name__)


@contextmanager
def repeatable() -> Iterator[None]:
    """Use kernels whose sums come out the same each time, whatever else the GPU runs.

    It also rules out cuDNN's attention, which makes a new plan for each shape.
    """
    checks = torch.utils.deterministic
    with ExitStack() as undo, sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        undo.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
        undo.callback(setattr, checks, "fill_uninitialized_memory", checks.fill_uninitialized_memory)
        torch.set_deterministic_debug_mode("error")
        checks.fill_uninitialized_memory = False
        yield


@contextmanager
def _without_waiting() -> Iterator[None]:
    """A wait for the device raises in Python. In CUDA it would spoil the recording beyond repair."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # torch says that this mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


class _Recorded(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[torch.Tensor]
    """The tensors that the graph reads. Each batch is copied into them."""
    outcome: torch.Tensor
    """The tensor that the graph writes."""


class Graphs:
    """One recording of a step for each shape of batch. They share their memory, since one runs at a time."""

    def __init__(
        self, gradient: Callable[[Sequence[tuple[Batch, torch.Tensor]]], torch.Tensor], update: Callable[[], None]
    ) -> None:
        self._gradient = gradient
        self._update = update
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream()
        self._by_shape: dict[tuple[torch.Size, ...], _Recorded] = {}

    def _record(self, batch: Batch, targets: torch.Tensor, inputs: list[torch.Tensor]) -> _Recorded:
        graph = torch.cuda.CUDAGraph()
        with torch.random.fork_rng(devices=[targets.device]):
            if not self._by_shape:  # what the libraries set up on first use can't be recorded
                torch.cuda.synchronize()
                with torch.cuda.stream(self._stream):
                    self._gradient([(batch, targets)])
            with torch.cuda.graph(graph, self._pool, self._stream), _without_waiting():
                outcome = self._gradient([(batch, targets)])
                self._update()
        return _Recorded(graph, inputs, outcome)

    def replay(self, batch: Batch, targets: torch.Tensor) -> torch.Tensor | None:
        """Take a step, and return what `gradient` does. None says that it can't be recorded, and was not taken."""
        inputs = [*batch.inputs.values(), batch.summary, batch.spans, targets]
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._by_shape:
            try:
                self._by_shape[shapes] = self._record(batch, targets, inputs)
            except RuntimeError as error:  # too little memory, or a model that reads its tensors' values
                log.info("Going on without CUDA graphs, more slowly: %s", str(error).partition("\n")[0])
                return None
        recorded = self._by_shape[shapes]
        for graph_input, tensor in zip(recorded.inputs, inputs, strict=True):
            graph_input.copy_(tensor)
        recorded.graph.replay()
        return recorded.outcome.clone()
