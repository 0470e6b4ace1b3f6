"""`nlilab.train`: what it keeps of a model, what it saves, and what it says."""

import gc
import json
import os
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as tf

import nlilab
import tiny
from nlilab.errors import InputError
from nlilab.training.optimizer_steps import Stepper
from running import nlilab as command
from stored_runs import stored_run
from tunings import CUES, ORDER, QUICK, classifier, rows, same_weights, texts, weights

SWAPPED = {"entailment": "never", "neutral": "probably", "contradiction": "did"}


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    return classifier(tmp_path_factory.mktemp("ready"))


@pytest.fixture(scope="module")
def trained(ready, tmp_path_factory):
    """A model that has learned the cues, with either colour."""
    data = pd.concat([rows(240), rows(240, 240, colour="blue")])
    out = tmp_path_factory.mktemp("trained")
    return nlilab.train(ready, {"cues": data}, test_on={"new": rows(90, 500)}, **QUICK | {"seeds": 2}, out=out)


def whole_set(result):
    return result.tables["training_effects"].query("by == 'all'").iloc[0]


def with_a_slip(table):
    return ["postive", *table["label"][1:]]


def config_of(result):
    return json.loads((result.model / "config.json").read_text())


def test_a_classifier_keeps_its_head_and_its_labels_order(ready, tmp_path):
    result = nlilab.train(ready, rows(32), **QUICK | {"learning_rate": 1e-9}, test_on="none", out=tmp_path)
    assert tuple(config_of(result)["id2label"].values()) == ORDER
    torch.testing.assert_close(weights(result.model), weights(ready), atol=1e-6, rtol=0)
    assert "kept its head" in result.findings[0]


def test_the_effects_are_those_of_evaluating_the_saved_folders(ready, trained):
    test = rows(90, 500)
    folders = [ready, trained.model, trained.model.parent / "seeds/2"]
    pairs = [{"text": row.premise, "text_pair": row.hypothesis} for row in test.itertuples()]
    scores = []
    for folder in folders:
        answers = [answer["label"].lower() for answer in tf.pipeline("text-classification", str(folder))(pairs)]
        scores.append(100 * np.mean(answers == test["label"]))
    row = whole_set(trained)
    assert (row["before"], row["first_seed"], row["after"]) == pytest.approx([*scores[:2], np.mean(scores[1:])])
    assert row["value"] == pytest.approx(row["after"] - row["before"])
    assert row["after"] > 95
    assert (row["seeds"], row["overlap"], row["better"], row["worse"]) == (2, 0, True, False)
    assert trained.findings[0].startswith("Nothing is shown to have got worse on new")
    assert not same_weights(*folders[1:])


def test_pipeline_and_crossencoder_give_nlilabs_probabilities(trained):
    cross_encoders = pytest.importorskip("sentence_transformers")
    test = rows(6, 500)
    pairs = list(zip(test["premise"], test["hypothesis"], strict=True))
    predictions = nlilab.evaluate(trained.model, test, only="predictions").tables["predictions"]
    ours = predictions[[f"p_{label.lower()}" for label in ORDER]].to_numpy()
    theirs = cross_encoders.CrossEncoder(str(trained.model)).predict(pairs, apply_softmax=True)
    np.testing.assert_allclose(theirs, ours, atol=1e-5)
    classify = tf.pipeline("text-classification", str(trained.model), top_k=None)
    by_label = {row["label"]: row["score"] for row in classify([{"text": pairs[0][0], "text_pair": pairs[0][1]}])[0]}
    np.testing.assert_allclose([by_label[label] for label in ORDER], ours[0], atol=1e-5)


def test_the_model_card_has_the_results_and_no_path(ready, trained):
    card = (trained.model / "README.md").read_text()
    assert card.startswith("---\nlibrary_name: transformers")
    assert f"This model itself scores {whole_set(trained)['first_seed']:.1f}% on new" in card
    for file in (*trained.model.glob("*.json"), trained.model / "README.md", trained.report):
        assert str(ready.parent) not in file.read_text()


