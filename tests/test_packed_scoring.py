"""Scoring without padding, and in bf16 with its close calls scored again, against one plain call for each pair."""

import random

import numpy as np
import pytest
import torch
import transformers as tf

import architectures
import nlilab
import tiny
from guessing import labelled_set
from nlilab.models import packed_encoder
from nlilab.models.predicting import score
from nlilab.models.prompts import Prompt
from nlilab.runtime import onednn

_RNG = random.Random(0)
PAIRS = [
    (" ".join(_RNG.choices(tiny.WORDS, k=length)), " ".join(_RNG.choices(tiny.WORDS, k=_RNG.randint(1, 4))))
    for length in [*(_RNG.randint(1, 12) for _ in range(300)), 90, 200]
]


def plain_logits(model, tokenizer, pairs):
    with torch.no_grad():
        return np.stack([model(**tokenizer(*pair, return_tensors="pt")).logits[0] for pair in pairs])


def packing_scorer(model, tokenizer):
    scorer = architectures.scorer_of((model, tokenizer), Prompt())
    scorer.may_pack = True
    return scorer


def as_family(model_type):
    model, tokenizer = architectures.build("roberta")
    settings = {key: value for key, value in model.config.to_dict().items() if key != "model_type"}
    config = tf.AutoConfig.for_model(model_type, **settings)
    return tf.AutoModelForSequenceClassification.from_config(config).eval(), tokenizer


def with_a_hook():
    model, tokenizer = architectures.build("bert")
    model.bert.encoder.layer[0].intermediate.register_forward_hook(lambda _, __, output: output * 1.000001)
    return model, tokenizer


MODELS = {
    "bert": (lambda: architectures.build("bert"), True),
    "roberta": (lambda: architectures.build("roberta"), True),
    "xlm-roberta": (lambda: as_family("xlm-roberta"), True),
    "camembert": (lambda: as_family("camembert"), True),
    "deberta-v3": (lambda: architectures.build("deberta-v2"), True),
    "deberta without buckets": (lambda: architectures.build("deberta-v2", position_buckets=-1), True),
    "deberta-v2": (lambda: architectures.build("deberta-v2", conv_kernel_size=3), False),
    "another activation": (lambda: architectures.build("bert", hidden_act="relu"), False),
    "a hook": (with_a_hook, False),
    "another family": (lambda: architectures.build("electra"), False),
}


@pytest.mark.parametrize(("build", "is_packed"), MODELS.values(), ids=MODELS)
def test_it_gives_the_logits_of_plain_calls(build, is_packed):
    model, tokenizer = build()
    scorer = packing_scorer(model, tokenizer)
    pairs = PAIRS[-40:]
    np.testing.assert_allclose(score(scorer, pairs).values, plain_logits(model, tokenizer, pairs), atol=2e-5)
    assert scorer.packed == is_packed


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("uses_onednn", [False, True])
def test_it_gives_them_with_the_matrix_products_of_either_kind_of_processor(monkeypatch, uses_onednn):
    monkeypatch.setattr(onednn, "_is_faster", lambda _: uses_onednn)
    test_it_gives_the_logits_of_plain_calls(*MODELS["deberta-v3"])


def test_a_packed_pass_that_is_wrong_on_long_inputs_is_not_used_on_a_set_that_has_one(monkeypatch):
    attention = packed_encoder._attention

    def faulty(queries, keys, values, scale, bias=None):
        return attention(queries, keys, values, scale * (1 if keys.shape[2] < 150 else 2), bias)

    monkeypatch.setattr(packed_encoder, "_attention", faulty)
    model, tokenizer = architectures.build("bert")
    scorer = packing_scorer(model, tokenizer)
    for pairs, is_packed in ((PAIRS[:10], True), (PAIRS[-10:], False)):
        np.testing.assert_allclose(score(scorer, pairs).values, plain_logits(model, tokenizer, pairs), atol=2e-5)
        assert scorer.packed == is_packed


def test_a_loaded_model_that_changes_between_two_evaluations_is_scored_as_it_now_is():
    model, tokenizer = architectures.build("bert")
    table = labelled_set()[:20]
    for _ in range(2):
        found = nlilab.evaluate((model, tokenizer), table, only="predictions").tables["predictions"]
        logits = plain_logits(model, tokenizer, zip(table["premise"], table["hypothesis"], strict=True))
        np.testing.assert_allclose(found["p_neutral"], torch.tensor(logits).softmax(dim=1)[:, 2], atol=1e-5)
        model.bert.encoder.layer[0].output.dense.weight.data *= 1.5


@pytest.mark.parametrize("family", ["bert", "deberta-v2", "electra"])
def test_bf16_gives_every_prediction_of_fp32_although_its_rounding_would_not(family):
    model, tokenizer = architectures.build(family)
    with torch.no_grad():  # many pairs then lie near a tie, and some far from one
        model.get_submodule("classifier.out_proj" if family == "electra" else "classifier").bias -= torch.tensor(
            np.median(plain_logits(model, tokenizer, PAIRS), axis=0)
        )
    exact = plain_logits(model, tokenizer, PAIRS)
    scorer = packing_scorer(model, tokenizer)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = score(scorer, PAIRS)
        scorer.rounded_on_request = True
        settled = score(scorer, PAIRS)
    assert (rounded.values.argmax(axis=1) != exact.argmax(axis=1)).any()
    np.testing.assert_array_equal(settled.values.argmax(axis=1), exact.argmax(axis=1))
    has_exact_scores = np.isclose(settled.values, exact, atol=2e-5).all(axis=1)
    assert 0 < settled.rescored == has_exact_scores.sum() < len(PAIRS)
