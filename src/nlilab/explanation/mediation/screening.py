"""Estimates of every unit's effect from one gradient: gradient times difference, on the label's log-odds."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch

from nlilab.data.samples import sample
from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.hooks import Hooked, RecordedRun
from nlilab.explanation.mediation.passes import PAIRS_A_BATCH, batches_of, in_parts, log_resumption
from nlilab.explanation.mediation.sites import ABLATION, EDIT, HEADS, INDIRECT, ORIGINAL, Site
from nlilab.progress import progress
from nlilab.runtime.resume import Resume, State, optionally_saving

MEAN = "mean"
_PAIRS_FOR_MEANS = 256


def total_effects(hooked: Hooked, original: RecordedRun, edited: RecordedRun) -> torch.Tensor:
    """[pairs]: how the edit changes the label's probability."""
    return (hooked.probability(edited.scores) - hooked.probability(original.scores)).detach()


def _activation_sums(hooked: Hooked, sites: Sequence[Site], pairs: Sequence[Aligned]) -> list[torch.Tensor]:
    """One tensor [2, neurons of all the sites]: each neuron's sum over the original inputs' tokens, and their count."""
    (run,) = hooked.plain(pairs, sides=[ORIGINAL])
    by_site = []
    for site in sites:
        is_real = run.real(site)[..., None]
        sums = (run.states[site] * is_real).sum(dim=(0, 1))
        by_site.append(torch.stack([sums, is_real.sum().expand(len(sums))]))
    return [torch.cat(by_site, dim=1)]


@torch.no_grad()
def mean_activations(hooked: Hooked, pairs: Sequence[Aligned]) -> dict[Site, torch.Tensor]:
    """[width] for each site of neurons that the edited span has: the mean over the tokens of original inputs."""
    sites = [site for site in hooked.sites if site.kind not in HEADS and hooked.has_other_tokens(site)]
    pairs = sample(pairs, _PAIRS_FOR_MEANS)
    size = PAIRS_A_BATCH
    all_parts = []
    for indices in batches_of(pairs):
        parts, size = in_parts(partial(_activation_sums, hooked, sites), [pairs[index] for index in indices], size)
        all_parts += parts
    sums, token_counts = torch.stack(all_parts).sum(dim=0)
    means = (sums / token_counts).split([hooked.widths[site] for site in sites])
    return dict(zip(sites, means, strict=True))


def _estimated_effects(
    hooked: Hooked, run: RecordedRun, changes: Mapping[Site, torch.Tensor]
) -> dict[Site, torch.Tensor]:
    """From changes of the states [pairs, positions, width] to each unit's effect on the probability [pairs, units]."""
    if not changes:
        return {}
    with torch.enable_grad():
        log_odds = hooked.subject.log_odds(run.scores)
        gradients = torch.autograd.grad(log_odds.sum(), [run.states[site] for site in changes])
    start = log_odds.detach()[:, None]
    effects = {}
    for (site, change), gradient in zip(changes.items(), gradients, strict=True):
        units = hooked.heads(site) if site.kind in HEADS else hooked.widths[site]
        by_dimension = (gradient * change).sum(dim=1)
        by_unit = by_dimension.unflatten(1, (units, -1)).sum(dim=2)
        effects[site] = (start + by_unit).sigmoid() - start.sigmoid()
    return effects


@torch.no_grad()
def estimate(hooked: Hooked, pairs: Sequence[Aligned], means: Mapping[Site, torch.Tensor]) -> dict[str, torch.Tensor]:
    """The `total` effects [pairs], and by key of site and effect the estimates [pairs, units].

    Only the sites that have `means` are ablated.
    """
    with torch.enable_grad():
        original, edited = hooked.plain(pairs)
    patches = {site: original.taken_from(edited, site) - original.states[site] for site in hooked.sites}
    ablations = {}
    for site, mean in means.items():
        is_in_span = edited.kinds[site.block] == EDIT
        ablations[site] = (mean - edited.states[site]) * is_in_span[..., None]
    indirect_effects = _estimated_effects(hooked, original, patches)
    ablation_effects = _estimated_effects(hooked, edited, ablations)

    estimates = {"total": total_effects(hooked, original, edited)}
    for site in hooked.sites:
        estimates[site.key(INDIRECT)] = indirect_effects[site]
        if site in ablation_effects:
            estimates[site.key(ABLATION)] = ablation_effects[site]
    return estimates


def _estimates_on_cpu(
    hooked: Hooked, means: Mapping[Site, torch.Tensor], pairs: Sequence[Aligned]
) -> list[dict[str, torch.Tensor]]:
    return [{name: values.cpu() for name, values in estimate(hooked, pairs, means).items()}]


def _add_by_half(
    sums: dict[str, torch.Tensor], parts: Sequence[Mapping[str, torch.Tensor]], held_out: np.ndarray
) -> None:
    """Add a batch's estimates to the `sums` [2, ...] of the two halves. `held_out` is [pairs of the batch]."""
    halves = torch.tensor(held_out, dtype=torch.long)
    for name in parts[0]:
        values = torch.cat([part[name] for part in parts]).double()
        if name not in sums:
            sums[name] = values.new_zeros(2, *values.shape[1:])
        sums[name].index_add_(0, halves, values)


def screen(
    hooked: Hooked, pairs: Sequence[Aligned], held_out: np.ndarray, resume: Resume | None = None
) -> dict[str, np.ndarray]:
    """Mean effects on the pairs that choose and on those `held_out`: `total` [2], and [2, units] for each site.

    It also gives the mean activations, and `pairs` [2], the sizes of the halves. Keeping only sums keeps memory flat.
    """
    means = mean_activations(hooked, pairs)
    state: State = (resume and resume.load()) or {"batches": 0, "sums": {}}
    done = state["batches"]
    if done:
        log_resumption(done, len(pairs))

    batches = batches_of(pairs)
    size = PAIRS_A_BATCH
    with optionally_saving(resume, lambda: state) as between_batches:
        for indices in progress(batches[done:], len(batches), "screening every neuron", done):
            parts, size = in_parts(partial(_estimates_on_cpu, hooked, means), [pairs[index] for index in indices], size)
            _add_by_half(state["sums"], parts, held_out[indices])
            state["batches"] += 1
            between_batches()

    counts = np.bincount(held_out, minlength=2)
    mean_effects = {name: (sums.numpy().T / counts).T for name, sums in state["sums"].items()}
    activations = {site.key(MEAN): values.cpu().numpy() for site, values in means.items()}
    return {"pairs": counts, **mean_effects, **activations}
