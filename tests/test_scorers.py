"""The adapter from text to label scores, against plain transformers."""

import itertools
import random
from unittest import mock

import numpy as np
import pytest
import torch
import transformers as tf

import architectures
import tiny
from nlilab.errors import InputError
from nlilab.models import predicting
from nlilab.models.classifier import Classifier
from nlilab.models.loading import load_encoder
from nlilab.models.predicting import batches, score
from nlilab.models.prompts import Prompt
from nlilab.runtime.resume import Resume
from test_training import trained

_RNG = random.Random(0)
PAIRS = [tuple(" ".join(_RNG.choices(tiny.WORDS, k=_RNG.randint(1, most))) for most in (12, 5)) for _ in range(24)]
PAIRS += [("the red </s> boat [SEP] {hypothesis}", "the pilot"), PAIRS[0]]
EXAMPLES = [
    {"premise": "The pilot has the boat", "hypothesis": "the pilot has not", "label": "contradiction"},
    {"premise": "the red boat", "hypothesis": "the boat", "label": "entailment"},
]
WORDS = {"entailment": "Yes", "neutral": "probably not at all", "contradiction": "probably never"}
TEMPLATE = '{"is": "{premise}"} so {hypothesis}?\nAnswer:'


def loaded(parts, folder, prompt=None, **options):
    return architectures.scorer_of(architectures.save(parts, folder), prompt or Prompt(), **options)


@pytest.mark.parametrize("name", architectures.CLASSIFIERS)
def test_any_classifier_gives_the_logits_of_transformers_alone_and_in_batches(name, tmp_path):
    model, tokenizer = architectures.build(name)
    scorer = loaded((model, tokenizer), tmp_path)
    with torch.no_grad():
        plain = np.stack([model(**tokenizer(*pair, return_tensors="pt")).logits[0] for pair in PAIRS])
    assert plain.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(score(scorer, PAIRS[3:4]).values, plain[3:4], atol=1e-5, rtol=0)
    np.testing.assert_allclose(score(scorer, PAIRS).values, plain, atol=1e-5, rtol=0)
    assert scorer.labels == tuple(architectures.LABELS)
    assert scorer.model.config.pad_token_id == model.config.pad_token_id

    inputs = scorer.encode(PAIRS)
    padded = any(len({len(inputs[index]) for index in batch}) > 1 for batch in batches(inputs, scorer))
    assert padded == (name not in ("convbert", "gpt2"))


@pytest.mark.parametrize(("name", "limit"), [("bert", 40), ("roberta", 38), ("mpnet", 38), ("bart", 40), ("gpt2", 40)])
def test_a_long_input_is_cut_to_what_the_model_takes_and_is_counted(name, limit, tmp_path):
    model, tokenizer = architectures.build(name, max_position_embeddings=40)
    scorer, long = loaded((model, tokenizer), tmp_path), ("the red boat " * 30 + "the", "the pilot")
    scores = score(scorer, [PAIRS[0], long])
    with torch.no_grad():
        plain = model(**tokenizer(*long, truncation=True, max_length=limit, return_tensors="pt")).logits[0]
    np.testing.assert_allclose(scores.values[1], plain, atol=1e-5)
    assert (scorer.limit, list(scores.cut)) == (limit, [False, True])
    with pytest.raises(InputError, match=f"takes at most {limit} tokens"):
        loaded((model, tokenizer), tmp_path, max_length=41)


@pytest.mark.parametrize("name", ["deberta-v2", "modernbert", "distilbert", "electra", "albert", "bart", "gpt2"])
def test_any_encoder_learns_in_the_data_study(name, tmp_path):
    size = {"init_std" if name == "bart" else "initializer_range": 0.1}
    folder = architectures.save(architectures.build(name, tf.AutoModel, **size), tmp_path)
    assert load_encoder(folder).family.summary == ("last" if name in ("bart", "gpt2") else "first")
    assert trained("rte", folder)[0]["final"]["accuracy"] > 0.9


def questions(pair, examples):
    filled = [f'{{"is": "{one["premise"]}"}} so {one["hypothesis"]}?\nAnswer:' for one in examples]
    return [*filled, f'{{"is": "{pair[0]}"}} so {pair[1]}?\nAnswer:'], [WORDS[one["label"]] for one in examples]


@torch.no_grad()
def plain_likelihood(model, tokenizer, pair, word, examples):
    """One whole forward pass for each word, with the prompt written out by hand."""
    asked, answers = questions(pair, examples)
    if tokenizer.chat_template:
        turns = [f"<|user|>\n{one}</s>\n<|assistant|>\n" for one in asked]
        context = "".join(f"{turn}{answer}</s>\n" for turn, answer in zip(turns, answers, strict=False)) + turns[-1]
    else:
        context = "".join(f"{one} {answer}\n\n" for one, answer in zip(asked, answers, strict=False)) + asked[-1]
    if model.config.is_encoder_decoder:
        target = tokenizer(word, return_tensors="pt").input_ids
        return -model(**tokenizer(context, return_tensors="pt"), labels=target).loss.item() * target.shape[1]
    ids = tokenizer(context + (word if tokenizer.chat_template else f" {word}"), return_tensors="pt").input_ids
    start = len(tokenizer(context).input_ids)
    return model(ids).logits[0, start - 1 : -1].log_softmax(-1).gather(1, ids[0, start:, None]).sum().item()


