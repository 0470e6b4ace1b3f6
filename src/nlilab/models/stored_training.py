"""A training that the data study has stored, as one of transformers' own sequence classifiers."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerBase, PreTrainedTokenizerFast

from nlilab import old_records
from nlilab.bundle import PACKAGE
from nlilab.errors import InputError
from nlilab.examples import both_inputs
from nlilab.models.classifier import Classifier
from nlilab.models.encoding import space_before_segments
from nlilab.models.folders import ENCODER, HEAD, RUN_RECORD, ModelFiles, has_weights, is_stored_training
from nlilab.models.loading import Pretrained, load_for_patching, load_under_new_head, with_tokenizer
from nlilab.models.predicting import score
from nlilab.models.scorer import PROBES, Pair, Scorer
from nlilab.models.stock_heads import HEAD_PARTS, Affine, fill_head, forget_activation, head_settings
from nlilab.models.trained_scorer import TrainedScorer
from nlilab.records import RunRecord
from nlilab.tasks.task import load_task

TOLERANCE = 1e-4
"""The most by which a probability of the stock classifier may differ from the training's own."""
_CHECKED_PAIRS = 8


def read_run(folder: Path) -> RunRecord:
    """The record of a stored training. One that no sequence classifier can stand for is refused."""
    from nlilab.storage import read_record  # it needs pandas, which `load_ready` does without for any other model

    run: RunRecord = read_record(folder / RUN_RECORD)
    task = run.get("task")
    if task is None or run.get("seed") is None:
        raise InputError(f"{folder} holds only scores, and no model. Trained models are in nli/, transfer/ and models/")
    if task == "hypothesis_only":
        raise InputError(
            f"{folder} is a hypothesis-only model, and a classifier of transformers would read the premise too. "
            "To score it, give this folder to nlilab evaluate"
        )
    head = load_task(task).head
    if head != "summary":
        what = "scores each choice apart" if head == "choice" else "reads two spans of its input"
        raise InputError(f"{folder} was trained on {task}, whose head {what}. No sequence classifier does that")
    if not has_weights(folder / ENCODER) or not (folder / ENCODER / HEAD).is_file():
        advice = "Put them back, or delete the folder to train it again"
        if task != "nli":
            advice = "The workflow keeps them only if data_study.keep_weights lists transfer"
        raise InputError(f"{folder} has no weights in {ENCODER}/. {advice}")
    return run


def _longest_input(run: RunRecord, encoder: Pretrained) -> int:
    """The most tokens that the training gave its model."""
    limit = run["settings"]["max_length"]
    if run["settings"]["length_rule"] == "segment":
        limit = 2 * (limit - 2) + encoder.tokenizer.num_special_tokens_to_add(pair=True)
    return int(min(limit, encoder.family.longest_input(encoder.model.config)))


def _with_separator_type(tokenizer: PreTrainedTokenizerBase, separator_type: int) -> PreTrainedTokenizerBase:
    """XLNet's own class rebuilds its template whenever it is loaded, and the generic one keeps what was saved."""
    saved = json.loads(tokenizer.backend_tokenizer.to_str())
    template = saved["post_processor"]
    pieces = template["single"] + template["pair"]
    for piece in pieces:
        if piece.get("SpecialToken", {}).get("id") == tokenizer.sep_token:
            piece["SpecialToken"]["type_id"] = separator_type
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(saved)),
        padding_side=tokenizer.padding_side,
        **tokenizer.special_tokens_map,
    )


def _stock_tokenizer(run: RunRecord, encoder: Pretrained) -> PreTrainedTokenizerBase:
    """One that does by itself what `encoding` did for the training. It is saved and loaded, as a user's will be."""
    conventions = old_records.conventions_of(run)
    tokenizer = encoder.tokenizer
    if conventions == "jiant" and encoder.family.jiant_separator_type is not None:
        tokenizer = _with_separator_type(tokenizer, encoder.family.jiant_separator_type)
    segment_ids = ["token_type_ids"] if encoder.family.token_types else []
    settings: dict[str, object] = {
        "model_max_length": _longest_input(run, encoder),
        "model_input_names": ["input_ids", *segment_ids, "attention_mask"],
        "truncation_side": "right",
    }
    if space_before_segments(encoder, conventions):
        settings["add_prefix_space"] = True
    if tokenizer.pad_token is None:  # as GPT-2's. A CrossEncoder pads every batch
        settings["pad_token"] = tokenizer.eos_token
    with TemporaryDirectory() as scratch:
        tokenizer.save_pretrained(scratch)
        return AutoTokenizer.from_pretrained(scratch, trust_remote_code=False, **settings)


