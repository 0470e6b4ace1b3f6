"""Patching against nnsight, the search for directions against pyvene, and the whole of `nlilab explain`."""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

import nlilab
from measures import Line, timed
from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.directions import agreement, lessons, search
from nlilab.explanation.mediation.hooks import Hooked, Run
from nlilab.explanation.mediation.passes import batches_of, measured
from nlilab.explanation.mediation.patching import TokensAndHeads
from nlilab.explanation.mediation.sites import EDIT, RESIDUAL, TOKENS, Site
from nlilab.models.loading import Pretrained, load_checkpoint
from nlilab.models.snapshots import folder_of, resolve
from screen_quality import Rows, aligned

DEBERTA, MINILM = "cross-encoder/nli-deberta-v3-small", "cross-encoder/nli-MiniLM2-L6-H768"
PATCHED_PAIRS, TAUGHT_PAIRS, STEPS, FEW_PAIRS = 8, 48, 30, 50


def _loaded(name: str) -> Pretrained:
    return load_checkpoint(name, folder_of(resolve(name)), None)


@torch.no_grad()
def _by_nnsight(traced: Any, hooked: Hooked, rows: Sequence[Any], size: int, pair: Aligned) -> np.ndarray:
    """The same patches, `size` in each forward pass."""
    inputs, sites = (
        [hooked.inputs([pair], side, [0])[0] for side in (0, 1)],
        [Site(r["site"], r["block"]) for r in rows],
    )
    layers, used = traced.deberta.encoder.layer, [site for site in hooked.sites if site in sites]

    def at(site: Site) -> Any:
        block = layers[site.block - 1]
        return block.input if site.kind == RESIDUAL else block.attention.self.output[0]

    states: list[dict[Site, torch.Tensor]] = [{}, {}]
    scores, effects = [], np.empty(len(rows))
    for side in (0, 1):
        with traced.trace(**inputs[side]):
            for site in used:
                states[side][site] = at(site)[0].clone().save()
            scores.append(traced.output.logits.save())
    for side, (own, other) in enumerate((pair.kinds, pair.kinds[::-1])):
        donors = {site: values.clone() for site, values in states[side].items()}
        for site, values in donors.items():
            values[own != EDIT] = states[1 - side][site][other != EDIT]
        numbers = [number for number, row in enumerate(rows) if (row["tokens"] == "edit") == side]
        for some in (numbers[start : start + size] for start in range(0, len(numbers), size)):
            masks = {
                site: torch.zeros(len(some), *donors[site].shape, dtype=torch.bool)
                for site in used
                if site in [sites[n] for n in some]
            }
            for place, number in enumerate(some):
                part, unit, mask = rows[number]["tokens"], rows[number].get("unit"), masks[sites[number]][place]
                tokens = own != EDIT if part in ("shared", "edit") else own == TOKENS.index(part)
                mask.unflatten(1, (hooked.heads(sites[number]), -1))[tokens, slice(None) if unit is None else unit] = (
                    True
                )
            with traced.trace(**{name: value.expand(len(some), -1) for name, value in inputs[side].items()}):
                for site, mask in masks.items():
                    values = at(site)
                    values[:] = torch.where(mask, donors[site], values)
                logits = traced.output.logits.save()
            effects[some] = (hooked.probability(logits) - hooked.probability(scores[0])).numpy()
    return effects


def patching(rows: Rows) -> Iterator[Line]:
    from nnsight import NNsight

    hooked, _, pairs = aligned(_loaded(DEBERTA), rows[:PATCHED_PAIRS])
    experiment, traced = TokensAndHeads(hooked), NNsight(deepcopy(hooked.model))
    found, ours = timed(lambda: [one["exact"] for one in measured(experiment, pairs)])

    def rival(size: int) -> list[np.ndarray]:
        return [_by_nnsight(traced, hooked, experiment.rows, size, pair) for pair in pairs]

    expected, theirs = min((timed(partial(rival, size)) for size in (16, 64)), key=lambda run: run[1])
    yield Line(f"Patching {len(experiment.rows)} heads and kinds of token of DeBERTa", ours / len(pairs), "s a pair")
    yield Line("Against nnsight, batched", theirs / ours, "times", at_least=2)
    yield Line(
        "The largest difference", 1e6 * float(np.abs(np.subtract(found, expected)).max()), "millionths", at_most=10
    )


def _by_pyvene(hooked: Hooked, site: Site) -> Any:
    """In place of `directions.shifts`, so that both take the very same steps."""
    import pyvene

    class Subspace(pyvene.DistributedRepresentationIntervention, pyvene.TrainableIntervention):
        def forward(self, base: torch.Tensor, source: torch.Tensor, subspaces: Any = None) -> torch.Tensor:
            basis, shared = current
            change = (source - base).view(*shared.shape, -1) * shared[..., None]
            return base + (change @ basis @ basis.mT).view_as(base)

    current: list[torch.Tensor] = []
    place = {
        "component": f"roberta.encoder.layer[{site.block - 1}].input",
        "intervention": Subspace(embed_dim=hooked.widths[site]),
    }
    model = pyvene.IntervenableModel(place, model=deepcopy(hooked.model))

    def shifts(_: Hooked, run: Run, donor: Run, site: Site, bases: Sequence[torch.Tensor]) -> torch.Tensor:
        current[:] = bases[0], run.shared(site)
        sources = run.partners[site.block].tolist()
        places = {"sources->base": ([sources], [[list(range(len(row))) for row in sources]])}
        return (
            hooked.subject.log_odds(model(run.inputs, [donor.inputs], places)[1].logits)
            - hooked.subject.log_odds(run.scores)
        )[None]

    return shifts


def learning(rows: Rows) -> Iterator[Line]:
    hooked, _, pairs = aligned(_loaded(MINILM), rows[:TAUGHT_PAIRS])
    taught, ours = timed(lambda: lessons(hooked, pairs, batches_of(pairs)))
    theirs, alike = 0.0, []
    for site in (site for site in hooked.sites if site.kind == RESIDUAL):
        work = partial(search, hooked, taught, site, STEPS, 1)
        (found, own), (expected, other) = timed(work), timed(partial(work, _by_pyvene(hooked, site)))
        ours, theirs = ours + own, theirs + other
        alike.append(agreement(found[:, :1], expected[:, :1]))
    yield Line(f"Learning a subspace at each block of MiniLM, in {STEPS} steps", ours, "s")
    yield Line("Against pyvene", theirs / ours, "times", at_least=3)
    yield Line("The least agreement of their first directions", min(alike), "of 1", at_least=0.99)


def command() -> Iterator[Line]:
    resolve(MINILM)
    with tempfile.TemporaryDirectory() as out:
        line = [str(Path(sys.executable).with_name("nlilab")), "explain", MINILM, "--out", out]
        yield Line("nlilab explain", timed(lambda: subprocess.check_output(line))[1], "s", at_most=180)


def _explained(rows: Rows) -> tuple[float, int]:
    explain, table = nlilab.explain, pd.DataFrame(rows)
    seconds = timed(lambda: explain(MINILM, table, max_pairs=len(rows)))[1]
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def scaling(rows: Rows) -> Iterator[Line]:
    """`rows` are ten times `FEW_PAIRS`."""
    costs = []
    for some in (rows[::10], rows):
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            costs.append(pool.apply(_explained, (some,)))
        yield Line(f"explain on {len(some):,} pairs", costs[-1][0], "s")
    yield Line("explain on ten times the pairs: time", costs[1][0] / costs[0][0], "times", at_most=11)
    yield Line("explain on ten times the pairs: memory", costs[1][1] / costs[0][1], "times", at_most=1.5)