def test_rehearsal_prevents_the_damage_that_the_report_would_open_with(trained, tmp_path):
    """The blue examples change their labels. Without rehearsal, the red ones go with them."""
    options = QUICK | {"epochs": 12, "test_on": {"red": rows(90, 500), "blue": rows(90, 500, SWAPPED, "blue")}}
    new = {"swapped": rows(240, cues=SWAPPED, colour="blue")}
    wrecked = nlilab.train(trained.model, new, **options)
    first = wrecked.all_findings[0]
    red = whole_set(wrecked)
    assert wrecked.findings[0].startswith("Training made the model worse")
    assert f"On red, accuracy fell from {red['before']:.1f}% to {red['after']:.1f}%" in wrecked.findings[0]
    assert (first.severity, first.subject.dataset, first.number) == (nlilab.Severity.FAULT, "red", red["value"])
    assert red["value"] < -50

    unlabelled = rows(240, 240)[["premise", "hypothesis"]]
    mended = nlilab.train(trained.model, new, **options | {"keep": unlabelled})
    assert (mended.tables["training_effects"]["after"] > 90).all()
    assert mended.findings[0].startswith("Nothing is shown to have got worse")


def test_each_epoch_teaches_every_row_once_and_rehearses_others(ready, monkeypatch):
    seen = []
    take = Stepper.take

    def noting(self, items, rate):
        seen.extend(items)
        take(self, items, rate)

    monkeypatch.setattr(Stepper, "take", noting)
    nlilab.train(ready, rows(30), test_on="none", **QUICK | {"keep": rows(100, 100)})
    assert len(seen) == 3 * 40
    for start in (0, 40, 80):
        assert len({id(item) for item in seen[start : start + 40] if item.label}) == 30
    assert len({id(item) for item in seen if not item.label}) == 30


def test_a_ready_nli_model_rehearses_and_is_tested_on_mnli_by_default(ready, corpus, tmp_path):
    result = nlilab.train(ready, "base", data_dir=corpus, seeds=1, epochs=1, max_examples=30)
    assert list(result.tables["training_effects"]["dataset"].unique()) == ["base", "mnli_mismatched"]
    assert result.tables["training_runs"]["rehearsed_rows"].item() > 0
    assert any("rehearsed its own answers on" in text and "MNLI's training split" in text for text in result.findings)
    with pytest.raises(InputError, match=r"(?s)multinli_1.0_train.*rehearses on it by default. Set keep"):
        nlilab.train(ready, rows(30), data_dir=tmp_path, test_on="none")


def test_test_rows_that_were_trained_on_are_counted_named_and_left_out(ready):
    seen = rows(30)
    test = pd.concat([seen.assign(premise=seen["premise"].str.upper()), rows(60, 500, SWAPPED)])
    result = nlilab.train(ready, rows(480), test_on={"leaky": test}, **QUICK)
    row = whole_set(result)
    examples = result.tables["training_effects.examples"]
    assert row["overlap"] == 30
    assert set(examples.loc[examples["trained_on"], "id"]) == set(seen["id"])
    assert row["after"] > row["unseen_after"] + 15
    assert not row["better"]
    stated = f"30 were trained on. After training, accuracy is {row['after']:.1f}% with those and "
    assert any(f"{stated}{row['unseen_after']:.1f}% without" in text for text in result.findings)


