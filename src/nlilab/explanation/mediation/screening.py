"""Estimates of every unit's effect from one gradient: gradient times difference, on the label's log-odds."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np
import torch

from nlilab.data.samples import sample
from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.hooks import Hooked, Run
from nlilab.explanation.mediation.passes import PAIRS_A_BATCH, batches_of, in_parts
from nlilab.explanation.mediation.sites import ABLATION, EDIT, HEADS, INDIRECT, Site
from nlilab.progress import progress
from nlilab.runtime.resume import Resume, State

log = logging.getLogger(__name__)
MEAN = "mean"
_PAIRS_FOR_MEANS = 256


def total_effects(hooked: Hooked, original: Run, edited: Run) -> torch.Tensor:
    """[pairs]"""
    return (hooked.probability(edited.scores) - hooked.probability(original.scores)).detach()


@torch.no_grad()
def mean_activations(hooked: Hooked, pairs: Sequence[Aligned]) -> dict[Site, torch.Tensor]:
    """[width] for each site of neurons that the edited span has: the mean over the tokens of original inputs."""
    sites = [site for site in hooked.sites if site.kind not in HEADS and hooked.has_other_tokens(site)]
    pairs, size = sample(pairs, _PAIRS_FOR_MEANS), PAIRS_A_BATCH

    def summed(part: Sequence[Aligned]) -> list[torch.Tensor]:
        """The sums, and beneath them their numbers of tokens."""
        (run,) = hooked.plain(part, sides=[0])
        real = [(run.states[site], run.kinds[site.block][..., None] >= 0) for site in sites]
        return [torch.cat([torch.stack([(v * m).sum((0, 1)), m.sum().expand(v.shape[2])]) for v, m in real], dim=1)]

    sums = []
    for indices in batches_of(pairs):
        parts, size = in_parts(summed, [pairs[index] for index in indices], size)
        sums += parts
    means = torch.div(*torch.stack(sums).sum(dim=0))
    return dict(zip(sites, means.split([hooked.widths[site] for site in sites]), strict=True))


def _effects(hooked: Hooked, run: Run, changes: Mapping[Site, torch.Tensor]) -> dict[Site, torch.Tensor]:
    """From changes of the states to the estimated change in probability for each unit alone, [pairs, units]."""
    if not changes:
        return {}
    with torch.enable_grad():
        odds = hooked.subject.log_odds(run.scores)
        gradients = torch.autograd.grad(odds.sum(), [run.states[site] for site in changes])
    start, effects = odds.detach()[:, None], {}
    for (site, change), gradient in zip(changes.items(), gradients, strict=True):
        units = hooked.heads(site) if site.kind in HEADS else hooked.widths[site]
        shifts = (gradient * change).sum(dim=1).unflatten(1, (units, -1)).sum(dim=2)
        effects[site] = (start + shifts).sigmoid() - start.sigmoid()
    return effects


@torch.no_grad()
def estimate(hooked: Hooked, pairs: Sequence[Aligned], means: Mapping[Site, torch.Tensor]) -> dict[str, torch.Tensor]:
    """The `total` effects [pairs], and by key of site and effect the estimates [pairs, units]."""
    with torch.enable_grad():
        original, edited = hooked.plain(pairs)
    patches = {site: original.taken_from(edited, site) - original.states[site] for site in hooked.sites}
    ablations = {
        site: (mean - edited.states[site]) * (edited.kinds[site.block] == EDIT)[..., None]
        for site, mean in means.items()
    }
    effects = {INDIRECT: _effects(hooked, original, patches), ABLATION: _effects(hooked, edited, ablations)}
    by_key = {site.key(name): some[site] for site in hooked.sites for name, some in effects.items() if site in some}
    return {"total": total_effects(hooked, original, edited), **by_key}


def _estimates(
    hooked: Hooked, means: Mapping[Site, torch.Tensor], pairs: Sequence[Aligned]
) -> list[dict[str, torch.Tensor]]:
    return [{name: values.cpu() for name, values in estimate(hooked, pairs, means).items()}]


def screen(
    hooked: Hooked, pairs: Sequence[Aligned], held_out: np.ndarray, resume: Resume | None = None
) -> dict[str, np.ndarray]:
    """Mean effects on the pairs that choose and on those `held_out`: `total` [2], and [2, units] for each site.

    Also the mean activations, and `pairs` [2], the sizes of the halves. Only sums are kept, so memory stays flat.
    """
    means = mean_activations(hooked, pairs)
    if state := resume and resume.load():
        log.info("Resuming after %d of %d pairs.", min(state["batches"] * PAIRS_A_BATCH, len(pairs)), len(pairs))
    tally: State = state or {"batches": 0, "sums": {}}
    batches, size, sums = batches_of(pairs), PAIRS_A_BATCH, tally["sums"]
    with resume.saving(lambda: tally) if resume else nullcontext(lambda: None) as between_batches:
        for indices in progress(batches[tally["batches"] :], len(batches), "screening every neuron", tally["batches"]):
            parts, size = in_parts(partial(_estimates, hooked, means), [pairs[index] for index in indices], size)
            halves = torch.tensor(held_out[indices], dtype=torch.long)
            for name in parts[0]:
                values = torch.cat([part[name] for part in parts]).double()
                sums.setdefault(name, values.new_zeros(2, *values.shape[1:])).index_add_(0, halves, values)
            tally["batches"] += 1
            between_batches()
    counts = np.bincount(held_out, minlength=2)
    by_half = {name: (values.numpy().T / counts).T for name, values in sums.items()}
    return {"pairs": counts, **by_half, **{site.key(MEAN): values.cpu().numpy() for site, values in means.items()}}
