"""Before any measurement: do the hooks on the model at hand give what they must?"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from operator import attrgetter

import numpy as np
import torch

from nlilab.errors import InputError
from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.hooks import Edit, Hooked, RecordedRun
from nlilab.explanation.mediation.passes import in_parts
from nlilab.explanation.mediation.sites import AFTER, EDIT, ORIGINAL, RESIDUAL, SUMMARY, Site
from nlilab.models.subjects import Subject
from nlilab.runtime.devices import is_out_of_memory

_ROUNDING = 1e-4
_LONGEST_QUOTE = 200


def alike(found: torch.Tensor, expected: torch.Tensor) -> bool:
    """Whether they are equal but for rounding, which grows with the largest value."""
    tolerance = _ROUNDING * max(1, float(expected.abs().max()))
    return bool((found - expected).abs().max() <= tolerance)


def _to(values: torch.Tensor) -> Edit:
    return lambda _: values.clone()


def _plain_call(hooked: Hooked, pair: Aligned, side: int) -> torch.Tensor:
    """The scores [1, labels] of one input alone, with no padding and no shortcut."""
    return hooked.subject.scores(*hooked.inputs([pair], side, [0]))


def _extremes(pairs: Sequence[Aligned], *, causal: bool) -> list[list[Aligned]]:
    """Batches that try the fast paths at least as hard as any of the run's own."""
    batches = [[min(pairs, key=len), max(pairs, key=len)]]
    if causal:  # the tokens before the edit are padded and run apart from the rest
        earliest = min(pairs, key=attrgetter("unchanged"))
        latest = max(pairs, key=attrgetter("unchanged"))
        batches += [[earliest, latest], [earliest]]
    return batches


def _batch_failures(hooked: Hooked, batch: Sequence[Aligned]) -> Iterator[str]:
    """Padding, stored keys and values, the restart at a block, and the last block's shortcut, against plain calls."""
    last = Site(RESIDUAL, len(hooked.blocks))
    lengths = " and ".join(f"{len(pair):,}" for pair in batch)
    failure = f"does not give the outputs of plain calls, on inputs of {lengths} tokens"
    for side, run in enumerate(hooked.plain(batch, [RESIDUAL])):
        alone = torch.cat([_plain_call(hooked, pair, side) for pair in batch])
        if not alike(run.scores, alone):
            yield f"in a padded batch, or from stored states, it {failure}"
        rows = torch.arange(len(batch)).to(run.summary)
        if not alike(hooked.patched(run, rows, {last: _to(run.states[last])}), alone):
            yield f"a run that restarts at the last block {failure}"


def _fast_path_failures(hooked: Hooked, pairs: Sequence[Aligned]) -> Iterator[str]:
    """A batch that doesn't fit in memory is split, as the run's own are."""
    for batch in _extremes(pairs, causal=hooked.subject.causal):
        failures, _ = in_parts(partial(_batch_failures, hooked), batch, len(batch))
        yield from failures


def _with_another_token(pair: Aligned) -> Aligned:
    """The original input, against the same with one token changed. So every position has a counterpart."""
    ids = pair.ids[ORIGINAL]
    types = pair.types[ORIGINAL]
    kinds = np.where(pair.kinds[ORIGINAL] == EDIT, AFTER, pair.kinds[ORIGINAL])
    position = next(n for n in range(1, len(ids)) if kinds[n] != SUMMARY or n == len(ids) - 1)
    changed = ids.copy()
    changed[position] += 1 if ids[position] < ids.max() else -1  # which stays within the vocabulary
    return Aligned((ids, changed), (types, types), (kinds, kinds))


def _sites_cover_block(hooked: Hooked, run: RecordedRun, donor: RecordedRun, block: int) -> bool:
    """Given the donor's heads and neurons, a block must move each token as it does in the donor's run."""
    block_input = Site(RESIDUAL, block)
    block_output = Site(RESIDUAL, block + 1)
    outputs = []

    def keep(values: torch.Tensor) -> torch.Tensor:
        outputs.append(values)
        return values

    # The first token is scrambled. That can reach the others only through the heads, which are overwritten.
    scrambled = donor.states[block_input].clone()
    scrambled[:, 0] = run.states[block_input][:, 0].roll(1, dims=-1)
    edits = {site: _to(donor.states[site]) for site in hooked.sites if site.block == block}
    edits |= {block_input: _to(scrambled), block_output: keep}
    hooked.patched(run, run.summary.new_zeros(1), edits)
    return scrambled.shape[1] == 1 or alike(outputs[0][:, 1:], donor.states[block_output][:, 1:])


