"""Scoring against OpenVINO, and how an evaluation's time and memory grow with its rows."""

import random
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import torch

import nlilab
from measures import Cost, Line, in_new_process, peak_bytes, seconds_of
from nlilab.examples import Example
from nlilab.models.loading import load_for_scoring
from nlilab.models.scorer import Pair, text_pairs
from nlilab.models.snapshots import folder_of, resolve
from nlilab.runtime.devices import uses_bf16
from openvino_rival import OpenVino, export
from scoring_race import Runner, at_best_batch_size, differences, nlilab_in, race

MODEL = "cross-encoder/nli-deberta-v3-small"
MODELS = {"MiniLM": "cross-encoder/nli-MiniLM2-L6-H768", "DeBERTa": MODEL}
PAIRS = 512
LONG_PAIRS = 96
ROWS = 500
_BATCH_SIZES = {"short": (8, 16, 32), "long": (1, 2, 8)}


def _long_pairs(pairs: Sequence[Pair]) -> list[Pair]:
    """Each premise is 6 to 16 real ones."""
    rng = random.Random(0)
    premises = [premise for premise, _ in pairs]
    return [(" ".join(rng.sample(premises, rng.randint(6, 16))), hypothesis) for _, hypothesis in pairs[:LONG_PAIRS]]


def _lines(work: str, pairs: Sequence[Pair], runners: dict[str, Runner]) -> Iterator[Line]:
    results = race(runners, pairs)
    for name, result in results.items():
        yield Line(f"{work}: {name}", len(pairs) / result.seconds, "pairs a second")
    targets = [("fp32", "fp32", 1.1), ("bf16", "fp32", 2), ("bf16", "bf16", 1.1)]
    for ours, theirs, target in targets:
        if f"nlilab in {ours}" in results:
            ratio = results[f"OpenVINO in {theirs}"].seconds / results[f"nlilab in {ours}"].seconds
            yield Line(f"{work}: nlilab in {ours}, against OpenVINO in {theirs}", ratio, "times", at_least=target)
    yield from differences(work, results, "OpenVINO in fp32")


def against_openvino(examples: Sequence[Example]) -> Iterator[Line]:
    """From text to probabilities, with the model loaded."""
    short = text_pairs(examples)
    precisions = ["fp32"]
    if uses_bf16("auto", torch.device("cpu")):
        precisions.append("bf16")
    else:
        print("Skipped: this processor has no bf16.")
    for name, model in MODELS.items():
        pretrained = load_for_scoring(folder_of(resolve(model)))
        with tempfile.TemporaryDirectory() as scratch:
            exported = Path(scratch, "model.onnx")
            export(pretrained, exported)
            rivals = {precision: OpenVino(pretrained, exported, precision) for precision in precisions}
        for length, pairs in {"short": short, "long": _long_pairs(short)}.items():
            runners: dict[str, Runner] = {}
            for precision, rival in rivals.items():
                runners[f"OpenVINO in {precision}"] = at_best_batch_size(rival.logits, pairs, _BATCH_SIZES[length])
                runners[f"nlilab in {precision}"] = nlilab_in(precision, pretrained)
            yield from _lines(f"{name}, {length} inputs", pairs, runners)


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
