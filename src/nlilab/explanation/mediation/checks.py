"""Before any measurement: do the hooks on the model at hand give what they must?"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from operator import attrgetter

import numpy as np
import torch

from nlilab.errors import InputError
from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.hooks import Edit, Hooked, Run
from nlilab.explanation.mediation.passes import in_parts
from nlilab.explanation.mediation.sites import EDIT, RESIDUAL, SUMMARY, Site
from nlilab.models.subjects import Subject
from nlilab.runtime.devices import is_out_of_memory


def alike(found: torch.Tensor, expected: torch.Tensor) -> bool:
    """But for rounding, which grows with the largest value."""
    return bool((found - expected).abs().max() <= 1e-4 * max(1, float(expected.abs().max())))


def _to(value: torch.Tensor) -> Edit:
    return lambda _: value.clone()


def _with_another_token(pair: Aligned) -> Aligned:
    """The original input, against the same with one token changed. So every position has a counterpart."""
    ids, kinds = pair.ids[0].copy(), np.where(pair.kinds[0] == EDIT, EDIT + 1, pair.kinds[0])
    place = next(n for n in range(1, len(ids)) if kinds[n] != SUMMARY or n == len(ids) - 1)
    ids[place] += 1 if ids[place] < ids.max() else -1
    return Aligned((pair.ids[0], ids), (pair.types[0],) * 2, (kinds,) * 2)


def _through_one_block(hooked: Hooked, own: Run, other: Run, block: int) -> bool:
    """Given the other input's heads and neurons, a block must move each token as it does on that input."""
    sites, start, seen = [s for s in hooked.sites if s.block == block], Site(RESIDUAL, block), []
    edits = {site: _to(other.states[site]) for site in sites}
    mixed = other.states[start].clone()
    mixed[:, 0] = own.states[start][:, 0].roll(1, dims=-1)  # which reaches the others only through the heads
    after = Site(RESIDUAL, block + 1)

    def keep(value: torch.Tensor) -> torch.Tensor:
        seen.append(value)
        return value

    hooked.patched(own, own.summary.new_zeros(1), edits | {start: _to(mixed), after: keep})
    return mixed.shape[1] == 1 or alike(seen[0][:, 1:], other.states[after][:, 1:])


def _extremes(pairs: Sequence[Aligned], causal: bool) -> list[list[Aligned]]:
    """Batches that try the fast paths at least as hard as any of the run's own."""
    batches = [[min(pairs, key=len), max(pairs, key=len)]]
    if causal:  # the tokens before the edit are padded and run apart from the rest
        earliest, latest = min(pairs, key=attrgetter("unchanged")), max(pairs, key=attrgetter("unchanged"))
        batches += [[earliest, latest], [earliest]]
    return batches


def _batch_failures(hooked: Hooked, batch: Sequence[Aligned]) -> Iterator[str]:
    """Padding, stored keys and values, the restart at a block, and the last block's shortcut, against plain calls."""
    last = Site(RESIDUAL, len(hooked.blocks))
    inputs = f"on inputs of {' and '.join(f'{len(pair):,}' for pair in batch)} tokens"
    for side, run in enumerate(hooked.plain(batch, [RESIDUAL])):
        alone = torch.cat([hooked.subject.scores(*hooked.inputs([pair], side, [0])) for pair in batch])
        if not alike(run.scores, alone):
            yield f"in a padded batch, or from stored states, it does not give the outputs of plain calls, {inputs}"
        rows = torch.arange(len(batch)).to(run.summary)
        if not alike(hooked.patched(run, rows, {last: _to(run.states[last])}), alone):
            yield f"a run that restarts at the last block does not give the outputs of plain calls, {inputs}"


def _fast_path_failures(hooked: Hooked, pairs: Sequence[Aligned]) -> Iterator[str]:
    """A batch that doesn't fit in memory is split, as the run's own are."""
    for batch in _extremes(pairs, hooked.subject.causal):
        failures, _ = in_parts(partial(_batch_failures, hooked), batch, len(batch))
        yield from failures


