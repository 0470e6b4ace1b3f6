"""What the probes read: each neuron on the summary token, and its mean over the other shared tokens."""

from collections.abc import Iterator, Sequence

import torch

from nlilab.mediation.alignment import Aligned
from nlilab.mediation.sites import HEAD
from nlilab.mediation.stack import Stack


def feature_shapes(stack: Stack) -> dict[str, tuple[int, ...]]:
    """For a pair's two inputs. The last feed-forward layer has only the summary token."""
    sites = [site for site in stack.sites if site.kind != HEAD]
    return {
        "logits": (2, stack.model.config.num_labels),
        **{site.key("summary"): (2, stack.width(site)) for site in sites},
        **{site.key("shared"): (2, stack.width(site)) for site in sites[:-1]},
    }


@torch.no_grad()
def features(stack: Stack, pairs: Sequence[Aligned]) -> Iterator[dict[str, torch.Tensor]]:
    runs = stack.plain(pairs)
    others = runs.shared[:, 1:].repeat_interleave(2, dim=0).float()
    read = {"logits": runs.logits}
    for site, (value, _) in runs.states.items():
        if site.kind != HEAD:
            read[site.key("summary")] = value[:, 0]
            if value.shape[1] > 1:
                read[site.key("shared")] = torch.einsum("rt,rtw->rw", others / others.sum(1, True), value[:, 1:])
    for index in range(len(pairs)):
        yield {name: values[2 * index : 2 * index + 2] for name, values in read.items()}