def test_training_on_the_test_set_is_no_gain_and_a_later_training_remembers_it(ready):
    first = nlilab.train(ready, rows(240), test_on=rows(240), **QUICK)
    assert first.findings[0].startswith("All 240 examples of the testing data were trained on")
    assert not whole_set(first)["better"]
    second = nlilab.train(first.model, rows(32, 300), test_on=rows(60, 220), **QUICK)
    assert whole_set(second)["overlap"] == 20


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_bare_encoder_gets_its_usual_head_for_any_task(encoders, family):
    result = nlilab.train(encoders[family], texts(300), test_on=texts(60, 500), **QUICK)
    assert config_of(result)["id2label"] == {"0": "Bad", "1": "Good"}
    assert config_of(result)["architectures"][0].endswith("ForSequenceClassification")
    test = texts(60, 500)
    answers = [answer["label"] for answer in tf.pipeline("text-classification", str(result.model))(list(test["text"]))]
    assert whole_set(result)["after"] == pytest.approx(100 * np.mean(answers == test["label"]))
    assert whole_set(result)["after"] > 90
    assert np.isnan(whole_set(result)["before"])
    assert any("is a bare encoder, so it gets a new head for Bad and Good" in text for text in result.findings)


def test_other_labels_get_a_new_head_which_is_said_and_then_kept(trained, caplog):
    first = nlilab.train(trained.model, texts(300), **QUICK)
    said = "is for contradiction, entailment and neutral, so it is replaced by a new one, for Bad and Good"
    assert said in caplog.text
    assert said in first.findings[0]
    lower = texts(60, 500).assign(label=lambda table: table["label"].str.lower())
    second = nlilab.train(first.model, lower.head(20), test_on=lower.tail(40), **QUICK | {"learning_rate": 1e-6})
    assert not second.tables["training_runs"]["new_head"].item()
    assert whole_set(second)["before"] > 90


def test_evaluate_pools_the_seeds_of_the_folder_as_the_report_does(trained):
    test = pd.concat([rows(90, 500), rows(10)])
    table = nlilab.evaluate(trained.model.parent, test, only="challenge_accuracy").tables["challenge_accuracy"]
    assert table[["seeds", "overlap"]].to_numpy().tolist() == [[2, 10]]
    assert table["unseen_value"].item() == pytest.approx(whole_set(trained)["after"])


def test_a_training_starts_from_one_that_the_workflow_stored(tmp_path):
    stored = stored_run(tmp_path)
    test = rows(90, 500)
    before = nlilab.evaluate(stored, test, only="challenge_accuracy").tables["challenge_accuracy"]["value"].item()
    kept = nlilab.train(stored, rows(480), test_on=test, **QUICK)
    assert not kept.tables["training_runs"]["new_head"].item()
    assert whole_set(kept)["before"] == before
    assert whole_set(kept)["after"] > 90
    for start in (stored, kept.model):
        assert whole_set(nlilab.train(start, texts(300), test_on=texts(60, 500), **QUICK))["after"] > 90


