"""The predictions of a model: a classifier, a prompted language model, or one that the workflow trained."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from scipy.special import softmax

from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.errors import InputError
from nlilab.models.backends.predictor import Predictor, with_probabilities
from nlilab.models.classifier import Classifier
from nlilab.models.cross_encoder import OwnPredict
from nlilab.models.encoding import Batch, encode_examples
from nlilab.models.folders import has_weights
from nlilab.models.heads import Summary
from nlilab.models.label_fit import fit_of
from nlilab.models.label_order import fit_on_easy_examples
from nlilab.models.loading import PRECISIONS, Pretrained, load_classifier, load_encoder
from nlilab.models.output_names import UnnamedOutputs, any_outputs, are_nli
from nlilab.models.predicting import score
from nlilab.models.prompted import Causal, EncoderDecoder
from nlilab.models.prompts import Prompt
from nlilab.models.scorer import Pair, Scorer, Tokens, text_pairs
from nlilab.records import Example, RunRecord, ScoringRecord
from nlilab.runtime.devices import describe, uses_bf16
from nlilab.runtime.resume import Resume
from nlilab.storage import read_record
from nlilab.tasks.task import load_task

log = logging.getLogger(__name__)


class Trained(Scorer):
    """An encoder and its head from the data study. Inputs are cut as they were in its training."""

    def __init__(self, name: str, folder: Path, run: RunRecord) -> None:
        self._pretrained, self._task, self._settings = load_encoder(folder), load_task(run["task"]), run["settings"]
        super().__init__(name, self._pretrained)
        with safe_open(folder / "head.safetensors", "pt") as file:
            self.labels, self.limit = tuple(json.loads(file.metadata()["labels"])), self._settings["max_length"]
        with torch.device("meta"):
            self._head = Summary(self.model.config.hidden_size, len(self.labels)).eval()
        self._head.load_state_dict(load_file(folder / "head.safetensors"), assign=True)

    def encode(self, pairs: Sequence[Pair]) -> list[Tokens]:
        examples = ({"premise": premise, "hypothesis": hypothesis, "label": ""} for premise, hypothesis in pairs)
        inputs = []
        for item in encode_examples(examples, self._task, self._pretrained, self.limit, self._settings["length_rule"]):
            (one,) = item.inputs
            features = {"input_ids": one.ids.tolist(), "attention_mask": [1] * len(item)}
            features |= {"token_type_ids": one.types.tolist()} if self._pretrained.family.token_types else {}
            inputs.append(Tokens(features, one.cut, None if self.shortcuts else len(item)))
        return inputs

    def scores(self, batch: Sequence[Tokens]) -> torch.Tensor:
        inputs = self.stacked(batch, self.tokenizer.pad_token_id or 0)
        summary = (inputs["attention_mask"].sum(dim=1) - 1) * (self._pretrained.family.summary == "last")
        states = self.model(**inputs).last_hidden_state
        return self._head.to(states.device)(states, Batch(inputs, summary, torch.empty(0), len(batch))).float()


def trained_scorer(name: str, folder: Path) -> tuple[Scorer, ScoringRecord]:
    """From a run's folder in a results folder."""
    run: RunRecord = read_record(folder / "run.json")
    about = ScoringRecord(kind="trained", trained=run, caveats=run["training_caveats"])
    if "task" not in run:
        return Classifier(name, load_classifier(folder)), about
    if run["task"] not in ("nli", "hypothesis_only") or not has_weights(folder / "encoder"):
        raise InputError(f"{folder} must be an NLI or hypothesis-only training whose weights were kept")
    return Trained(name, folder / "encoder", run), about


def _classifier(
    name: str, pretrained: Pretrained, options: Mapping[str, Any], cross_encoder: Any, named: bool
) -> Classifier:
    labels, limit = options.get("labels"), options.get("max_length")
    if cross_encoder is None:
        return Classifier(name, pretrained, labels, limit, named=named)
    if limit:
        raise InputError(f"{name} is a loaded CrossEncoder, which cuts its own inputs. Set its max_seq_length instead")
    return OwnPredict(name, cross_encoder, pretrained, labels, named)


def scorer_of(
    name: str,
    pretrained: Pretrained,
    options: Mapping[str, Any],
    prompt: Prompt,
    nli: bool = True,
    cross_encoder: Any = None,
) -> Scorer:
    """`options` are those of its entry. `prompt` is used if it is a language model."""
    labels, limit = options.get("labels"), options.get("max_length")
    is_classifier = cross_encoder is not None or not pretrained.model.can_generate()
    if not nli:
        if not is_classifier:
            raise InputError(f"{name} is a language model, which nlilab prompts only for NLI. Give a classifier")
        scorer = _classifier(name, pretrained, options, cross_encoder, named=True)
        scorer.labels = tuple(any_outputs(name, pretrained.model.config, labels))
        return scorer
    if is_classifier:
        if "prompt" in options:
            raise InputError(f"{name} is a classifier, and takes no prompt")
        try:
            return _classifier(name, pretrained, options, cross_encoder, named=False)
        except UnnamedOutputs as error:
            where = ". That option goes in the model's entry: {model: ..., labels: [...]}"
            raise InputError(f"{error}{where}") from None
    if labels:
        raise InputError(f"{name} is a language model, which takes no labels. Give its prompt a word for each")
    return (EncoderDecoder if pretrained.model.config.is_encoder_decoder else Causal)(name, pretrained, prompt, limit)


def _check_order_on(scorer: Scorer, logits: np.ndarray, examples: Sequence[Example]) -> None:
    fit = fit_of(logits, scorer.labels, [example.get("label", "") for example in examples])
    if fit and fit.is_evidently_wrong:
        raise fit.refusal(scorer.name, "labelled")


@contextmanager
def model_predictor(
    scorer: Scorer, about: ScoringRecord, precision: str, resume: Resume | None = None
) -> Iterator[Predictor]:
    """The model must be on its device. `about` starts the record."""
    device, held = scorer.model.device, {dtype: name for name, dtype in PRECISIONS.items()}[scorer.model.dtype]
    rounds = precision == "bf16" and held == "fp32"
    if precision == "bf16" and not uses_bf16("auto", device):
        log.warning("Warning: %s may lack bf16, and then it is slower than fp32.", describe(device))

    scorer.rounded_on_request = precision == "bf16"
    record: Any = {"kind": "classifier" if isinstance(scorer, Classifier) else "prompted", **about}
    record |= scorer.described() | {"device": device.type, "precision": "bf16" if rounds else held}
    order_is_in_doubt = False

    def predict(test: EvaluationSet, rows: list[int]) -> tuple[pd.DataFrame, list[str]]:
        examples = [test.examples[row] for row in rows]
        scores = score(scorer, text_pairs(examples), resume, f"{scorer.name} on {test.record['title']}")
        if order_is_in_doubt:
            _check_order_on(scorer, scores.values, examples)
        return with_probabilities(scorer.labels, softmax(scores.values.astype(float), axis=1), scores.cut), []

    with torch.autocast(device.type, torch.bfloat16, enabled=rounds):
        if record["kind"] == "classifier" and are_nli(scorer.labels):
            # Easy examples come first, since on a set that is made to break models a wrong order can fit better.
            fit = fit_on_easy_examples(scorer)
            order_is_in_doubt = not fit.confirmed
            record["caveats"] = [fit.caveat(scorer.name, "easy")] if fit.beaten else []
        yield Predictor(record, predict)
