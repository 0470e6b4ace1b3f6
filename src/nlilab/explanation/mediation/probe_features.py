"""What the probes read: each neuron on the summary token, and its mean over the other shared tokens."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.hooks import Hooked, RecordedRun
from nlilab.explanation.mediation.sites import HEADS, SUMMARY, Site

ON_SUMMARY = "summary"
ON_OTHERS = "shared"


class _Place(NamedTuple):
    site: Site
    tokens: str
    """ON_SUMMARY or ON_OTHERS."""

    @property
    def key(self) -> str:
        return self.site.key(self.tokens)


def _places(hooked: Hooked) -> list[_Place]:
    """Only the decoder of an encoder-decoder has a summary token."""
    sites = [site for site in hooked.sites if site.kind not in HEADS]
    on_summary = [_Place(site, ON_SUMMARY) for site in sites if site.block in hooked.stacks[-1]]
    on_others = [_Place(site, ON_OTHERS) for site in sites if hooked.has_other_tokens(site)]
    return on_summary + on_others


def feature_shapes(hooked: Hooked) -> dict[str, tuple[int, ...]]:
    """By name, the shape [2, width] of the features of a pair's two inputs."""
    shapes: dict[str, tuple[int, ...]] = {"logits": (2, len(hooked.subject.scorer.labels))}
    for place in _places(hooked):
        shapes[place.key] = (2, hooked.widths[place.site])
    return shapes


def _mean(run: RecordedRun, place: _Place) -> torch.Tensor:
    """[pairs, width]: the mean state of the tokens there. It is zero if a pair has none."""
    is_summary = run.kinds[place.site.block] == SUMMARY
    is_wanted = is_summary if place.tokens == ON_SUMMARY else ~is_summary
    is_read = (run.shared(place.site) & is_wanted).float()
    weights = is_read / is_read.sum(dim=1, keepdim=True).clamp(min=1)
    return torch.einsum("pt,ptw->pw", weights, run.states[place.site])


@torch.no_grad()
def features(hooked: Hooked, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
    """For each pair, arrays of the `feature_shapes`."""
    runs = hooked.plain(pairs)
    by_name = {"logits": torch.stack([run.scores for run in runs], dim=1)}
    for place in _places(hooked):
        by_name[place.key] = torch.stack([_mean(run, place) for run in runs], dim=1)
    for index in range(len(pairs)):
        yield {name: values[index] for name, values in by_name.items()}