def test_a_decoder_with_no_padding_token_can_be_trained(tmp_path):
    _, tokenizer = tiny.roberta()
    tokenizer.pad_token = None
    tokenizer.save_pretrained(tmp_path)
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "bos_token_id": 0, "eos_token_id": 2}
    tf.GPT2LMHeadModel(tf.GPT2Config(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path)
    result = nlilab.train(tmp_path, texts(300), test_on=texts(60, 500), **QUICK | {"epochs": 6})
    assert whole_set(result)["after"] > 90


def test_not_entailed_leaves_the_choice_between_neutral_and_contradiction_to_the_model(trained):
    two_classes = rows(120).replace({"label": {"neutral": "not_entailment", "contradiction": "not_entailment"}})
    result = nlilab.train(trained.model, two_classes, test_on=rows(90, 500), **QUICK | {"learning_rate": 3e-4})
    assert len(config_of(result)["id2label"]) == 3
    assert whole_set(result)["after"] > 95


def test_rows_that_a_split_column_holds_out_are_not_trained_on(ready):
    table = rows(90).assign(split=["train"] * 60 + ["test"] * 30)
    result = nlilab.train(ready, {"mine": table}, test_on=table.tail(30), **QUICK)
    assert result.tables["training_runs"]["rows"].item() == 60
    assert whole_set(result)["overlap"] == 0
    assert any("mine marks rows for other splits, which were left out: 30 as 'test'" in text for text in result.caveats)


def test_a_table_with_splits_is_tested_on_its_held_out_rows(ready):
    table = rows(90).assign(split=["train"] * 60 + ["test"] * 30)
    assert whole_set(nlilab.train(ready, table, test_on=table, **QUICK))[["examples", "overlap"]].tolist() == [30, 0]


def test_one_stray_label_does_not_cost_a_model_its_head(tmp_path):
    table = texts(60)
    table.loc[0, "label"] = "Fine"
    with pytest.raises(InputError, match="for the sake of 1 training row with the label fine"):
        nlilab.train(classifier(tmp_path, labels=("bad", "good")), table, **QUICK)


def test_a_model_that_gains_a_class_is_scored_with_all_three(tmp_path):
    two_way = classifier(tmp_path, labels=("entailment", "not_entailment"))
    test = rows(90, 500, CUES | {"neutral": "never"})
    result = nlilab.train(two_way, rows(480), test_on=test, **QUICK)
    assert whole_set(result)["after"] == pytest.approx(200 / 3, abs=3)
    assert np.isnan(whole_set(result)["before"])


def test_dropped_and_cut_rows_are_in_the_findings(ready):
    table = rows(40)
    table.loc[:9, "label"] = None
    (finding,) = nlilab.train(ready, table, test_on="none", max_length=8, **QUICK).all_findings
    assert "training cut 30 of the 30 rows to 8 tokens" in finding.text
    assert "10 rows" in finding.text
    assert finding.severity is nlilab.Severity.WARNING


def test_a_model_outlasts_its_result_and_a_stale_result_is_not_saved(ready, tmp_path):
    options = QUICK | {"test_on": "none"}
    folder = nlilab.train(ready, rows(32), **options).model
    gc.collect()
    assert (folder / "README.md").is_file()
    first = nlilab.train(ready, rows(32), **options, out=tmp_path / "out")
    first.save(tmp_path / "copy")
    assert same_weights(tmp_path / "copy/model", folder)
    nlilab.train(ready, rows(33), **options, out=tmp_path / "copy")
    with pytest.raises(InputError, match="no longer holds this result's model"):
        first.save(tmp_path / "third")


def test_a_loaded_model_keeps_its_record_of_trained_rows(trained):
    classes = (tf.AutoModelForSequenceClassification, tf.AutoTokenizer)
    loaded = tuple(auto.from_pretrained(trained.model) for auto in classes)
    assert whole_set(nlilab.train(loaded, rows(8, 600), test_on=rows(30), **QUICK))["overlap"] == 30


def test_a_loaded_model_and_torchs_generator_are_left_as_they_were(ready):
    model = tf.AutoModelForSequenceClassification.from_pretrained(ready)
    state = torch.get_rng_state()
    result = nlilab.train((model, tf.AutoTokenizer.from_pretrained(ready)), rows(32), test_on="none", **QUICK)
    assert torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(model.state_dict(), weights(ready), atol=0, rtol=0)
    assert not same_weights(result.model, ready)


@pytest.mark.parametrize("keep", ["none", rows(40, 300)], ids=["with dropout", "with rehearsal"])
def test_a_stopped_training_resumes_to_the_same_weights(ready, tmp_path, monkeypatch, keep):
    options = QUICK | {"test_on": "none", "keep": keep}
    unbroken = nlilab.train(ready, rows(96), **options, out=tmp_path / "unbroken")
    steps = []
    take = Stepper.take

    def counting(self, items, rate):
        steps.append(rate)
        take(self, items, rate)
        if len(steps) == 7:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(Stepper, "take", counting)
    with pytest.raises(KeyboardInterrupt):
        nlilab.train(ready, rows(96), **options, out=tmp_path / "broken")
    resumed = nlilab.train(ready, rows(96), **options, out=tmp_path / "broken")
    assert len(steps) == resumed.tables["training_runs"]["steps"].item()
    assert same_weights(resumed.model, unbroken.model)

    steps.clear()
    nlilab.train(ready, rows(96), **options | {"test_on": rows(30, 500)}, out=tmp_path / "broken")
    assert not steps, "another test set must not train again"


def test_no_model_is_lost_to_another_command(trained, tmp_path):
    out = shutil.copytree(trained.model.parent, tmp_path / "out")
    with pytest.raises(InputError, match="one of the files to read"):
        nlilab.train(out / "model", rows(32), **QUICK, out=out)
    with pytest.raises(InputError, match="holds a trained model, which would be lost"):
        nlilab.evaluate(out / "model", rows(32), out=out)
    (out / "model/README.md").write_text("My own card.")
    with pytest.raises(InputError, match=r"README\.md, which has been edited"):
        nlilab.train(trained.model, rows(32), **QUICK, out=out)
    assert same_weights(out / "model", trained.model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "hans"}, "hans is only for testing, and has no training split"),
        ({"on": "scon"}, "did you mean 'scone'"),
        ({"test_on": "syntactic_augmentation"}, "only for training"),
        ({"on": [rows(30), texts(30)]}, "One training takes sets of one task"),
        ({"test_on": texts(30)}, "has single texts, and the training data is an NLI set"),
        ({"on": texts(30), "keep": texts(30, 50)}, "a new head has no answers to rehearse"),
        ({"keep": texts(30)}, "as many texts in a row"),
        ({"on": texts(30), "test_on": texts(30).replace({"Bad": "Awful"})}, "has the labels Awful"),
        ({"on": texts(30).assign(label="Good")}, "every training row has the label Good"),
        ({"keep": rows(30)}, "none is left to rehearse"),
        ({"on": texts(60).replace({"label": {"Good": "positive"}}).assign(label=with_a_slip)}, "slip for positive"),
        ({"on": [texts(30), texts(30).replace({"Good": "1", "Bad": "0"})]}, "has the labels good and bad, and"),
        ({"on": texts(30).assign(label=np.arange(30) / 10)}, "look like scores"),
        ({"seeds": 0}, "seeds"),
        ({"by": "size", "test_on": rows(30)}, "no set has a column 'size'"),
    ],
)
def test_a_mistake_is_named_before_anything_is_trained(ready, monkeypatch, options, message):
    monkeypatch.setattr(Stepper, "take", lambda *_: pytest.fail("it was trained"))
    with pytest.raises(InputError, match=message):
        nlilab.train(ready, **QUICK | {"on": rows(30), "test_on": "none"} | options)


