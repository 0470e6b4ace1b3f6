"""An object that is given to `evaluate` is scored as it answers by itself."""

import numpy as np
import pytest
import torch
import transformers as tf

import architectures
import nlilab
from guessing import labelled_set
from nlilab import InputError

SET = labelled_set().head(6)
PAIRS = list(zip(SET["premise"], SET["hypothesis"], strict=True))
FOR_A_PIPELINE = [{"text": premise, "text_pair": hypothesis} for premise, hypothesis in PAIRS]


def predictions(model):
    return nlilab.evaluate(model, SET, only="predictions").tables["predictions"]


def probabilities(model):
    return predictions(model)[[f"p_{label}" for label in architectures.LABELS]].to_numpy(float)


class Holder:
    def __init__(self):
        self.model, self.tokenizer = architectures.build("bert")


class Checker(Holder):
    features = ("length",)

    def __call__(self, premise, hypothesis):
        return SET.set_index("hypothesis")["label"][hypothesis]


class Module(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model, self.tokenizer = architectures.build("bert")

    def forward(self, claim, document):
        return SET.set_index("hypothesis")["label"][claim]


@pytest.mark.parametrize("wrapper", [Checker, Module])
def test_a_callable_that_holds_a_model_is_called(wrapper):
    assert predictions(wrapper())["right"].all()


def test_an_object_that_may_be_more_than_its_model_is_refused():
    class Thresholded(tf.TextClassificationPipeline):
        def postprocess(self, *_, **__):
            return {"label": "neutral", "score": 1}

    model, tokenizer = architectures.build("bert")
    unmarked = tf.pipeline("text-classification", model=model, tokenizer=tokenizer, add_special_tokens=False)
    for given in (Holder(), Thresholded(model=model, tokenizer=tokenizer), unmarked):
        with pytest.raises(InputError, match="may add steps of its own"):
            predictions(given)


def test_a_function_that_answers_in_another_order_is_refused():
    with pytest.raises(InputError, match="reordered its list"):
        predictions(lambda pairs: pairs.reverse() or ["neutral"] * len(pairs))
    with pytest.raises(InputError, match="shows another order"):
        predictions(lambda pairs: SET["label"][::-1])


def test_a_pipeline_and_its_answers_give_its_own_probabilities():
    model, tokenizer = architectures.build("bert")
    pipeline = tf.pipeline("text-classification", model=model, tokenizer=tokenizer, truncation=True, max_length=9)
    answers = pipeline(FOR_A_PIPELINE, top_k=None)
    expected = [[entry["score"] for entry in sorted(answer, key=lambda entry: entry["label"])] for answer in answers]
    for given in (pipeline, answers, lambda pairs: answers):
        np.testing.assert_allclose(probabilities(given), expected, atol=1e-5)
    for top in ([answer[:2] for answer in answers], [answer[:1] for answer in answers], pipeline(FOR_A_PIPELINE)):
        found = predictions(lambda pairs, top=top: top)
        assert list(found["predicted"]) == [answer[0]["label"] for answer in answers]
        assert found["confidence"].isna().all()


def test_unnamed_outputs_of_a_pipeline_take_the_names_that_are_given():
    answer = [
        {"label": "LABEL_1", "score": 0.7},
        {"label": "LABEL_0", "score": 0.2},
        {"label": "LABEL_2", "score": 0.1},
    ]
    found = probabilities({"model": lambda premise, hypothesis: answer, "labels": architectures.LABELS})
    np.testing.assert_allclose(found, [[0.2, 0.7, 0.1]] * len(SET))
    with pytest.raises(InputError, match="unknown label 'LABEL_1'"):
        predictions(lambda premise, hypothesis: answer)


@pytest.mark.full
def test_a_cross_encoder_gives_the_probabilities_of_its_own_predict(tmp_path):
    from sentence_transformers import CrossEncoder

    plain = architectures.save(architectures.build("bert"), tmp_path / "plain")
    prompted = CrossEncoder(str(plain), prompts={"nli": "not "}, default_prompt_name="nli", max_length=12)
    prompted.save_pretrained(str(tmp_path / "prompted"), create_model_card=False)
    expected = prompted.predict(PAIRS, apply_softmax=True)
    assert np.abs(probabilities(plain) - expected).max() > 0.01
    for given in (prompted, tmp_path / "prompted"):
        np.testing.assert_allclose(probabilities(given), expected, atol=1e-5)
    prompted.activation_fn = torch.nn.Softmax(dim=1)
    np.testing.assert_allclose(probabilities(prompted), prompted.predict(PAIRS), atol=1e-5)
    with pytest.raises(InputError, match="puts 'not ' before each premise"):
        nlilab.explain(tmp_path / "prompted")
