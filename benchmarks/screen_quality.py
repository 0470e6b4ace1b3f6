"""What the screen costs, and whether it finds the neurons that an exhaustive exact sweep finds."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from measures import Line, seconds_of
from nlilab.examples import MinimalPair
from nlilab.explanation.mediation.alignment import Aligned, align
from nlilab.explanation.mediation.checks import checked
from nlilab.explanation.mediation.hooks import Hooked
from nlilab.explanation.mediation.passes import batches_of, measured
from nlilab.explanation.mediation.patching import Neuron, Singles
from nlilab.explanation.mediation.screening import screen
from nlilab.explanation.mediation.sites import INDIRECT, RESIDUAL, Site
from nlilab.models.loading import Pretrained
from nlilab.models.subjects import Subject
from nlilab.runtime.resume import Resume

Rows = Sequence[MinimalPair]
TIMED_PAIRS = 200
SWEPT_PAIRS = 32


def aligned(pretrained: Pretrained, rows: Rows) -> tuple[Hooked, Rows, list[Aligned]]:
    """Only pairs that fit whole, so that every method reads the same tokens."""
    subject = Subject("the model", pretrained)
    kept = []
    for row in rows:
        pair = align(row, subject)
        if pair and not pair.shortened:
            kept.append((row, pair))
    pairs = [pair for _, pair in kept]
    return checked(subject, pairs), [row for row, _ in kept], pairs


def screened(hooked: Hooked, pairs: Sequence[Aligned]) -> dict[str, np.ndarray]:
    """The job's own function. Each array is the mean over all the pairs."""
    with tempfile.TemporaryDirectory() as folder:
        halves = screen(hooked, pairs, np.arange(len(pairs)) % 2 == 1, Resume(Path(folder), ""))
    return {
        name: np.average(values, axis=0, weights=halves["pairs"])
        for name, values in halves.items()
        if name.startswith((INDIRECT, "total"))
    }


def cost(pretrained: Pretrained, rows: Rows) -> Iterator[Line]:
    """Against transformers' own forward pass over both inputs, in the same batches and already tokenized."""
    hooked, rows, pairs = aligned(pretrained, rows[:TIMED_PAIRS])
    batches = []
    for indices in batches_of(pairs):
        texts = []
        for index in indices:
            row = rows[index]
            texts += [(row["premise"], row["hypothesis"]), (row["edited_premise"], row["hypothesis"])]
        batches.append(pretrained.tokenizer(texts, padding=True, return_tensors="pt").to(hooked.model.device))

    screened(hooked, pairs[:8])  # to warm up
    with torch.inference_mode():
        plain = seconds_of(lambda: [hooked.model(**inputs).logits.cpu() for inputs in batches])
    screening = seconds_of(lambda: screened(hooked, pairs))
    yield Line("Plain forward passes", plain / len(pairs), "s a pair")
    yield Line("Screen of every site", screening / len(pairs), "s a pair")
    yield Line("Screen, against the plain passes", screening / plain, "times", at_most=5)


def accuracy(pretrained: Pretrained, rows: Rows) -> Iterator[Line]:
    """Needs a trained model. The first block's shared tokens have not yet seen the edit, so the second is early."""
    hooked, _, pairs = aligned(pretrained, rows[:SWEPT_PAIRS])
    estimates = screened(hooked, pairs)
    last = len(hooked.blocks)
    for block in (2, last // 2 + 1, last):
        site = Site(RESIDUAL, block)
        neurons: list[Neuron] = [
            {"effect": INDIRECT, "site": RESIDUAL, "block": block, "unit": unit} for unit in range(hooked.widths[site])
        ]
        sweep = Singles(hooked, neurons, {})
        exact = np.mean([effects["exact"] for pair in pairs for effects in measured(sweep, [pair])], axis=0)
        both = np.stack([exact, estimates[site.key(INDIRECT)]])
        rankings = {"toward the total effect": both * np.sign(estimates["total"]), "by size": abs(both)}
        for ranking, scores in rankings.items():
            best, guessed = np.argsort(-scores)
            found = len(set(best[:20]) & set(guessed[:40]))
            setting = f"Block {block} of {last}, {len(pairs)} pairs, ranked {ranking}"
            yield Line(f"{setting}: exact top 20 in the screen's top 40", found, "neurons", at_least=18)