def test_a_head_with_unnamed_outputs_is_never_replaced_or_guessed_at(tmp_path):
    unnamed = classifier(tmp_path, labels=("LABEL_0", "LABEL_1", "LABEL_2"))
    options = QUICK | {"test_on": "none", "learning_rate": 1e-9}
    with pytest.raises(InputError, match=r"name its outputs in order.*To replace it, set new_head"):
        nlilab.train(unnamed, rows(30), **options)
    named = nlilab.train({"model": unnamed, "labels": list(CUES)}, rows(30), **options)
    assert list(config_of(named)["id2label"].values()) == list(CUES)
    kept = weights(unnamed)["classifier.weight"]
    assert torch.allclose(weights(named.model)["classifier.weight"], kept, atol=1e-6)
    replaced = nlilab.train(unnamed, rows(30), new_head=True, **options)
    assert not torch.allclose(weights(replaced.model)["classifier.weight"], kept, atol=1e-2)


def test_the_command_trains_on_several_files(ready, tmp_path):
    rows(40).to_csv(tmp_path / "a.csv", index=False)
    rows(40, 40).to_json(tmp_path / "b.jsonl", orient="records", lines=True)
    rows(40, 70).to_csv(tmp_path / "test.csv", index=False)
    words = ["--on", "a.csv", "b.jsonl", "--keep", "none", "--test-on", "test.csv", "--seeds", "2", "--out", "out"]
    status, output = command(tmp_path, "train", str(ready), *words)
    assert status == 0, output
    assert "Of the 40 examples of test.csv, 10 were trained on" in output
    assert "The model is out/model" in output
    assert (tmp_path / "out/seeds/2/README.md").is_file()
