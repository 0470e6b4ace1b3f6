"""Scoring against transformers' pipeline, and how an evaluation's time and memory grow with its rows."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
import transformers

import nlilab
from measures import Cost, Line, in_new_process, peak_bytes, seconds_of, timed
from nlilab.examples import Example
from nlilab.models.classifier import Classifier
from nlilab.models.loading import load_for_scoring
from nlilab.models.predicting import score
from nlilab.models.scorer import text_pairs
from nlilab.models.snapshots import folder_of, resolve
from nlilab.runtime.devices import uses_bf16

MODEL = "cross-encoder/nli-deberta-v3-small"
PAIRS = 512
ROWS = 500


def _by_label(answer: list[dict]) -> dict[str, float]:
    """The probabilities in the pipeline's answer on one pair."""
    return {entry["label"]: entry["score"] for entry in answer}


def against_the_pipeline(
    name: str, examples: Sequence[Example], device: torch.device, sizes: Sequence[int]
) -> Iterator[Line]:
    """From text to probabilities, with the model loaded. The pipeline gets the best of these batch `sizes`."""
    folder = folder_of(resolve(name))
    pairs = text_pairs(examples)
    pipeline = transformers.pipeline("text-classification", str(folder), device=device, top_k=None, dtype=torch.float32)
    inputs = [{"text": premise, "text_pair": hypothesis} for premise, hypothesis in pairs]
    pipeline(inputs[:8])  # to warm up
    runs = {size: timed(partial(pipeline, inputs, batch_size=size, truncation=True)) for size in sizes}
    best = min(runs, key=lambda size: runs[size][1])
    answers, theirs = runs[best]
    probabilities = pd.DataFrame(map(_by_label, answers))
    yield Line(f"The pipeline, in batches of {best}", len(pairs) / theirs, "pairs a second")
    for precision, target in {"fp32": 1.3, "bf16": 2.5}.items():
        if precision == "bf16" and not uses_bf16("auto", device):
            print("Skipped: this device has no bf16.")
            continue
        scorer = Classifier(name, load_for_scoring(folder, precision))
        scorer.model.to(device)
        score(scorer, pairs[:8])
        scores, ours = timed(partial(score, scorer, pairs))
        expected = probabilities[list(scorer.labels)].to_numpy()
        found = torch.tensor(scores.values).softmax(dim=1).numpy()
        yield Line(f"nlilab in {precision}", len(pairs) / ours, "pairs a second")
        yield Line(f"nlilab in {precision}, against the pipeline", theirs / ours, "times", at_least=target)
        gap = 1e6 * float(np.abs(found - expected).max())
        allowed_gap = 10 if precision == "fp32" else None
        yield Line("The largest difference in a probability", gap, "millionths", at_most=allowed_gap)
        differing = int((found.argmax(axis=1) != expected.argmax(axis=1)).sum())
        yield Line("Predictions that differ", differing, "in all")


def _evaluation(examples: Sequence[Example]) -> Cost:
    """Its seconds, and its peak memory beyond that of the loaded model, in copies of the model."""
    evaluate = nlilab.evaluate  # this imports it, which must not be measured
    pretrained = load_for_scoring(folder_of(resolve(MODEL)))
    weights = list(pretrained.model.parameters())
    for weight in weights:  # they are mapped from their file until they are read
        weight.detach().sum()
    before = peak_bytes()
    table = pd.DataFrame(examples).drop(columns="parse", errors="ignore")
    only = ["challenge_accuracy", "calibration", "predictions"]  # the rest would take as long for any number of rows
    with tempfile.TemporaryDirectory() as out:
        seconds = seconds_of(
            lambda: evaluate((pretrained.model, pretrained.tokenizer), table, ["genre"], only=only).save(out)
        )
    return Cost(seconds, (peak_bytes() - before) / sum(weight.nbytes for weight in weights))


def scaling(examples: Sequence[Example]) -> Iterator[Line]:
    """`examples` are ten times `ROWS`."""
    tenth = examples[::10]
    small = in_new_process(_evaluation, tenth)
    yield Line(f"evaluate on {len(tenth):,} rows", small.seconds, "s")
    large = in_new_process(_evaluation, examples)
    yield Line(f"evaluate on {len(examples):,} rows", large.seconds, "s")
    yield Line("evaluate on ten times the rows: time", large.seconds / small.seconds, "times", at_most=11)
    yield Line("Its memory beyond the loaded model's", large.memory, "times the model", at_most=0.99)