def _failures(hooked: Hooked, pairs: Sequence[Aligned]) -> Iterator[str]:
    yield from _fast_path_failures(hooked, pairs)
    run, donor = hooked.plain([_with_another_token(min(pairs, key=len))])
    row = run.summary.new_zeros(1)
    for block in range(1, len(hooked.blocks) + 1):
        no_change = {site: _to(run.states[site]) for site in hooked.sites[:-1] if site.block == block}
        if not alike(hooked.patched(run, row, no_change), run.scores):
            yield f"a patch of block {block} with the input's own values changes its output"

        other_stacks = [Site(RESIDUAL, stack[0]) for stack in hooked.stacks if block not in stack]
        everything = {site: _to(donor.states[site]) for site in (Site(RESIDUAL, block), *other_stacks)}
        if not alike(hooked.patched(run, row, everything), donor.scores):
            yield f"patching all of block {block}'s input does not give the other input's output"
    for stack in hooked.stacks:
        if len(stack) > 1 and not _sites_cover_block(hooked, run, donor, stack[-2]):
            yield f"something passes through block {stack[-2]} that is not in its heads or its feed-forward layer"


def _linear_layers(hooked: Hooked, pair: Aligned) -> list[torch.nn.Module]:
    """The last block's linear layers, in the order in which they run."""
    order: list[torch.nn.Module] = []
    with ExitStack() as hooks:
        for module in hooked.blocks[-1].modules():
            weight = getattr(module, "weight", None)
            if getattr(weight, "ndim", 0) == 2:  # GPT-2's are not of the class Linear
                hooks.enter_context(module.register_forward_pre_hook(lambda module, _: order.append(module)))
        _plain_call(hooked, pair, ORIGINAL)
    return order


def _check_named_sites(hooked: Hooked, pair: Aligned) -> None:
    """An earlier layer would pass the other checks, since all that a block adds passes through it too."""
    order = _linear_layers(hooked, pair)
    last_block = len(hooked.blocks)
    named = [module for site, module in hooked.modules.items() if site.block == last_block and site.kind != RESIDUAL]
    if any(module not in order for module in named):
        problem = "heads and feed_forward must each name one linear layer, and not a module that holds several"
    elif named[-1] is not order[-1]:
        problem = "feed_forward must name the last linear layer of a block, whose input is the activations"
    else:
        return
    raise InputError(f"sites does not fit {hooked.subject.name}: {problem}")


def try_narrowing(hooked: Hooked, pair: Aligned) -> None:
    """Run the last block on the summary token alone, after its heads, if the prediction has no gradient at another."""
    last_block = len(hooked.blocks)
    with torch.enable_grad():
        (run,) = hooked.plain([pair], [RESIDUAL], [ORIGINAL])
        output = run.outputs[last_block]
        states = output if isinstance(output, torch.Tensor) else output[0]
        (gradient,) = torch.autograd.grad(run.scores.sum(), states)
    if gradient[run.kinds[last_block] != SUMMARY].any():
        return
    order = _linear_layers(hooked, pair)
    after_the_heads = hooked.modules[hooked.sites[-2]]
    if after_the_heads in order:
        hooked.narrowed = order[order.index(after_the_heads) :]


def _refusal(subject: Subject, failure: str) -> InputError:
    advice = ". See whether sites names the right layers" if subject.options.get("sites") else ""
    return InputError(f"{subject.name} can't be patched, since it fails the check of the patching: {failure}{advice}")


@torch.no_grad()
def check_extremes(hooked: Hooked, pairs: Sequence[Aligned]) -> None:
    """Try the fast paths on further pairs, which `checked` has not seen."""
    if pairs and (failure := next(_fast_path_failures(hooked, pairs), None)):
        raise _refusal(hooked.subject, failure)


@torch.no_grad()
def checked(subject: Subject, pairs: Sequence[Aligned]) -> Hooked:
    """Refuses a model whose sites are not as they are named, or whose fast paths fail on the extremes of the pairs."""
    hooked = Hooked(subject)
    shortest = min(pairs, key=len)
    try:
        if subject.options.get("sites"):
            _check_named_sites(hooked, shortest)
        try_narrowing(hooked, shortest)
        failure = next(_failures(hooked, pairs), None)
    except InputError:
        raise
    except Exception as error:  # whatever an architecture raises when its modules are not as they are named
        if is_out_of_memory(error):
            raise
        first_line = str(error).partition("\n")[0]
        failure = f"{type(error).__name__}: {first_line[:_LONGEST_QUOTE]}"
    if failure:
        raise _refusal(subject, failure)
    return hooked
