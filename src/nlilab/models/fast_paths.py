"""Keep each fast path of scoring only where it gives the scores of plain calls, on the extremes of the run's inputs.

The paths are compared in fp32 even for a model in half precision, whose rounding would hide a real difference.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

from nlilab.errors import InputError
from nlilab.models.placement import has_plain_weights
from nlilab.models.scorer import Pair, Scorer, Tokens
from nlilab.runtime.onednn import fast_linear

_HALF = (torch.bfloat16, torch.float16)
_TRIAL_BATCH_SIZE = 3
_BATCH_TOLERANCE = 1e-3
_RELATIVE_ROUNDING = 1e-5
_MOST_ROUNDING = 0.15
"""How far half precision may move a probability."""


class _InFp32(TorchFunctionMode):
    """Computes in fp32 with weights that stay as they are. Each is converted only while it is used."""

    def __torch_function__(
        self, function: Callable, types: tuple, arguments: tuple = (), options: dict | None = None
    ) -> object:
        if function.__name__ != "__get__":  # a tensor's shape or type
            arguments, options = tree_map(_widened, (arguments, options))
        return function(*arguments, **(options or {}))


def _widened(value: object) -> object:
    """A tensor or a dtype of half precision as fp32. Anything else is returned as it is."""
    if isinstance(value, torch.Tensor) and value.dtype in _HALF:
        return value.float()
    if isinstance(value, torch.dtype) and value in _HALF:
        return torch.float32
    return value


def _is_half_precision(scorer: Scorer) -> bool:
    return scorer.model.dtype in _HALF or torch.is_autocast_enabled(scorer.device.type)


@contextmanager
def in_fp32(scorer: Scorer) -> Iterator[None]:
    if not _is_half_precision(scorer):
        yield
        return
    scorer.forget_states()
    try:
        with torch.autocast(scorer.device.type, enabled=False):  # noqa: SIM117 (`fast_linear` looks at the autocast)
            with _InFp32() if scorer.model.dtype in _HALF else fast_linear(scorer.device):
                yield
    finally:
        scorer.forget_states()


def _extremes(scorer: Scorer, pairs: Sequence[Pair], inputs: Sequence[Tokens]) -> list[Pair]:
    """The longest and the shortest of the pairs that take each route."""
    by_route: dict[Hashable, list[Pair]] = defaultdict(list)
    for index in sorted(range(len(inputs)), key=lambda index: len(inputs[index])):
        by_route[scorer.route(inputs[index])].append(pairs[index])
    extremes = []
    for shortest_first in by_route.values():
        extremes += [shortest_first[-1], shortest_first[0]]
    return list(dict.fromkeys(extremes))


def _plain_scores(scorer: Scorer, pairs: Sequence[Pair]) -> torch.Tensor:
    """[pairs, labels], one at a time and with no shortcut."""
    scorer.shortcuts = False
    return torch.cat([scorer.scores([tokens]) for tokens in scorer.encode(pairs)])


def _shortcut_scores(scorer: Scorer, pairs: Sequence[Pair]) -> torch.Tensor:
    """[pairs, labels]. The shortest is padded to the longest, which no batch of the run goes beyond."""
    scorer.shortcuts = True
    inputs = scorer.encode(pairs)
    batches: dict[Hashable, list[int]] = defaultdict(list)
    for index, tokens in enumerate(inputs):
        batches[tokens.batch_key].append(index)
    scores: dict[int, torch.Tensor] = {}
    for batch in batches.values():
        batch_scores = scorer.scores([inputs[index] for index in batch])
        scores.update(zip(batch, batch_scores, strict=True))
    return torch.stack([scores[index] for index in range(len(pairs))])


def _are_alike(scorer: Scorer, found: torch.Tensor, expected: torch.Tensor) -> bool:
    allowed = scorer.tolerance + _RELATIVE_ROUNDING * expected.abs().max()
    return bool((found - expected).abs().max() <= allowed)


def _probability_gap(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found.softmax(dim=-1) - expected.softmax(dim=-1)).abs().max())


def largest_shift(found: torch.Tensor, expected: torch.Tensor) -> float:
    """The most that the difference between two labels' scores has moved for any pair. Both are [pairs, labels]."""
    errors = found - expected
    return float((errors.amax(dim=1) - errors.amin(dim=1)).max())


