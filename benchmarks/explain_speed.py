"""Patching against nnsight, the search for directions against pyvene, and the whole of `nlilab explain`."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch

import nlilab
from measures import Cost, Line, in_new_process, peak_bytes, seconds_of, timed
from nlilab.explanation.mediation.alignment import Aligned
from nlilab.explanation.mediation.directions import agreement, search, training_batches
from nlilab.explanation.mediation.hooks import Hooked, RecordedRun
from nlilab.explanation.mediation.passes import batches_of, measured
from nlilab.explanation.mediation.patching import TokensAndHeads
from nlilab.explanation.mediation.sites import EDIT, RESIDUAL, TOKENS, Site
from nlilab.models.loading import Pretrained, load_checkpoint
from nlilab.models.snapshots import folder_of, resolve
from nlilab.records import TidyRow
from screen_quality import Rows, aligned

if TYPE_CHECKING:
    from nnsight import NNsight

DEBERTA = "cross-encoder/nli-deberta-v3-small"
MINILM = "cross-encoder/nli-MiniLM2-L6-H768"
PATCHED_PAIRS = 8
TAUGHT_PAIRS = 48
STEPS = 30
FEW_PAIRS = 50
States = dict[Site, torch.Tensor]
"""One input's values [positions, width] at each site."""


def _loaded(name: str) -> Pretrained:
    return load_checkpoint(name, folder_of(resolve(name)), None)


class _ByNnsight:
    """The patches that `TokensAndHeads` makes in a DeBERTa, made with nnsight. Each of `patches` is a row of its."""

    def __init__(self, traced: "NNsight", hooked: Hooked, patches: Sequence[TidyRow]) -> None:
        self._traced = traced
        self._hooked = hooked
        self._patches = patches
        self._site_of = [Site(patch["site"], patch["block"]) for patch in patches]
        self._sites = [site for site in hooked.sites if site in self._site_of]  # nnsight needs them in the run's order

    def _values_at(self, site: Site) -> torch.Tensor:
        block = self._traced.deberta.encoder.layer[site.block - 1]
        return block.input if site.kind == RESIDUAL else block.attention.self.output[0]

    def _plain_run(self, inputs: dict[str, torch.Tensor]) -> tuple[States, torch.Tensor]:
        states = {}
        with self._traced.trace(**inputs):
            for site in self._sites:
                states[site] = self._values_at(site)[0].clone().save()
            logits = self._traced.output.logits.save()
        return states, logits

    def _masks(self, numbers: Sequence[int], kinds: np.ndarray, donors: States) -> dict[Site, torch.Tensor]:
        """By site, [patches, positions, width]: the values that each of these patches takes from the donor."""
        used = {self._site_of[number] for number in numbers}
        masks = {
            site: torch.zeros(len(numbers), *donors[site].shape, dtype=torch.bool)
            for site in self._sites
            if site in used
        }
        for place, number in enumerate(numbers):
            site = self._site_of[number]
            part = self._patches[number]["tokens"]
            head = self._patches[number].get("unit")
            tokens = kinds != EDIT if part in ("shared", "edit") else kinds == TOKENS.index(part)
            by_head = masks[site][place].unflatten(1, (self._hooked.heads(site), -1))
            by_head[tokens, slice(None) if head is None else head] = True
        return masks

    def _patched_logits(
        self, inputs: dict[str, torch.Tensor], masks: dict[Site, torch.Tensor], donors: States, count: int
    ) -> torch.Tensor:
        with self._traced.trace(**{name: tensor.expand(count, -1) for name, tensor in inputs.items()}):
            for site, mask in masks.items():
                values = self._values_at(site)
                values[:] = torch.where(mask, donors[site], values)
            logits = self._traced.output.logits.save()
        return logits

    @torch.no_grad()
    def effects(self, pair: Aligned, size: int) -> np.ndarray:
        """[patches], with `size` of them in each forward pass."""
        inputs = [self._hooked.inputs([pair], side, [0])[0] for side in (0, 1)]
        original_states, original_logits = self._plain_run(inputs[0])
        edited_states, _ = self._plain_run(inputs[1])
        states = [original_states, edited_states]
        effects = np.empty(len(self._patches))
        for side in (0, 1):
            kinds = pair.kinds[side]
            other_kinds = pair.kinds[1 - side]
            donors = {site: values.clone() for site, values in states[side].items()}
            for site, values in donors.items():
                values[kinds != EDIT] = states[1 - side][site][other_kinds != EDIT]
            numbers = [number for number, patch in enumerate(self._patches) if _side_of(patch) == side]
            for start in range(0, len(numbers), size):
                batch = numbers[start : start + size]
                logits = self._patched_logits(inputs[side], self._masks(batch, kinds, donors), donors, len(batch))
                effects[batch] = (self._hooked.probability(logits) - self._hooked.probability(original_logits)).numpy()
        return effects


def _side_of(patch: TidyRow) -> int:
    """The edit's own tokens are patched by running the edited input, with the original's states everywhere else."""
    return 1 if patch["tokens"] == "edit" else 0


