"""Subspaces of a block's input that carry an edit's effect (distributed alignment search, Geiger et al. 2024).

Patching the subspace U on the shared tokens gives each the state h + U Uᵀ (h' - h), where h' is its state on the pair's
other input. A basis is [width, size], with orthonormal columns.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.checks import try_narrowing
from nlilab.explanation.mediation.hooks import Hooked, RecordedRun
from nlilab.explanation.mediation.sites import RESIDUAL, Site
from nlilab.models.subjects import Subject

SIZES = (1, 4, 16)
"""The numbers of dimensions of the subspaces that are learned. Each is the start of the next one's basis."""
_TURNS = (1, 4, 1, 16)
"""The sizes that the pairs of a batch take in turn. The first direction matters most."""
_RATE = 0.5
_MOMENTUM = 0.6


class TrainingBatch(NamedTuple):
    """Some pairs to learn a subspace from."""

    run: RecordedRun
    """Of their original inputs, which are patched."""
    donor: RecordedRun
    """Of their edited inputs, which the patches take their values from."""
    start: torch.Tensor
    """[pairs]: the log-odds that the studied model gives the original inputs."""
    goal: torch.Tensor
    """[pairs]: those that it gives the edited ones."""


@torch.no_grad()
def training_batches(
    hooked: Hooked, pairs: Sequence[Aligned], batches: Sequence[np.ndarray], like: Sequence[TrainingBatch] = ()
) -> list[TrainingBatch]:
    """`batches` are indices of the pairs. Those of a control take their start and goal from the ones they're `like`."""
    made = []
    for number, indices in enumerate(batches):
        run, donor = hooked.plain([pairs[index] for index in indices], [RESIDUAL])
        if like:
            made.append(like[number]._replace(run=run, donor=donor))
        else:
            start = hooked.subject.log_odds(run.scores)
            goal = hooked.subject.log_odds(donor.scores)
            made.append(TrainingBatch(run, donor, start, goal))
    return made


def shifts(
    hooked: Hooked, run: RecordedRun, donor: RecordedRun, site: Site, bases: Sequence[torch.Tensor | None]
) -> torch.Tensor:
    """[bases, pairs]: how the run's log-odds change when each subspace is patched. None is the whole state.

    A basis can also be [pairs, width, size], which gives each pair its own.
    """
    states = run.states[site]
    change = run.taken_from(donor, site) - states
    versions = []
    for basis in bases:
        projected = change if basis is None else change @ basis @ basis.mT
        versions.append(states + projected)
    return hooked.replaced(run, site, torch.stack(versions)) - hooked.subject.log_odds(run.scores)


def random_basis(width: int, seed: int) -> torch.Tensor:
    """[width, the largest of the SIZES], on the CPU."""
    drawn = torch.randn(width, min(width, SIZES[-1]), generator=torch.Generator().manual_seed(seed))
    return torch.linalg.qr(drawn).Q


def _shuffled_forever(batches: Sequence[TrainingBatch], seed: int) -> Iterator[TrainingBatch]:
    rng = np.random.default_rng(seed)
    while True:
        for index in rng.permutation(len(batches)):
            yield batches[index]


def _basis_for_each_pair(basis: torch.Tensor, pair_count: int, step: int) -> torch.Tensor:
    """[pairs, width, size]: the basis, with its columns zeroed beyond the size that is each pair's turn."""
    sizes = torch.tensor([_TURNS[(step + row) % len(_TURNS)] for row in range(pair_count)], device=basis.device)
    is_used = torch.arange(basis.shape[1], device=basis.device) < sizes[:, None, None]
    return torch.linalg.qr(basis).Q * is_used


def _orthonormalised(columns: torch.Tensor) -> torch.Tensor:
    """Each column keeps pointing the way that it did, which QR alone doesn't promise."""
    orthonormal, triangle = torch.linalg.qr(columns)
    return orthonormal * triangle.diagonal().sign()


@torch.enable_grad()
def search(
    hooked: Hooked,
    batches: Sequence[TrainingBatch],
    site: Site,
    steps: int,
    seed: int,
    patch: Callable[..., torch.Tensor] = shifts,
) -> torch.Tensor:
    """A basis whose first 1, 4 and 16 columns each bring the patched prediction near the edited input's.

    The three are learned at once: each pair of a step patches one of them. The seed sets the start and the order.
    """
    basis = random_basis(hooked.widths[site], seed).to(hooked.model.device)
    velocity = torch.zeros_like(basis)
    for step, batch in enumerate(islice(_shuffled_forever(batches, seed), steps)):
        basis.requires_grad_()
        bases = _basis_for_each_pair(basis, len(batch.start), step)
        log_odds = batch.start + patch(hooked, batch.run, batch.donor, site, [bases])[0]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(log_odds, batch.goal.sigmoid())
        (gradient,) = torch.autograd.grad(loss, basis)

        # Each column turns by an angle that falls to zero, whatever the scale of the model's states.
        velocity = _MOMENTUM * velocity + torch.nn.functional.normalize(gradient, dim=0, eps=1e-30)
        rate = _RATE * (1 - step / steps) * (1 - _MOMENTUM)
        basis = _orthonormalised(basis.detach() - rate * velocity)
    return basis


def agreement(first: torch.Tensor, second: torch.Tensor) -> float:
    """The mean squared cosine of the angles between two subspaces: 1 if they are one, and size / width by chance."""
    return float((first.T @ second).square().sum() / first.shape[1])


@torch.no_grad()
def with_random_weights(hooked: Hooked, pair: Aligned) -> Hooked:
    """The same architecture as it is before any training. Its shortcuts are tried on that pair."""
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        torch.default_generator.manual_seed(0)
        model = type(hooked.model)._from_config(deepcopy(hooked.model.config), dtype=torch.float32)
    subject = hooked.subject
    pretrained = replace(subject.pretrained, model=model.to(hooked.model.device))
    untrained = Hooked(Subject(subject.name, pretrained, subject.options))
    try_narrowing(untrained, pair)
    return untrained