def _plain_scores_or_refusal(scorer: Scorer, pairs: Sequence[Pair]) -> torch.Tensor:
    """This is the model's first call, so a failure here says that it can't score texts at all."""
    try:
        return _plain_scores(scorer, pairs)
    except (InputError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # whatever an architecture raises when it wants more than text
        first_line = str(error).partition("\n")[0]
        cause = f"{type(error).__name__}: {first_line[:200]}"
        raise InputError(f"{scorer.name} can't be run on a pair of texts ({cause})") from error


def _exact_scores(scorer: Scorer, pairs: Sequence[Pair]) -> torch.Tensor | None:
    """The plain scores in fp32. None where those can't be had, as with kernels that take only half precision."""
    if scorer.model.dtype not in _HALF:
        with in_fp32(scorer):
            return _plain_scores_or_refusal(scorer, pairs)
    _plain_scores_or_refusal(scorer, pairs)
    if not has_plain_weights(scorer.model):
        return None
    try:
        with in_fp32(scorer):
            return _plain_scores(scorer, pairs)
    except (RuntimeError, ValueError):
        return None


def _scores_if_shortcuts_hold(scorer: Scorer, pairs: Sequence[Pair], exact: torch.Tensor) -> torch.Tensor | None:
    """The scores are in the precision of the run."""
    try:
        with in_fp32(scorer):
            found = _shortcut_scores(scorer, pairs)
            if not _are_alike(scorer, found, exact) or not scorer.resumes_faithfully(pairs[0]):
                return None
        if _is_half_precision(scorer):
            found = _shortcut_scores(scorer, pairs)
        return found if _probability_gap(found, exact) <= _MOST_ROUNDING else None
    except Exception:  # whatever an architecture raises when it has no padding, or no states to reuse
        return None


def _choose_shortcuts(scorer: Scorer, pairs: Sequence[Pair], exact: torch.Tensor) -> torch.Tensor:
    """Set the scorer to the fastest path that holds. Returns the scores that it gives, in the precision of the run."""
    ways_to_pack = [True, False] if scorer.may_pack and scorer.can_pack() else [False]
    for packed in ways_to_pack:
        scorer.packed = packed
        found = _scores_if_shortcuts_hold(scorer, pairs, exact)
        if found is not None:
            return found
    scorer.shortcuts = False
    return _plain_scores_or_refusal(scorer, pairs) if _is_half_precision(scorer) else exact


def _batching_holds(scorer: Scorer, inputs: Sequence[Tokens]) -> bool:
    """Whether inputs of one length leave each other's scores alone, which dynamic quantization doesn't."""
    unpadded_batches = defaultdict(list)
    for tokens in inputs:
        unpadded_batches[tokens.batch_key, len(tokens)].append(tokens)
    batch = max(unpadded_batches.values(), key=len)[:_TRIAL_BATCH_SIZE]
    if len(batch) == 1:
        return True
    try:
        with in_fp32(scorer):
            last_among_others = scorer.scores(batch)[-1:]
            last_alone = scorer.scores(batch[-1:])
            return torch.allclose(last_among_others, last_alone, rtol=0, atol=_BATCH_TOLERANCE)
    except torch.OutOfMemoryError:
        return False


def _check_rounding(scorer: Scorer, rounded: torch.Tensor, exact: torch.Tensor) -> None:
    gap = _probability_gap(rounded, exact)
    if gap > _MOST_ROUNDING:
        raise InputError(
            f"bf16 moves a probability of {scorer.name} by {100 * gap:.0f} points on the longest or the shortest "
            "input, which is too much to pass for rounding. Score it with the precision fp32"
        )


class CheckedInputs(NamedTuple):
    inputs: list[Tokens]
    rounding: float | None
    """The `largest_shift` that the run's precision gave on the extremes. None if fp32 can't be had."""


def checked_inputs(scorer: Scorer, pairs: Sequence[Pair]) -> CheckedInputs:
    """The pairs as the model takes them, with the scorer set to use only the fast paths that hold on them."""
    scorer.shortcuts = True
    inputs = scorer.encode(pairs)
    extremes = _extremes(scorer, pairs, inputs)
    exact = _exact_scores(scorer, extremes)
    if exact is None:
        scorer.shortcuts = False
        scorer.batched = True
        return CheckedInputs(scorer.encode(pairs), rounding=None)
    found = _choose_shortcuts(scorer, extremes, exact)
    if scorer.rounded_on_request:
        _check_rounding(scorer, found, exact)
    if not scorer.shortcuts:
        inputs = scorer.encode(pairs)
    scorer.batched = scorer.packed or _batching_holds(scorer, inputs)
    return CheckedInputs(inputs, largest_shift(found, exact))
