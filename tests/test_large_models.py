"""Language models that keep their own precision, lie on several devices, or come with code of their own."""

import json

import numpy as np
import pytest
import torch
import transformers as tf

import architectures
import nlilab
from guessing import labelled_set
from nlilab.caveats import Kind, split
from nlilab.errors import InputError
from nlilab.models import placement
from nlilab.models.prompts import WORDINGS, Prompt
from nlilab.storage import read_record

SET = labelled_set()[:12]
PROBABILITIES = ["p_entailment", "p_neutral", "p_contradiction"]


def predictions(model, **options):
    return nlilab.evaluate(model, SET, only="predictions", **options).tables["predictions"]


def scoring_record(model, out, **options):
    nlilab.evaluate(model, SET, only="predictions", **options).save(out)
    (scoring,) = read_record(out / "tables/predictions.json")["made_from"]
    return scoring


@pytest.fixture
def saved_in_bf16(tmp_path):
    model, tokenizer = architectures.language_model("llama", chat=True)
    return architectures.save((model.to(torch.bfloat16), tokenizer), tmp_path / "llama")


@pytest.mark.parametrize(
    ("large_from", "precision", "expected"), [(1000, "auto", "bf16"), (1000, "fp32", "fp32"), (10**9, "auto", "fp32")]
)
def test_a_large_model_is_loaded_once_in_its_own_precision_straight_onto_its_device(
    saved_in_bf16, tmp_path, monkeypatch, large_from, precision, expected
):
    monkeypatch.setattr(placement, "LARGE", large_from)
    loads = []
    from_pretrained = tf.AutoModelForCausalLM.from_pretrained

    def watched(*arguments, **options):
        loads.append(options)
        return from_pretrained(*arguments, **options)

    monkeypatch.setattr(tf.AutoModelForCausalLM, "from_pretrained", watched)
    record = scoring_record(saved_in_bf16, tmp_path / "out", precision=precision, device="cpu")
    assert (record["precision"], record["device"]) == (expected, "cpu")
    assert ["device_map" in options for options in loads] == [large_from == 1000]


def test_an_offloaded_model_gives_the_scores_of_a_whole_one(saved_in_bf16, tmp_path):
    places = dict.fromkeys(["model.embed_tokens", "model.rotary_emb", "model.layers.0", "model.norm", "lm_head"], "cpu")
    options = {"device_map": places | {"model.layers.1": "disk"}, "offload_folder": tmp_path / "offloaded"}
    model = tf.AutoModelForCausalLM.from_pretrained(saved_in_bf16, dtype=torch.float32, **options)
    assert placement.is_offloaded(model)
    held = (model, tf.AutoTokenizer.from_pretrained(saved_in_bf16))
    np.testing.assert_allclose(predictions(held)[PROBABILITIES], predictions(saved_in_bf16)[PROBABILITIES], atol=1e-4)
    assert scoring_record(held, tmp_path / "out")["device"] == "cpu + disk"
    assert placement.is_offloaded(model)


def with_auto_map(folder, class_name, **changes):
    """Its code would leave a file behind."""
    config = json.loads((folder / "config.json").read_text())
    auto_map = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": f"own.{class_name}"}
    (folder / "config.json").write_text(json.dumps(config | {"auto_map": auto_map, **changes}))
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    return folder


@pytest.mark.parametrize(("class_name", "is_flagged"), [("Phi3ForCausalLM", False), ("OwnForCausalLM", True)])
def test_a_known_type_is_loaded_in_spite_of_its_auto_map_and_its_code_is_not_run(tmp_path, class_name, is_flagged):
    folder = architectures.save(architectures.long_rope(512), tmp_path / "phi3")
    expected = predictions(folder)
    found = predictions(with_auto_map(folder, class_name))
    np.testing.assert_array_equal(found[PROBABILITIES], expected[PROBABILITIES])
    assert bool(Kind.OWN_CODE.among(split(found["caveats"]))) == is_flagged
    assert not (folder / "ran").exists()


def test_an_unknown_type_is_refused_and_its_code_is_not_run(saved_in_bf16):
    with pytest.raises(InputError, match=r"needs code of its own.*its type, novel"):
        predictions(with_auto_map(saved_in_bf16, "OwnForCausalLM", model_type="novel"))
    assert not (saved_in_bf16 / "ran").exists()


@pytest.mark.parametrize(("boost", "is_flagged"), [(0, True), (20, False)])
def test_answer_words_that_get_almost_no_probability_are_flagged(boost, is_flagged):
    model, tokenizer = architectures.language_model("llama")
    answers = tokenizer.convert_tokens_to_ids(["ĠYes", "ĠNo"])
    model.lm_head.bias = torch.nn.Parameter(torch.zeros(len(tokenizer)).index_fill(0, torch.tensor(answers), boost))
    caveats = split(predictions((model, tokenizer))["caveats"])
    assert bool(Kind.UNLIKELY_ANSWERS.among(caveats)) == is_flagged


def test_a_chat_template_gets_the_same_date_on_any_day():
    _, tokenizer = architectures.language_model("llama")
    tokenizer.chat_template = "Today is {{ strftime_now('%d %b %Y') }}. " + architectures.CHAT
    assert Prompt().text("P", "H", "", tokenizer).startswith("Today is 26 Jul 2024. ")


def test_the_spread_is_that_of_a_run_in_each_wording(tmp_path):
    folder = architectures.save(architectures.language_model("t5"), tmp_path / "t5")
    classifier = architectures.save(architectures.build("bert"), tmp_path / "bert")
    result = nlilab.evaluate([folder, classifier], SET, wordings=True, only=["prompt_spread", "predictions"])
    spread = result.tables["prompt_spread"]
    alone = {name: 100 * predictions(folder, prompt=name)["right"].mean() for name in WORDINGS}
    assert dict(zip(spread["wording"], spread["value"], strict=True)) == pytest.approx(alone)
    assert spread["spread"].iloc[0] == pytest.approx(max(alone.values()) - min(alone.values()))
    assert len(set(alone.values())) > 1
