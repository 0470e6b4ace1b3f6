"""Subspaces of a block's input that carry an edit's effect (distributed alignment search, Geiger et al. 2024).

Patching the subspace U on the shared tokens gives each the state h + U Uᵀ (h' - h), where h' is its state on the pair's
other input. A basis is [width, size], with orthonormal columns.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.checks import try_narrowing
from nlilab.explanation.mediation.hooks import Hooked, Run
from nlilab.explanation.mediation.sites import RESIDUAL, Site
from nlilab.models.subjects import Subject

SIZES = (1, 4, 16)
_TURNS = (1, 4, 1, 16)
"""The sizes that the pairs of a batch take in turn. The first direction matters most."""
_RATE, _MOMENTUM = 0.5, 0.6


class Lesson(NamedTuple):
    """A batch of pairs to learn from."""

    run: Run
    donor: Run
    start: torch.Tensor
    """[pairs]: the log-odds that the studied model gives the original inputs."""
    goal: torch.Tensor
    """Those that it gives the edited ones."""


@torch.no_grad()
def lessons(
    hooked: Hooked, pairs: Sequence[Aligned], batches: Sequence[np.ndarray], like: Sequence[Lesson] = ()
) -> list[Lesson]:
    """Those of a control have the start and the goal of the real ones that they are `like`."""
    made = []
    for number, indices in enumerate(batches):
        runs = hooked.plain([pairs[index] for index in indices], [RESIDUAL])
        ends = like[number][2:] if like else [hooked.subject.log_odds(run.scores) for run in runs]
        made.append(Lesson(*runs, *ends))
    return made


def shifts(hooked: Hooked, run: Run, donor: Run, site: Site, bases: Sequence[torch.Tensor | None]) -> torch.Tensor:
    """[bases, pairs]: how the run's log-odds change when each subspace is patched. None is the whole state.

    A basis can also be [pairs, width, size], for one of each pair's own.
    """
    own = run.states[site]
    change = run.taken_from(donor, site) - own
    versions = torch.stack([own + (change if basis is None else change @ basis @ basis.mT) for basis in bases])
    return hooked.replaced(run, site, versions) - hooked.subject.log_odds(run.scores)


def random_basis(width: int, seed: int) -> torch.Tensor:
    drawn = torch.randn(width, min(width, SIZES[-1]), generator=torch.Generator().manual_seed(seed))
    return torch.linalg.qr(drawn).Q


def _order(count: int, seed: int) -> Iterator[int]:
    rng = np.random.default_rng(seed)
    while True:
        yield from rng.permutation(count).tolist()


@torch.enable_grad()
def search(
    hooked: Hooked,
    taught: Sequence[Lesson],
    site: Site,
    steps: int,
    seed: int,
    patch: Callable[..., torch.Tensor] = shifts,
) -> torch.Tensor:
    """A basis whose first 1, 4 and 16 columns each bring the patched prediction near the edited input's.

    The three are learned at once: each pair of a step patches one of them. The seed sets the start and the order.
    """
    basis = random_basis(hooked.widths[site], seed).to(hooked.model.device)
    columns, velocity = torch.arange(basis.shape[1], device=basis.device), torch.zeros_like(basis)
    for step, number in zip(range(steps), _order(len(taught), seed), strict=False):
        run, donor, start, goal = taught[number]
        sizes = torch.tensor([_TURNS[(step + row) % len(_TURNS)] for row in range(len(start))], device=basis.device)
        basis.requires_grad_()
        own = torch.linalg.qr(basis).Q * (columns < sizes[:, None, None])
        odds = start + patch(hooked, run, donor, site, [own])[0]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(odds, goal.sigmoid())
        # Each column turns by an angle that falls to zero, whatever the scale of the model's states.
        velocity = _MOMENTUM * velocity + _unit(torch.autograd.grad(loss, basis)[0])
        turned, triangle = torch.linalg.qr(basis.detach() - _RATE * (1 - step / steps) * (1 - _MOMENTUM) * velocity)
        basis = turned * triangle.diagonal().sign()
    return basis


def _unit(columns: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(columns, dim=0, eps=1e-30)


def agreement(first: torch.Tensor, second: torch.Tensor) -> float:
    """The mean squared cosine of the angles between two subspaces: 1 if they are one, and size / width by chance."""
    return float((first.T @ second).square().sum() / first.shape[1])


@torch.no_grad()
def with_random_weights(hooked: Hooked, pair: Aligned) -> Hooked:
    """The same architecture as it is before any training."""
    subject = hooked.subject
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        torch.default_generator.manual_seed(0)
        model = type(hooked.model)._from_config(deepcopy(hooked.model.config), dtype=torch.float32)
    blank = Hooked(
        Subject(subject.name, replace(subject.pretrained, model=model.to(hooked.model.device)), subject.options)
    )
    try_narrowing(blank, pair)
    return blank