def own_scorer(folder: Path, run: RunRecord) -> TrainedScorer:
    """The training as it was stored. Whatever its task, the scorer takes that task's two texts."""
    return TrainedScorer(str(folder), folder / ENCODER, {**run, "task": "nli"})


def check_pairs() -> list[Pair]:
    """Some of the bundled pairs, and two long ones, which show whether the texts are cut alike."""
    with (PACKAGE / "pairs/bundled.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    pairs = [pair for row in rows[:_CHECKED_PAIRS] for pair in both_inputs(row)]
    long_text = " ".join(row["premise"] for row in rows[:60])
    premise, hypothesis = pairs[0]
    return [*pairs, (long_text, hypothesis), (premise, long_text)]


def probabilities(scorer: Scorer, pairs: Sequence[Pair]) -> torch.Tensor:
    """[pairs, labels]"""
    return torch.tensor(score(scorer, pairs).values).double().softmax(dim=1)


def comparable(stored: Scorer, run: RunRecord, pairs: Sequence[Pair]) -> list[Pair]:
    """A tokenizer shortens the longer text until both fit. If the training cut otherwise, only uncut pairs count."""
    if run.get("task", "nli") == "nli" and run["settings"]["length_rule"] == "total":
        return list(pairs)
    uncut = [pair for pair, tokens in zip(pairs, stored.encode(pairs), strict=True) if not tokens.cut]
    if not uncut:
        raise InputError(f"its max_length of {stored.limit} cuts every pair, so the two can't be compared")
    return uncut


def largest_difference(stored: Scorer, stock: Pretrained, pairs: Sequence[Pair]) -> float:
    """Between the two models' probabilities. It is refused if it is more than rounding explains."""
    classifier = Classifier(stored.name, stock, named=True)
    for pair, ours, theirs in zip(pairs, stored.encode(pairs), classifier.encode(pairs), strict=True):
        if ours.features != theirs.features:
            raise InputError(f"its tokenizer can't be set to read {pair[0][:60]!r} as the training did")
    difference = float((probabilities(stored, pairs) - probabilities(classifier, pairs)).abs().max())
    if not difference <= TOLERANCE:  # true of NaN too
        raise InputError(f"a probability would differ from the training's own by {difference:.2g}")
    return difference


def _convert(folder: Path, run: RunRecord, stored: TrainedScorer) -> Pretrained:
    settings = head_settings(stored.model.config.model_type)
    loaded = load_under_new_head(folder / ENCODER, stored.labels, HEAD_PARTS, **settings)
    model = loaded.model.eval()
    model.config.problem_type = "single_label_classification"
    forget_activation(model.config)
    tokenizer = _stock_tokenizer(run, loaded)
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id
    weights = load_file(folder / ENCODER / HEAD)
    head = Affine(weights["output.1.weight"], weights["output.1.bias"])
    fill_head(model, head, tokenizer(*PROBES[0], return_tensors="pt", verbose=False))
    return with_tokenizer(folder, model, tokenizer)


def as_classifier(folder: Path) -> Pretrained:
    """A run folder as a stock sequence classifier in fp32, which has been seen to give the training's probabilities."""
    run = read_run(folder)
    with torch.random.fork_rng(devices=[]):
        stored = own_scorer(folder, run)
        try:
            stock = _convert(folder, run, stored)
            largest_difference(stored, stock, comparable(stored, run, check_pairs()))
        except InputError as error:
            raise InputError(
                f"{folder} can't be made into a classifier of transformers: {error}. nlilab evaluate can still score it"
            ) from error
    return stock


def load_ready(files: ModelFiles) -> Pretrained:
    """As `load_for_patching`, which knows no run folder, so that a training doesn't depend on the code that scores."""
    if isinstance(files, Path) and is_stored_training(files):
        return as_classifier(files)
    return load_for_patching(files)
