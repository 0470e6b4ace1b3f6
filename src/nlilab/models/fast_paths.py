"""Keep each fast path of scoring only where it gives the scores of plain calls, on the extremes of the run's inputs.

The paths are compared in fp32 even for a model in half precision, whose rounding would hide a real difference.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

from nlilab.errors import InputError
from nlilab.models.scorer import Pair, Scorer, Tokens

_HALF = (torch.bfloat16, torch.float16)
_BATCH_TRIED = 3
_BATCH_TOLERANCE = 1e-3
_RELATIVE_ROUNDING = 1e-5
_MOST_ROUNDING = 0.15
"""Of a probability: how far half precision may move it."""


class _InFp32(TorchFunctionMode):
    """Computes in fp32 with weights that stay as they are. Each is converted only while it is used."""

    def __torch_function__(self, function: Callable, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if function.__name__ != "__get__":  # a tensor's shape or type
            arguments, options = tree_map(_widened, (arguments, options))
        return function(*arguments, **options or {})


def _widened(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.float() if value.dtype in _HALF else value
    return torch.float32 if isinstance(value, torch.dtype) and value in _HALF else value


def _is_rounded(scorer: Scorer) -> bool:
    return scorer.model.dtype in _HALF or torch.is_autocast_enabled(scorer.model.device.type)


@contextmanager
def _exactly(scorer: Scorer) -> Iterator[None]:
    if not _is_rounded(scorer):
        yield
        return
    scorer.forget_states()
    try:
        with torch.autocast(scorer.model.device.type, enabled=False), _InFp32():
            yield
    finally:
        scorer.forget_states()


def _extremes(scorer: Scorer, pairs: Sequence[Pair], inputs: Sequence[Tokens]) -> list[Pair]:
    """The longest and the shortest of those that take each route."""
    routes = defaultdict(list)
    for number in sorted(range(len(inputs)), key=lambda number: len(inputs[number])):
        routes[scorer.route(inputs[number])].append(pairs[number])
    return list(dict.fromkeys(pair for route in routes.values() for pair in (route[-1], route[0])))


def _plain(scorer: Scorer, pairs: Sequence[Pair]) -> torch.Tensor:
    """[pairs, labels], one at a time and with no shortcut."""
    scorer.shortcuts = False
    return torch.cat([scorer.scores([tokens]) for tokens in scorer.encode(pairs)])


def _with_shortcuts(scorer: Scorer, pairs: Sequence[Pair]) -> torch.Tensor:
    """[pairs, labels]. The shortest is padded to the longest, which no batch of the run goes beyond."""
    scorer.shortcuts = True
    inputs, batches, scores = scorer.encode(pairs), defaultdict(list), dict[int, torch.Tensor]()
    for number, tokens in enumerate(inputs):
        batches[tokens.kind].append(number)
    for batch in batches.values():
        scores.update(zip(batch, scorer.scores([inputs[number] for number in batch]), strict=True))
    return torch.stack([scores[number] for number in range(len(pairs))])


def _alike(scorer: Scorer, found: torch.Tensor, expected: torch.Tensor) -> bool:
    return bool((found - expected).abs().max() <= scorer.tolerance + _RELATIVE_ROUNDING * expected.abs().max())


def _probability_gap(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found.softmax(dim=-1) - expected.softmax(dim=-1)).abs().max())


def _runnable(scorer: Scorer, pairs: Sequence[Pair]) -> torch.Tensor:
    try:
        return _plain(scorer, pairs)
    except InputError:
        raise
    except Exception as error:  # whatever an architecture raises when it wants more than text
        if isinstance(error, torch.OutOfMemoryError):
            raise
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        raise InputError(f"{scorer.name} can't be run on a pair of texts ({cause})") from error


def _exact(scorer: Scorer, pairs: Sequence[Pair], plain: torch.Tensor) -> torch.Tensor | None:
    """The plain scores in fp32. None where that can't be had, as with kernels that take only half precision."""
    if not _is_rounded(scorer):
        return plain
    try:
        with _exactly(scorer):
            return _plain(scorer, pairs)
    except (RuntimeError, ValueError):
        return None


def _shortcuts_hold(scorer: Scorer, pairs: Sequence[Pair], plain: torch.Tensor, exact: torch.Tensor) -> bool:
    try:
        with _exactly(scorer):
            if not (_alike(scorer, _with_shortcuts(scorer, pairs), exact) and scorer.resumes_faithfully(pairs[0])):
                return False
        return not _is_rounded(scorer) or _probability_gap(_with_shortcuts(scorer, pairs), plain) <= _MOST_ROUNDING
    except Exception:  # whatever an architecture raises when it has no padding, or no states to reuse
        return False


def _batching_holds(scorer: Scorer, inputs: Sequence[Tokens]) -> bool:
    """Whether inputs of one length leave each other's scores alone, which dynamic quantization doesn't."""
    kinds = defaultdict(list)
    for tokens in inputs:
        kinds[tokens.kind, len(tokens)].append(tokens)
    batch = max(kinds.values(), key=len)[:_BATCH_TRIED]
    if len(batch) == 1:
        return True
    try:
        with _exactly(scorer):
            return torch.allclose(scorer.scores(batch)[-1:], scorer.scores(batch[-1:]), rtol=0, atol=_BATCH_TOLERANCE)
    except torch.OutOfMemoryError:
        return False


def checked_inputs(scorer: Scorer, pairs: Sequence[Pair]) -> list[Tokens]:
    """The pairs as the model takes them, with the scorer set to use only the fast paths that hold on them."""
    scorer.shortcuts = True
    inputs = scorer.encode(pairs)
    extremes = _extremes(scorer, pairs, inputs)
    plain = _runnable(scorer, extremes)
    exact = _exact(scorer, extremes, plain)
    if exact is not None and scorer.rounded_on_request and (gap := _probability_gap(plain, exact)) > _MOST_ROUNDING:
        raise InputError(
            f"bf16 moves a probability of {scorer.name} by {100 * gap:.0f} points on the longest or the shortest "
            "input, which is too much to pass for rounding. Score it with the precision fp32"
        )
    scorer.shortcuts = exact is not None and _shortcuts_hold(scorer, extremes, plain, exact)
    if not scorer.shortcuts:
        inputs = scorer.encode(pairs)
    scorer.batched = exact is None or _batching_holds(scorer, inputs)
    return inputs
