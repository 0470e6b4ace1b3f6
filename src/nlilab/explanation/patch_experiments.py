"""The whole-model study's patching: screen every neuron, and then patch tokens, heads and the best neurons exactly."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from nlilab.explanation.mediation.aligned_set import AlignedSet
from nlilab.explanation.mediation.passes import measure_pairs, resume_of
from nlilab.explanation.mediation.patching import Experiment, Groups, Singles, TokensAndHeads
from nlilab.explanation.mediation.screening import MEAN, screen
from nlilab.explanation.mediation.sites import sites_under
from nlilab.explanation.ranking import group_pools, ranking, to_verify
from nlilab.measurements import Measurements
from nlilab.runtime.resume import Resume


def _measure(
    experiment: Experiment, aligned: AlignedSet, what: str, resume: Resume | None, arrays: Sequence[str] = ("exact",)
) -> Measurements:
    """`arrays` names what the experiment gives for each of its rows."""
    shapes = {"total": (), **dict.fromkeys(arrays, (len(experiment.rows),))}
    values = measure_pairs(aligned.pairs, experiment, shapes, f"patching {what}", resume_of(what, resume))
    return Measurements(pd.DataFrame(experiment.rows), {**aligned.about, **values}, aligned.record)


def screen_neurons(aligned: AlignedSet, resume: Resume | None = None) -> Measurements:
    """Unlike the other experiments' arrays, these are means over each half of the pairs, by site."""
    arrays = screen(aligned.hooked, aligned.pairs, aligned.about["held_out"], resume)
    return Measurements(ranking(arrays).assign(method="estimated"), arrays, aligned.record)


def patch_tokens(aligned: AlignedSet, resume: Resume | None = None, *, kinds_only: bool = False) -> Measurements:
    return _measure(TokensAndHeads(aligned.hooked, kinds_only=kinds_only), aligned, "tokens", resume)


def patch_neurons(
    aligned: AlignedSet,
    screened: Mapping[str, np.ndarray],
    verified: int,
    summed: int,
    random_groups: int,
    resume: Resume | None = None,
) -> tuple[Measurements, Measurements]:
    """Single neurons on all the pairs, and groups on those that are held out. `screened` are the screen's arrays."""
    hooked = aligned.hooked
    ranked = ranking(screened)
    means = {
        site: torch.tensor(screened[site.key(MEAN)], device=hooked.model.device) for site in sites_under(MEAN, screened)
    }
    singles = Singles(hooked, to_verify(ranked, verified, summed).to_dict("records"), means)
    groups = Groups(hooked, group_pools(ranked).to_dict("records"), random_groups)
    return (
        _measure(singles, aligned, "neurons", resume),
        _measure(groups, aligned.held_out(), "groups", resume, ("exact", "estimated")),
    )