def patching(rows: Rows) -> Iterator[Line]:
    from nnsight import NNsight

    hooked, _, pairs = aligned(_loaded(DEBERTA), rows[:PATCHED_PAIRS])
    experiment = TokensAndHeads(hooked)
    rival = _ByNnsight(NNsight(deepcopy(hooked.model)), hooked, experiment.rows)
    found, ours = timed(lambda: [effects["exact"] for effects in measured(experiment, pairs)])

    def by_rival(size: int) -> list[np.ndarray]:
        return [rival.effects(pair, size) for pair in pairs]

    rival_runs = [timed(partial(by_rival, size)) for size in (16, 64)]
    expected, theirs = min(rival_runs, key=lambda run: run[1])
    gap = float(np.abs(np.subtract(found, expected)).max())
    yield Line(f"Patching {len(experiment.rows)} heads and kinds of token of DeBERTa", ours / len(pairs), "s a pair")
    yield Line("Against nnsight, batched", theirs / ours, "times", at_least=2)
    yield Line("The largest difference", 1e6 * gap, "millionths", at_most=10)


def _by_pyvene(hooked: Hooked, site: Site) -> Callable[..., torch.Tensor]:
    """A stand-in for `directions.shifts`, so that both searches take the very same steps."""
    import pyvene

    current: dict[str, torch.Tensor] = {}  # what the intervention needs, and pyvene has no way to pass to it

    class Subspace(pyvene.DistributedRepresentationIntervention, pyvene.TrainableIntervention):
        def forward(self, base: torch.Tensor, source: torch.Tensor, subspaces: object = None) -> torch.Tensor:
            basis = current["basis"]
            shared = current["shared"]
            change = (source - base).view(*shared.shape, -1) * shared[..., None]
            return base + (change @ basis @ basis.mT).view_as(base)

    place = {
        "component": f"roberta.encoder.layer[{site.block - 1}].input",
        "intervention": Subspace(embed_dim=hooked.widths[site]),
    }
    model = pyvene.IntervenableModel(place, model=deepcopy(hooked.model))

    def shifts(
        _: Hooked, run: RecordedRun, donor: RecordedRun, site: Site, bases: Sequence[torch.Tensor]
    ) -> torch.Tensor:
        current.update(basis=bases[0], shared=run.shared(site))
        sources = run.partners[site.block].tolist()
        targets = [list(range(len(row))) for row in sources]
        _, patched = model(run.inputs, [donor.inputs], {"sources->base": ([sources], [targets])})
        shift = hooked.subject.log_odds(patched.logits) - hooked.subject.log_odds(run.scores)
        return shift[None]

    return shifts


def learning(rows: Rows) -> Iterator[Line]:
    hooked, _, pairs = aligned(_loaded(MINILM), rows[:TAUGHT_PAIRS])
    taught, ours = timed(lambda: training_batches(hooked, pairs, batches_of(pairs)))
    theirs = 0.0
    agreements = []
    for site in hooked.sites:
        if site.kind != RESIDUAL:
            continue
        search_here = partial(search, hooked, taught, site, STEPS, 1)
        found, our_seconds = timed(search_here)
        expected, their_seconds = timed(partial(search_here, _by_pyvene(hooked, site)))
        ours += our_seconds
        theirs += their_seconds
        agreements.append(agreement(found[:, :1], expected[:, :1]))
    yield Line(f"Learning a subspace at each block of MiniLM, in {STEPS} steps", ours, "s")
    yield Line("Against pyvene", theirs / ours, "times", at_least=3)
    yield Line("The least agreement of their first directions", min(agreements), "of 1", at_least=0.99)


def command() -> Iterator[Line]:
    resolve(MINILM)  # so that no download is timed
    with tempfile.TemporaryDirectory() as out:
        arguments = [str(Path(sys.executable).with_name("nlilab")), "explain", MINILM, "--out", out]
        yield Line("nlilab explain", seconds_of(lambda: subprocess.check_output(arguments)), "s", at_most=180)


def _explanation(rows: Rows) -> Cost:
    explain = nlilab.explain  # this imports it, which must not be timed
    table = pd.DataFrame(rows)
    seconds = seconds_of(lambda: explain(MINILM, table, max_pairs=len(rows)))
    return Cost(seconds, peak_bytes())


def scaling(rows: Rows) -> Iterator[Line]:
    """`rows` are ten times `FEW_PAIRS`."""
    tenth = rows[::10]
    small = in_new_process(_explanation, tenth)
    yield Line(f"explain on {len(tenth):,} pairs", small.seconds, "s")
    large = in_new_process(_explanation, rows)
    yield Line(f"explain on {len(rows):,} pairs", large.seconds, "s")
    yield Line("explain on ten times the pairs: time", large.seconds / small.seconds, "times", at_most=11)
    yield Line("explain on ten times the pairs: memory", large.memory / small.memory, "times", at_most=1.5)
