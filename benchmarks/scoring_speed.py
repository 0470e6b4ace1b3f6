"""Scoring against transformers' pipeline, and how an evaluation's time and memory grow with its rows."""

import multiprocessing
import resource
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
import transformers

import nlilab
from measures import Line, timed
from nlilab.models.classifier import Classifier
from nlilab.models.loading import load_for_scoring
from nlilab.models.predicting import score
from nlilab.models.scorer import text_pairs
from nlilab.models.snapshots import folder_of, resolve
from nlilab.records import Example
from nlilab.runtime.devices import uses_bf16

MODEL, PAIRS, ROWS = "cross-encoder/nli-deberta-v3-small", 512, 500


def against_the_pipeline(
    name: str, examples: Sequence[Example], device: torch.device, sizes: Sequence[int]
) -> Iterator[Line]:
    """From text to probabilities, with the model loaded. The pipeline gets the best of these batch `sizes`."""
    folder, pairs = folder_of(resolve(name, patched=False)), text_pairs(examples)
    pipeline = transformers.pipeline("text-classification", str(folder), device=device, top_k=None, dtype=torch.float32)
    inputs = [{"text": premise, "text_pair": hypothesis} for premise, hypothesis in pairs]
    pipeline(inputs[:8])
    runs = {size: timed(partial(pipeline, inputs, batch_size=size, truncation=True)) for size in sizes}
    best = min(runs, key=lambda size: runs[size][1])
    answers, theirs = runs[best]
    yield Line(f"The pipeline, in batches of {best}", len(pairs) / theirs, "pairs a second")
    for precision, target in {"fp32": 1.3, "bf16": 2.5}.items():
        if precision == "bf16" and not uses_bf16("auto", device):
            print("Skipped: this device has no bf16.")
            continue
        scorer = Classifier(name, load_for_scoring(folder, precision))
        scorer.model.to(device)
        score(scorer, pairs[:8])
        scores, ours = timed(partial(score, scorer, pairs))
        expected = pd.DataFrame({one["label"]: one["score"] for one in answer} for answer in answers)[
            list(scorer.labels)
        ]
        found = torch.tensor(scores.values).softmax(dim=1).numpy()
        yield Line(f"nlilab in {precision}", len(pairs) / ours, "pairs a second")
        yield Line(f"nlilab in {precision}, against the pipeline", theirs / ours, "times", at_least=target)
        gap = 1e6 * float(np.abs(found - expected.to_numpy()).max())
        yield Line(
            "The largest difference in a probability", gap, "millionths", at_most=10 if precision == "fp32" else None
        )
        yield Line(
            "Predictions that differ", int((found.argmax(axis=1) != expected.to_numpy().argmax(axis=1)).sum()), "in all"
        )


def _peak() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _evaluation(examples: Sequence[Example]) -> tuple[float, float]:
    """Its seconds, and its peak memory beyond that of the loaded model, in copies of the model."""
    evaluate, pretrained = nlilab.evaluate, load_for_scoring(folder_of(resolve(MODEL, patched=False)))
    weights = list(pretrained.model.parameters())
    sum(float(weight.detach().sum()) for weight in weights)  # they are mapped from their file until they are read
    before, table = _peak(), pd.DataFrame(examples).drop(columns="parse", errors="ignore")
    only = ["challenge_accuracy", "calibration", "predictions"]  # the rest would take as long for any number of rows
    with tempfile.TemporaryDirectory() as out:
        _, seconds = timed(
            lambda: evaluate((pretrained.model, pretrained.tokenizer), table, "genre", only=only).save(out)
        )
    return seconds, (_peak() - before) / sum(weight.nbytes for weight in weights)


def scaling(examples: Sequence[Example]) -> Iterator[Line]:
    """`examples` are ten times `ROWS`."""
    costs = []
    for some in (examples[::10], examples):
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            costs.append(pool.apply(_evaluation, (some,)))
        yield Line(f"evaluate on {len(some):,} rows", costs[-1][0], "s")
    yield Line("evaluate on ten times the rows: time", costs[1][0] / costs[0][0], "times", at_most=11)
    yield Line("Its memory beyond the loaded model's", costs[1][1], "times the model", at_most=0.99)
