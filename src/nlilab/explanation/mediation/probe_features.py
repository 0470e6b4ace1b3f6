"""What the probes read: each neuron on the summary token, and its mean over the other shared tokens."""

from collections.abc import Iterator, Sequence

import torch

from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.hooks import Hooked, Run
from nlilab.explanation.mediation.sites import HEADS, SUMMARY, Site


def _places(hooked: Hooked) -> dict[str, tuple[Site, bool]]:
    """By the name of an array: its site, and whether it is of the summary token. An encoder-decoder's is its last."""
    sites = [site for site in hooked.sites if site.kind not in HEADS]
    summaries = {site.key("summary"): (site, True) for site in sites if site.block in hooked.stacks[-1]}
    return summaries | {site.key("shared"): (site, False) for site in sites if hooked.has_other_tokens(site)}


def feature_shapes(hooked: Hooked) -> dict[str, tuple[int, ...]]:
    """For a pair's two inputs."""
    widths = {name: hooked.widths[site] for name, (site, _) in _places(hooked).items()}
    return {name: (2, width) for name, width in ({"logits": len(hooked.subject.scorer.labels)} | widths).items()}


def _mean(run: Run, site: Site, summary: bool) -> torch.Tensor:
    tokens = (run.shared(site) & ((run.kinds[site.block] == SUMMARY) == summary)).float()
    return torch.einsum("pt,ptw->pw", tokens / tokens.sum(1, True).clamp(min=1), run.states[site])


@torch.no_grad()
def features(hooked: Hooked, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
    runs = hooked.plain(pairs)
    read = {"logits": torch.stack([run.scores for run in runs], dim=1)}
    read |= {name: torch.stack([_mean(run, *place) for run in runs], dim=1) for name, place in _places(hooked).items()}
    for index in range(len(pairs)):
        yield {name: values[index] for name, values in read.items()}
