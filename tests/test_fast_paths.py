"""Padding, batches, reused states and half precision are used only where they give the scores of plain calls."""

import numpy as np
import pytest
import torch
import transformers as tf

import architectures
import tiny
from nlilab.errors import InputError
from nlilab.models.backends.checkpoint import CheckpointBackend
from nlilab.models.predicting import score
from nlilab.models.prompts import Prompt
from test_scorers import PAIRS, TEMPLATE, WORDS, plain_likelihood

LONG_FROM = 90
"""Tokens, beyond which such a model rotates all its positions in another way."""
GROWING = [("the red boat " + "the " * count + "pilot", "the pilot") for count in (0, 70, 76, 78, 80, 84, 86, 150)]


def scorer_for(model, tokenizer, prompt=None):
    return architectures.scorer_of((model, tokenizer), prompt or Prompt(TEMPLATE, WORDS))


def with_long_rope(kind):
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 4, "long_factor": [1.1, 4, 16, 32]}
    rope |= {"original_max_position_embeddings": LONG_FROM, "factor": 4.0}
    return architectures.build("llama", kind, rope_parameters=rope, max_position_embeddings=4 * LONG_FROM)


def likelihoods(model, tokenizer, pairs):
    return np.array([[plain_likelihood(model, tokenizer, pair, word, []) for word in WORDS.values()] for pair in pairs])


def test_states_are_reused_only_in_a_run_whose_longest_input_allows_it():
    model, tokenizer = with_long_rope(tf.AutoModelForCausalLM)
    scorer = scorer_for(model, tokenizer)
    for pairs, reuses in ((GROWING[:1], True), ([GROWING[0], GROWING[-1]], False)):
        np.testing.assert_allclose(score(scorer, pairs).values, likelihoods(model, tokenizer, pairs), atol=1e-3)
        assert scorer.shortcuts == reuses


def test_an_answer_that_crosses_into_long_positions_is_scored_in_one_call():
    """This prompt has no opening to share, so only the input at the boundary would be wrong."""
    model, tokenizer = with_long_rope(tf.AutoModelForCausalLM)
    scorer = scorer_for(model, tokenizer, Prompt("{premise} {hypothesis}", WORDS))
    at_the_boundary = ("the" + " the" * (LONG_FROM - 4), "pilot")
    question, answers = scorer.parts(at_the_boundary)
    assert len(question) == LONG_FROM
    with torch.no_grad():
        logits = model(torch.tensor([question + answers[1]])).logits[0, LONG_FROM - 1 : -1]
    expected = logits.log_softmax(-1)[range(len(answers[1])), answers[1]].sum().item()
    assert score(scorer, [at_the_boundary, GROWING[0], GROWING[-1]]).values[0, 1] == pytest.approx(expected, abs=1e-3)


def test_padding_does_not_push_an_input_into_long_positions():
    model, tokenizer = with_long_rope(tf.AutoModelForSequenceClassification)
    with torch.no_grad():
        plain = np.stack([model(**tokenizer(*pair, return_tensors="pt")).logits[0] for pair in GROWING])
    np.testing.assert_allclose(score(scorer_for(model, tokenizer), GROWING).values, plain, atol=1e-5)


def test_a_model_whose_inputs_affect_each_other_gets_them_one_at_a_time():
    model, tokenizer = architectures.build("bert")
    model.classifier.register_forward_pre_hook(lambda _, inputs: inputs[0] / inputs[0].abs().mean())
    with torch.no_grad():
        plain = np.stack([model(**tokenizer(*pair, return_tensors="pt")).logits[0] for pair in PAIRS])
    np.testing.assert_allclose(score(scorer_for(model, tokenizer), PAIRS).values, plain, atol=1e-5)


def jamba():
    torch.manual_seed(0)
    tokenizer = architectures.language_model("llama", chat=True)[1]
    sizes = tiny.SIZES | {"num_key_value_heads": 2, "num_experts": 2, "attn_layer_period": 2, "attn_layer_offset": 1}
    config = tf.JambaConfig(vocab_size=len(tokenizer), initializer_range=0.2, use_mamba_kernels=False, **sizes)
    return tf.JambaForCausalLM(config).eval(), tokenizer


@pytest.mark.parametrize(
    ("build", "holds"),
    [
        (jamba, False),
        (lambda: architectures.build("convbert"), False),
        (lambda: architectures.build("bert"), True),
        (lambda: architectures.language_model("llama", chat=True), True),
    ],
    ids=["jamba", "convbert", "bert", "llama"],
)
@pytest.mark.parametrize("weights", [torch.bfloat16, torch.float32], ids=["held", "autocast"])
def test_half_precision_hides_no_faulty_shortcut_and_costs_no_sound_one(build, holds, weights):
    model, tokenizer = build()
    scorer = scorer_for(model.to(weights), tokenizer, Prompt())
    with torch.autocast("cpu", torch.bfloat16, enabled=weights == torch.float32):
        score(scorer, PAIRS[:3])
    assert (scorer.shortcuts, scorer.batched) == (holds, True)
    assert {parameter.dtype for parameter in model.parameters()} == {weights}


def test_bf16_is_refused_for_a_model_that_it_changes():
    model, tokenizer = architectures.build("albert")
    with torch.no_grad():  # a shift that the softmax ignores, and beside which bf16 loses the logits
        model.classifier.bias += 10_000
        model.classifier.weight *= 5

    def predicted(precision):
        backend = CheckpointBackend("mine", "mine", {}, {"precision": precision}, (model, tokenizer))
        return list(backend.predict(PAIRS))

    assert len(predicted("fp32")) == len(PAIRS)
    with pytest.raises(InputError, match="bf16 moves a probability"):
        predicted("bf16")


@pytest.mark.parametrize("opening", ["", "<think>\n"])
def test_the_prompt_that_is_shown_is_the_one_that_is_scored(opening):
    model, tokenizer = architectures.language_model("llama")
    tokenizer.chat_template = architectures.CHAT.replace("<|assistant|>\n", f"<|assistant|>\n{opening}")
    scorer, fed = scorer_for(model, tokenizer, Prompt()), []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: fed.append(tokenizer.decode(ids[0][0])))
    score(scorer, [("the boat", "the pilot")])
    assert scorer.described()["prompt"]["shown"].format(premise="the boat", hypothesis="the pilot") == fed[0]
