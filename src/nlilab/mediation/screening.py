"""Estimates of every unit's effect from one gradient: gradient times difference, on the log-odds of entailment."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np
import torch

from nlilab.corpora.samples import sample
from nlilab.mediation.alignment import Aligned
from nlilab.mediation.passes import PAIRS_A_BATCH, batches_of, in_parts
from nlilab.mediation.sites import ABLATION, HEAD, INDIRECT, Site
from nlilab.mediation.stack import Runs, Stack
from nlilab.progress import progress
from nlilab.training.resume import Resume, State

log = logging.getLogger(__name__)
MEAN = "mean"
_PAIRS_FOR_MEANS = 256


def total_effects(stack: Stack, runs: Runs) -> torch.Tensor:
    """[pairs]"""
    probabilities = stack.probability(runs.logits.detach())
    return probabilities[1::2] - probabilities[::2]


@torch.no_grad()
def mean_activations(stack: Stack, pairs: Sequence[Aligned]) -> dict[Site, torch.Tensor]:
    """[width] for each site of neurons that the edited span has: the mean over the tokens of original inputs."""
    sites, pairs = [site for site in stack.sites[:-2] if site.kind != HEAD], sample(pairs, _PAIRS_FOR_MEANS)

    def summed(part: Sequence[Aligned]) -> list[torch.Tensor]:
        runs = stack.plain(part)
        return [torch.cat([runs.states[site].value[::2][runs.present[::2]].sum(dim=0) for site in sites])]

    sums, size = [], PAIRS_A_BATCH
    for indices in batches_of(pairs):
        parts, size = in_parts(summed, [pairs[index] for index in indices], size)
        sums += parts
    means = torch.stack(sums).sum(dim=0) / sum(int(pair.present[0].sum()) for pair in pairs)
    return dict(zip(sites, means.split([stack.width(site) for site in sites]), strict=True))


def estimate(
    stack: Stack, pairs: Sequence[Aligned], means: Mapping[Site, torch.Tensor]
) -> tuple[Runs, dict[str, torch.Tensor]]:
    """The plain runs, and by key of site and effect the estimated changes in probability [pairs, units]."""
    with torch.enable_grad():
        runs = stack.plain(pairs)
        odds = stack.log_odds(runs.logits)
        gradients = torch.autograd.grad(odds.sum(), [state.value for state in runs.states.values()])
    odds, changes = odds.detach(), {}

    def effect(
        side: int, gradient: torch.Tensor, change: torch.Tensor, tokens: torch.Tensor, units: int
    ) -> torch.Tensor:
        shifts = torch.einsum("pt,ptw->pw", tokens[:, : change.shape[1]].float(), gradient[side::2] * change)
        start = odds[side::2, None]
        return (start + shifts.unflatten(1, (units, -1)).sum(dim=2)).sigmoid() - start.sigmoid()

    for (site, state), gradient in zip(runs.states.items(), gradients, strict=True):
        original, edited = state.value.detach()[::2], state.value.detach()[1::2]
        units = stack.heads if site.kind == HEAD else stack.width(site)
        changes[site.key(INDIRECT)] = effect(0, gradient, edited - original, runs.shared, units)
        if site in means:
            changes[site.key(ABLATION)] = effect(1, gradient, means[site] - edited, runs.inserted, units)
    return runs, changes


def _estimates(
    stack: Stack, means: Mapping[Site, torch.Tensor], pairs: Sequence[Aligned]
) -> list[dict[str, torch.Tensor]]:
    runs, changes = estimate(stack, pairs, means)
    return [{name: values.cpu() for name, values in {"total": total_effects(stack, runs), **changes}.items()}]


def screen(
    stack: Stack, pairs: Sequence[Aligned], held_out: np.ndarray, resume: Resume | None = None
) -> dict[str, np.ndarray]:
    """Mean effects on the pairs that choose and on those `held_out`: `total` [2], and [2, units] for each site.

    Also the mean activations, and `pairs` [2], the sizes of the halves. Only sums are kept, so memory stays flat.
    """
    means = mean_activations(stack, pairs)
    if state := resume and resume.load():
        log.info("Resuming after %d of %d pairs.", min(state["batches"] * PAIRS_A_BATCH, len(pairs)), len(pairs))
    tally: State = state or {"batches": 0, "sums": {}}
    batches, size, sums = batches_of(pairs), PAIRS_A_BATCH, tally["sums"]
    with resume.saving(lambda: tally) if resume else nullcontext(lambda: None) as between_batches:
        for indices in progress(batches[tally["batches"] :], len(batches), "screening every neuron", tally["batches"]):
            parts, size = in_parts(partial(_estimates, stack, means), [pairs[index] for index in indices], size)
            halves = torch.tensor(held_out[indices], dtype=torch.long)
            for name in parts[0]:
                values = torch.cat([part[name] for part in parts]).double()
                sums.setdefault(name, values.new_zeros(2, *values.shape[1:])).index_add_(0, halves, values)
            tally["batches"] += 1
            between_batches()
    counts = np.bincount(held_out, minlength=2)
    by_half = {name: (values.numpy().T / counts).T for name, values in sums.items()}
    return {"pairs": counts, **by_half, **{site.key(MEAN): values.cpu().numpy() for site, values in means.items()}}