@pytest.mark.parametrize(
    ("name", "chat", "examples"),
    [
        *[("gpt2", False, []), ("gpt2", False, EXAMPLES), ("llama", True, []), ("llama", True, EXAMPLES)],
        *[("mistral", False, EXAMPLES), ("mamba", False, []), ("t5", False, EXAMPLES), ("bart", False, [])],
    ],
)
def test_a_prompted_model_scores_each_word_by_its_likelihood(name, chat, examples, tmp_path):
    model, tokenizer = architectures.language_model(name, chat)
    scorer, pairs = loaded((model, tokenizer), tmp_path, Prompt(TEMPLATE, WORDS, examples)), PAIRS[14:]
    plain = [[plain_likelihood(model, tokenizer, pair, word, examples) for word in WORDS.values()] for pair in pairs]
    np.testing.assert_allclose(score(scorer, pairs).values, plain, atol=2e-4, rtol=1e-5)
    assert scorer.shortcuts == (name != "mamba")


def test_the_examples_of_a_causal_model_are_run_once(tmp_path):
    def tokens_run(examples):
        scorer, counts = loaded(architectures.language_model("llama"), tmp_path, Prompt(examples=examples)), []
        scorer.model.get_input_embeddings().register_forward_hook(lambda _, ids, __: counts.append(ids[0].numel()))
        with predicting.scoring(scorer):
            for tokens in scorer.encode(PAIRS):
                scorer.scores([tokens])
        return sum(counts), len(scorer.tokenizer(scorer.prompt.text("", "", "")).input_ids)

    (without, bare), (with_examples, whole) = tokens_run([]), tokens_run(EXAMPLES)
    # The last token before a premise is run with it, since the two could merge.
    assert 100 < whole - bare <= with_examples - without <= whole - bare + len(PAIRS)


@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_a_long_prompt_loses_part_of_its_premise_and_keeps_its_question(name, tmp_path):
    parts, prompt = architectures.language_model(name), Prompt(TEMPLATE)
    scorer = loaded(parts, tmp_path, prompt, max_length=64)
    scorer.shortcuts = False
    short, long = scorer.encode([("the boat", "the pilot"), ("the red boat " * 99, "the pilot")])
    assert (short.cut, long.cut, 56 <= len(long) <= 64) == (False, True, True)
    text = scorer.tokenizer.decode(long.features["input_ids"], skip_special_tokens=True)
    assert text.startswith('{"is": "the red boat')
    assert text.endswith("so the pilot?\nAnswer:")
    with pytest.raises(InputError, match="leaves no room"):
        score(loaded(parts, tmp_path, Prompt(examples=EXAMPLES), max_length=64), PAIRS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "{premise}?"}, "must hold"),
        ({"words": {"entailment": "Yes", "neutral": "No"}}, "needs words for"),
        ({"words": {"entailment": "Yes", "not_entailment": " Yes"}}, "a different word"),
        ({"words": {"entailment": "the", "not_entailment": "the red"}}, "starts with the tokens of 'the'"),
        ({"examples": [EXAMPLES[0] | {"label": "not_entailment"}]}, "no word"),
        ({"chat": True}, "has none"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        loaded(architectures.language_model("gpt2"), tmp_path, Prompt(**options))


def test_a_language_models_lora_is_merged(tmp_path):
    import peft

    model, tokenizer = architectures.language_model("llama")
    architectures.save((model, tokenizer), tmp_path / "base")
    lora = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False, target_modules=["v_proj"])
    adapted = peft.get_peft_model(tf.AutoModelForCausalLM.from_pretrained(tmp_path / "base"), lora).eval()
    adapted.save_pretrained(tmp_path / "lora")
    found = score(architectures.scorer_of(tmp_path / "lora", Prompt(TEMPLATE, WORDS)), PAIRS[:1]).values[0]
    plain, base = (
        [plain_likelihood(one, tokenizer, PAIRS[0], word, []) for word in WORDS.values()] for one in (adapted, model)
    )
    np.testing.assert_allclose(found, plain, atol=2e-4)
    assert not np.allclose(found, base, atol=0.01)


def test_scoring_resumes_across_windows_with_the_same_numbers(tmp_path, monkeypatch):
    scorer, resume = loaded(architectures.build("bert"), tmp_path), Resume(tmp_path / "state", "a", every=0)
    monkeypatch.setattr(predicting, "_WINDOW", 10)
    # Without the checks, only the run's own calls count.
    monkeypatch.setattr(predicting, "checked_inputs", lambda scorer, pairs: (scorer.encode(pairs), 0))
    scores, calls = Classifier.scores, itertools.count()
    with mock.patch.object(Classifier, "scores", autospec=True, side_effect=scores) as whole:
        expected = score(scorer, PAIRS).values

    def crash(*arguments):
        if next(calls) == 5:
            raise ConnectionAbortedError
        return scores(*arguments)

    with mock.patch.object(Classifier, "scores", crash), pytest.raises(ConnectionAbortedError):
        score(scorer, PAIRS, resume)
    with mock.patch.object(Classifier, "scores", autospec=True, side_effect=scores) as rest:
        np.testing.assert_array_equal(score(scorer, PAIRS, resume).values, expected)
    assert rest.call_count == whole.call_count - 5
