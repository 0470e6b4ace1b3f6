"""A stored training as a classifier of transformers."""

import numpy as np
import pytest
import torch
from scipy.special import softmax

import architectures
from nlilab.errors import InputError
from nlilab.models import stock_heads
from nlilab.models.folders import is_stored_training
from nlilab.models.loading import load_encoder
from nlilab.models.predicting import score
from nlilab.models.snapshots import folder_of, resolve
from nlilab.models.stock_heads import fixed_parameters
from nlilab.models.stored_training import as_classifier, load_ready
from nlilab.models.trained_scorer import TrainedScorer
from nlilab.storage import read_record
from stored_runs import stored_run

PAIRS = [("The cat did not sit.", "red cat"), ("the blue " * 90 + "hat", "never"), ("At the park.", "It has.")]
EXPORTED = [name for name in (*architectures.CLASSIFIERS, "xlnet") if name not in ("t5", "llama")]


def own_probabilities(folder, pairs=PAIRS):
    scorer = TrainedScorer("stored", folder / "encoder", read_record(folder / "run.json"))
    return softmax(score(scorer, pairs).values, axis=1)


@torch.no_grad()
def plain_probabilities(stock, pairs=PAIRS):
    inputs = [stock.tokenizer(*pair, truncation=True, return_tensors="pt") for pair in pairs]
    return np.array([stock.model(**tokens).logits[0].float().softmax(-1).numpy() for tokens in inputs])


@pytest.mark.parametrize("conventions", ["standard", "jiant"])
@pytest.mark.parametrize("architecture", EXPORTED)
def test_a_stock_classifier_gives_the_trainings_probabilities(tmp_path, architecture, conventions):
    folder = stored_run(tmp_path, architecture, conventions=conventions)
    stock = as_classifier(folder)
    assert type(stock.model).__name__.endswith("ForSequenceClassification")
    assert list(stock.model.config.id2label.values()) == ["entailment", "neutral", "contradiction"]
    assert plain_probabilities(stock) == pytest.approx(own_probabilities(folder), abs=1e-5)


def test_a_run_folder_is_taken_wherever_a_model_folder_is(tmp_path):
    folder = stored_run(tmp_path)
    assert is_stored_training(folder)
    assert not is_stored_training(folder / "encoder")
    record = resolve(str(folder))
    assert {"run.json", "encoder/head.safetensors"} <= set(record["checksums"])
    stock = load_ready(folder_of(record))
    assert plain_probabilities(stock) == pytest.approx(own_probabilities(folder), abs=1e-5)
    assert type(load_encoder(folder).model).__name__ == "RobertaModel"


def test_only_a_scaled_layer_is_fixed(tmp_path):
    model = as_classifier(stored_run(tmp_path)).model
    assert list(map(id, fixed_parameters(model))) == list(map(id, model.classifier.dense.parameters()))
    assert fixed_parameters(architectures.build("roberta")[0]) == []
    assert fixed_parameters(as_classifier(stored_run(tmp_path / "other", "electra")).model) == []


@pytest.mark.parametrize(
    ("architecture", "task", "reason"),
    [
        ("roberta", "hypothesis_only", "would read the premise too"),
        ("roberta", "copa", "scores each choice apart"),
        ("roberta", "wic", "reads two spans"),
        ("llama", "nli", "has no bias"),
    ],
)
def test_what_no_stock_classifier_computes_is_refused(tmp_path, architecture, task, reason):
    with pytest.raises(InputError, match=reason):
        as_classifier(stored_run(tmp_path, architecture, task))


def test_a_head_that_comes_out_different_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(stock_heads, "PASS_THROUGH_SCALE", 0.5)
    with pytest.raises(InputError, match="would differ from the training's own"):
        as_classifier(stored_run(tmp_path))
