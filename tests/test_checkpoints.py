"""Checkpoints as people publish them: with adapters, with parts missing, and with their labels in the wrong order."""

import json
import shutil

import numpy as np
import pandas as pd
import peft
import pytest
import torch
import transformers as tf
from safetensors.torch import load_file

import nlilab
import planted
from nlilab.bundle import PACKAGE
from nlilab.data.releases.descriptions import LABELS
from nlilab.errors import InputError
from nlilab.models.label_order import check_label_order
from nlilab.models.loading import load_classifier, load_encoder
from nlilab.models.snapshots import folder_of, resolve

PAIRS = pd.read_csv(PACKAGE / "pairs/bundled.tsv", sep="\t")[["premise", "edited_premise", "hypothesis"]][:40]
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


def opened(folder, load=load_classifier):
    return load(folder_of(resolve(str(folder), patched=False)))


def edit_json(path, *removed, **added):
    path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k not in removed} | added))


@torch.no_grad()
def outputs(model, tokenizer):
    inputs = tokenizer(list(PAIRS["premise"][:4]), list(PAIRS["hypothesis"][:4]), padding=True, return_tensors="pt")
    return model.eval()(**inputs)[0]


@pytest.fixture(params=["bert", "roberta"])
def base(request, encoders, tmp_path):
    source, folder = encoders[request.param], tmp_path / "base"
    tf.AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    classifier = tf.AutoModelForSequenceClassification.from_pretrained(source, id2label=dict(enumerate(LABELS)))
    classifier.save_pretrained(folder)
    return folder


def adapt(folder, kind=tf.AutoModelForSequenceClassification, task="SEQ_CLS", **options):
    """As after training: neither the adapter nor the head is as it started."""
    model = peft.get_peft_model(kind.from_pretrained(folder, **options), peft.LoraConfig(task_type=task, lora_alpha=32))
    for parameter in (one for one in model.parameters() if one.requires_grad):
        torch.nn.init.normal_(parameter, std=0.2)
    return model


@pytest.mark.parametrize("place", ["base", "adapter"])
def test_a_lora_adapter_gives_pefts_logits(base, place):
    plain, adapted = opened(base), adapt(base)
    adapted.save_pretrained(base.with_name(place))
    found, expected = outputs(opened(base.with_name(place)).model, plain.tokenizer), outputs(adapted, plain.tokenizer)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)
    assert (found - outputs(plain.model, plain.tokenizer)).abs().max() > 0.1


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_an_adapter_brings_a_head_to_a_bare_encoder_and_serves_as_an_encoder_too(encoders, tmp_path, family):
    (adapted := adapt(encoders[family], num_labels=3)).save_pretrained(tmp_path)
    ours = opened(tmp_path)
    torch.testing.assert_close(outputs(ours.model, ours.tokenizer), outputs(adapted, ours.tokenizer), atol=1e-5, rtol=0)
    states = outputs(getattr(adapted.base_model.model, family), ours.tokenizer)
    torch.testing.assert_close(outputs(opened(tmp_path, load_encoder).model, ours.tokenizer), states, atol=1e-4, rtol=0)


def test_an_adapter_that_saved_no_head_gets_no_random_one(encoders, tmp_path):
    adapt(encoders["bert"], task=None, num_labels=3).save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"lacks 2 of the model's weights, such as classifier\.bias"):
        opened(tmp_path)


def test_an_adapter_without_its_own_base_is_refused(base, encoders):
    adapt(base).save_pretrained(adapter := base.with_name("adapter"))
    edit_json(base / "config.json", num_hidden_layers=1)
    with pytest.raises(InputError, match="can't be applied"):
        opened(adapter)
    shutil.rmtree(base)
    with pytest.raises(InputError, match=r"is an adapter, and its base model .* is not to be found"):
        opened(adapter)


def test_explain_takes_a_loaded_adapter_and_leaves_it_unmerged(base):
    (adapted := adapt(base)).save_pretrained(adapter := base.with_name("adapter"))
    tokenizer, before = tf.AutoTokenizer.from_pretrained(base), list(adapted.state_dict())
    saved, loaded = (
        nlilab.explain(model, PAIRS, only="pair_examples", name="mine", **more).tables["pair_examples"]["edited"]
        for model, more in [(adapter, {}), (adapted, {"tokenizer": tokenizer})]
    )
    assert list(loaded) == pytest.approx(list(saved), abs=1e-5)
    assert list(adapted.state_dict()) == before


def test_a_config_with_no_id2label_loads(base):
    expected = opened(base)
    edit_json(base / "config.json", "id2label")
    assert outputs(opened(base).model, expected.tokenizer).equal(outputs(expected.model, expected.tokenizer))


def as_bin(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return folder / "pytorch_model.bin"


def lose_a_shard(folder):
    model = opened(folder).model
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size="50KB")
    next(folder.glob("model-00002-*")).unlink()


