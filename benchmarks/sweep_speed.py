"""The layer-3 sweep against other ways to get the same numbers."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from measures import Line, seconds_of, timed
from nlilab.examples import MinimalPair
from nlilab.explanation.mediation.passes import PAIRS_A_BATCH
from nlilab.explanation.mediation.sweep import sweep_pairs
from nlilab.explanation.mediation.traces import encode_pairs, trace
from nlilab.models.encoding import Encoded, collate, in_length_order
from nlilab.models.loading import Pretrained
from nlilab.runtime.resume import Resume
from sweep_rivals import Patch, Rival, general_tools, one_at_a_time

PAIRS = 200
EVERY = 16
"""The rivals patch one pair in this many, by rank of length, and their time is scaled up."""


def ours(pairs: Sequence[Encoded], pretrained: Pretrained) -> np.ndarray:
    """The job's own function, from word pieces to effects on disk."""
    with tempfile.TemporaryDirectory() as folder:
        return np.array(sweep_pairs(pairs, pretrained, [3], Resume(Path(folder), "")).effects["layer3"])


def patches(pair: Encoded, pretrained: Pretrained) -> list[tuple[Patch, float]]:
    """For the direct and the indirect effect: the patch of every neuron, and the probability to subtract."""
    (runs,) = trace([pair], pretrained)
    device = pretrained.model.device
    neurons = torch.arange(pretrained.model.config.hidden_size, device=device)
    cases = []
    for side in (1, 0):
        inputs = collate([replace(pair, inputs=(pair.inputs[side],))], pretrained, device).inputs
        length = runs[side].length
        recipient = runs[side].states[3][:length]
        donor = runs[1 - side].states[3][:length]
        cases.append((Patch(inputs, recipient, donor, neurons), runs[0].entailment.item()))
    return cases


@torch.no_grad()
def seconds_a_pair(rival: Rival, cases: Sequence[tuple[Patch, float]], expected: np.ndarray, count: int) -> float:
    """Times `count` of the neurons, and scales up to all. Fails unless the rival gives `expected` [cases, neurons]."""
    step = expected.shape[1] // count
    sampled = [(replace(patch, neurons=patch.neurons[::step]), plain) for patch, plain in cases]
    first_patch, _ = sampled[0]
    rival(first_patch)  # to warm up
    effects, seconds = timed(lambda: [rival(patch).cpu().numpy() - plain for patch, plain in sampled])
    np.testing.assert_allclose(effects, expected[:, ::step], rtol=0, atol=1e-5)
    return seconds * step / (len(cases) / 2)


def _plain_runs(pairs: Sequence[Encoded], batches: Sequence[np.ndarray], pretrained: Pretrained) -> None:
    for batch in batches:
        original, _ = trace([pairs[index] for index in batch], pretrained)[0]
        original.entailment.item()  # waits for a GPU


def compare(pretrained: Pretrained, rows: Sequence[MinimalPair], sizes: Sequence[int]) -> Iterator[Line]:
    """`sizes` are the neurons to a forward pass that each general tool tries. It gets its best."""
    pairs = encode_pairs(rows[:PAIRS], pretrained)
    ours(pairs[:PAIRS_A_BATCH], pretrained)
    effects, seconds = timed(lambda: ours(pairs, pretrained))
    our_seconds = seconds / len(pairs)
    yield Line("Layer-3 sweep: nlilab", our_seconds, "s a pair")

    # Every method but the paper's needs the plain runs first, so each is charged for ours.
    batches = in_length_order(np.array([len(pair) for pair in pairs]), PAIRS_A_BATCH)
    plain = seconds_of(lambda: _plain_runs(pairs, batches, pretrained)) / len(pairs)
    yield Line("Of which the two plain runs", plain, "s a pair")

    chosen = np.concatenate(batches)[EVERY // 2 :: EVERY]
    cases = [case for index in chosen for case in patches(pairs[index], pretrained)]
    expected = effects[chosen].reshape(len(cases), -1)
    best: dict[str, float] = {}
    for size in sizes:
        for name, rival in general_tools(pretrained, size).items():
            best[name] = min(best.get(name, np.inf), plain + seconds_a_pair(rival, cases, expected, max(sizes)))
    paper = seconds_a_pair(partial(one_at_a_time, pretrained), cases, expected, 8)
    for name, seconds in {**best, "One neuron at a time": paper}.items():
        yield Line(name, seconds, "s a pair")
    yield Line("Against the fastest general tool", min(best.values()) / our_seconds, "times", at_least=30)
    yield Line("Against one neuron at a time", paper / our_seconds, "times", at_least=120)
