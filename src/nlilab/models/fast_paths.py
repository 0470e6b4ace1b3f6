"""Keep each fast path of scoring only where it gives the scores of plain calls, on the extremes of the run's inputs.

The paths are compared in fp32 even for a model in half precision, whose rounding would hide a real difference.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

from nlilab.errors import InputError
from nlilab.models.scorer import Pair, Scorer, Tokens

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
    return scorer.model.dtype in _HALF or torch.is_autocast_enabled(scorer.model.device.type)


@contextmanager
def _in_fp32(scorer: Scorer) -> Iterator[None]:
    if not _is_half_precision(scorer):
        yield
        return
    scorer.forget_states()
    try:
        with torch.autocast(scorer.model.device.type, enabled=False), _InFp32():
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


def _exact_scores(scorer: Scorer, pairs: Sequence[Pair], plain: torch.Tensor) -> torch.Tensor | None:
    """The plain scores in fp32. None where that can't be had, as with kernels that take only half precision."""
    if not _is_half_precision(scorer):
        return plain
    try:
        with _in_fp32(scorer):
            return _plain_scores(scorer, pairs)
    except (RuntimeError, ValueError):
        return None


def _shortcuts_hold(scorer: Scorer, pairs: Sequence[Pair], plain: torch.Tensor, exact: torch.Tensor) -> bool:
    try:
        with _in_fp32(scorer):
            if not _are_alike(scorer, _shortcut_scores(scorer, pairs), exact):
                return False
            if not scorer.resumes_faithfully(pairs[0]):
                return False
        if _is_half_precision(scorer):
            return _probability_gap(_shortcut_scores(scorer, pairs), plain) <= _MOST_ROUNDING
        return True
    except Exception:  # whatever an architecture raises when it has no padding, or no states to reuse
        return False


def _batching_holds(scorer: Scorer, inputs: Sequence[Tokens]) -> bool:
    """Whether inputs of one length leave each other's scores alone, which dynamic quantization doesn't."""
    unpadded_batches = defaultdict(list)
    for tokens in inputs:
        unpadded_batches[tokens.batch_key, len(tokens)].append(tokens)
    batch = max(unpadded_batches.values(), key=len)[:_TRIAL_BATCH_SIZE]
    if len(batch) == 1:
        return True
    try:
        with _in_fp32(scorer):
            last_among_others = scorer.scores(batch)[-1:]
            last_alone = scorer.scores(batch[-1:])
            return torch.allclose(last_among_others, last_alone, rtol=0, atol=_BATCH_TOLERANCE)
    except torch.OutOfMemoryError:
        return False


def _check_rounding(scorer: Scorer, plain: torch.Tensor, exact: torch.Tensor) -> None:
    gap = _probability_gap(plain, exact)
    if gap > _MOST_ROUNDING:
        raise InputError(
            f"bf16 moves a probability of {scorer.name} by {100 * gap:.0f} points on the longest or the shortest "
            "input, which is too much to pass for rounding. Score it with the precision fp32"
        )


def checked_inputs(scorer: Scorer, pairs: Sequence[Pair]) -> list[Tokens]:
    """The pairs as the model takes them, with the scorer set to use only the fast paths that hold on them."""
    scorer.shortcuts = True
    inputs = scorer.encode(pairs)
    extremes = _extremes(scorer, pairs, inputs)
    plain = _plain_scores_or_refusal(scorer, extremes)
    exact = _exact_scores(scorer, extremes, plain)
    if exact is not None and scorer.rounded_on_request:
        _check_rounding(scorer, plain, exact)
    scorer.shortcuts = exact is not None and _shortcuts_hold(scorer, extremes, plain, exact)
    if not scorer.shortcuts:
        inputs = scorer.encode(pairs)
    scorer.batched = exact is None or _batching_holds(scorer, inputs)
    return inputs