def cut(path):
    path.write_bytes(path.read_bytes()[:5000])


def slow_tokenizer(folder):
    vocabulary = tf.AutoTokenizer.from_pretrained(folder).vocab
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertJapaneseTokenizer"}')


def add_a_token(folder):
    tokenizer = tf.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["covfefe"])
    tokenizer.save_pretrained(folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.safetensors").write_text(POINTER), "unreadable: it is a Git LFS pointer"),
        (lambda folder: as_bin(folder).write_text(POINTER), "unreadable: it is a Git LFS pointer"),
        (lambda folder: cut(folder / "model.safetensors"), "unreadable, and may be cut off"),
        (lambda folder: cut(as_bin(folder)), "unreadable, and may be cut off"),
        (lose_a_shard, "lacks model-00002-of-"),
        (lambda folder: edit_json(folder / "config.json", "model_type"), 'lacks the key "model_type"'),
        (lambda folder: edit_json(folder / "config.json", intermediate_size=9), r"config\.json gives it \[9"),
        (lambda folder: (folder / "tokenizer.json").write_text("{"), "the tokenizer in .* can't be loaded"),
        (lambda folder: edit_json(folder / "config.json", num_hidden_layers=1), r"no place .*encoder\.layer\.1"),
        (lambda folder: (folder / "adapter_model.safetensors").touch(), "weights but no adapter_config.json"),
        (add_a_token, "tokens, and the model has embeddings for"),
        (slow_tokenizer, "gives no character offsets"),
        (lambda folder: folder.rename(folder.with_name("modle")), "there is no model folder .* Did you mean .*modle"),
    ],
)
def test_a_broken_checkpoint_gets_one_line_with_its_cause(tmp_path, damage, message):
    planted.save(folder := tmp_path / "model", [3])
    damage(folder)
    with pytest.raises(InputError, match=message) as refusal:
        nlilab.explain(folder, PAIRS, only="negation_switches")
    assert "\n" not in str(refusal.value)


def test_files_that_changed_after_they_were_recorded_are_not_loaded(base):
    record = resolve(str(base), patched=False)
    (base / "notes.md").write_text("No part of the model.")
    assert resolve(str(base), patched=False) == record
    edit_json(base / "config.json", hidden_act="relu")
    with pytest.raises(InputError, match=r"config\.json has changed since this run began"):
        folder_of(record)


def test_the_order_of_the_labels_is_confirmed_or_corrected_or_left_open():
    logits, gold = np.tile(np.eye(3), (20, 1)), list(LABELS) * 20
    assert check_label_order("m", logits, LABELS, gold) == []
    (caveat,) = check_label_order("m", logits, LABELS[::-1], gold)
    assert "33% of 60 labelled examples right" in caveat
    assert "would get 100% if its outputs were entailment, neutral, contradiction" in caveat

    two_class = [label if label == "entailment" else "not_entailment" for label in gold]
    assert check_label_order("m", logits, LABELS, two_class) == []
    assert check_label_order("m", logits, LABELS[::-1], two_class)
    assert check_label_order("m", logits[:3], LABELS[::-1], gold[:3]) is None
    assert check_label_order("m", logits, LABELS, [""] * 60) is None
    assert check_label_order("m", np.random.default_rng(0).normal(size=(60, 3)), LABELS, gold) is None


def kinds(folder, pairs):
    return {caveat.split(":")[0] for caveat in nlilab.explain(folder, pairs, only="negation_switches").caveats}


def test_explain_checks_the_order_on_the_labels_of_the_pairs(tmp_path):
    planted.save(tmp_path, [3])
    pretrained = opened(tmp_path)
    inputs = pretrained.tokenizer(list(PAIRS["premise"]), list(PAIRS["hypothesis"]), padding=True, return_tensors="pt")
    names = pretrained.model.config.id2label
    labelled = PAIRS.assign(label=[names[int(one)] for one in pretrained.model(**inputs).logits.argmax(1)])
    assert (kinds(tmp_path, labelled), kinds(tmp_path, PAIRS)) == (set(), {"Label order not checked"})
    planted.save(tmp_path, [3], ["NEUTRAL", "CONTRADICTION", "ENTAILMENT"])
    with pytest.raises(InputError, match=r"named in the wrong order.* labels: \[neutral, entailment, contradiction\]"):
        kinds(tmp_path, labelled)


def test_a_model_that_gives_one_label_is_flagged_in_the_finding(tmp_path):
    planted.save(tmp_path, [3])
    model = opened(tmp_path).model
    model.classifier.bias.data[0] = 99
    model.save_pretrained(tmp_path)
    result = nlilab.explain(tmp_path, PAIRS, only="negation_switches")
    assert "collapsed" in result.findings[0]
    assert "80 of 80 original and edited inputs one label, neutral" in " ".join(result.caveats)