def _failures(hooked: Hooked, pairs: Sequence[Aligned]) -> Iterator[str]:
    yield from _fast_path_failures(hooked, pairs)
    own, other = hooked.plain([_with_another_token(min(pairs, key=len))])
    row = own.summary.new_zeros(1)
    for block in range(1, len(hooked.blocks) + 1):
        start = Site(RESIDUAL, block)
        same = {site: _to(own.states[site]) for site in hooked.sites[:-1] if site.block == block}
        if not alike(hooked.patched(own, row, same), own.scores):
            yield f"a patch of block {block} with the input's own values changes its output"
        everything = [start, *(Site(RESIDUAL, stack[0]) for stack in hooked.stacks if block not in stack)]
        if not alike(hooked.patched(own, row, {site: _to(other.states[site]) for site in everything}), other.scores):
            yield f"patching all of block {block}'s input does not give the other input's output"
    for stack in hooked.stacks:
        if len(stack) > 1 and not _through_one_block(hooked, own, other, stack[-2]):
            yield f"something passes through block {stack[-2]} that is not in its heads or its feed-forward layer"


def _linear_layers(hooked: Hooked, pair: Aligned) -> list[torch.nn.Module]:
    """Those of the last block, in the order in which they run."""
    order: list[torch.nn.Module] = []
    with ExitStack() as hooks:
        for module in hooked.blocks[-1].modules():
            if getattr(getattr(module, "weight", None), "ndim", 0) == 2:
                hooks.enter_context(module.register_forward_pre_hook(lambda module, _: order.append(module)))
        hooked.subject.scores(*hooked.inputs([pair], 0, [0]))
    return order


def _misnamed(hooked: Hooked, pair: Aligned) -> str | None:
    """An earlier layer would pass the other checks, since all that a block adds passes through it too."""
    order, named = _linear_layers(hooked, pair), [s for s in hooked.sites if s.block == len(hooked.blocks)][1:]
    if any(hooked.modules[site] not in order for site in named):
        return "heads and feed_forward must each name one linear layer, and not a module that holds several"
    if hooked.modules[named[-1]] is not order[-1]:
        return "feed_forward must name the last linear layer of a block, whose input is the activations"
    return None


def try_narrowing(hooked: Hooked, pair: Aligned) -> None:
    """Keep that shortcut only if the prediction has no gradient at any other token of the last block's output."""
    with torch.enable_grad():
        (run,) = hooked.plain([pair], [RESIDUAL], [0])
        output = run.outputs[len(hooked.blocks)]
        (gradient,) = torch.autograd.grad(run.scores.sum(), output if torch.is_tensor(output) else output[0])
    if not gradient[run.kinds[len(hooked.blocks)] != SUMMARY].any():
        order, last = _linear_layers(hooked, pair), hooked.modules[hooked.sites[-2]]
        hooked.narrowed = order[order.index(last) :] if last in order else []


def _refusal(subject: Subject, failure: str) -> InputError:
    advice = ". See whether sites names the right layers" if subject.options.get("sites") else ""
    return InputError(f"{subject.name} can't be patched, since it fails the check of the patching: {failure}{advice}")


@torch.no_grad()
def check_extremes(hooked: Hooked, pairs: Sequence[Aligned]) -> None:
    """For further pairs, which `checked` has not seen."""
    if pairs and (failure := next(_fast_path_failures(hooked, pairs), None)):
        raise _refusal(hooked.subject, failure)


@torch.no_grad()
def checked(subject: Subject, pairs: Sequence[Aligned]) -> Hooked:
    """Refuses a model whose sites are not as they are named, or whose fast paths fail on the extremes of the pairs."""
    hooked, shortest = Hooked(subject), min(pairs, key=len)
    try:
        if subject.options.get("sites") and (failure := _misnamed(hooked, shortest)):
            raise InputError(f"sites does not fit {subject.name}: {failure}")
        try_narrowing(hooked, shortest)
        failure = next(_failures(hooked, pairs), None)
    except InputError:
        raise
    except Exception as error:  # whatever an architecture raises when its modules are not as they are named
        if is_out_of_memory(error):
            raise
        failure = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
    if failure:
        raise _refusal(subject, failure)
    return hooked
