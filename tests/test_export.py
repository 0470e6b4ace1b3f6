"""`nlilab export`, and `explain` on a run folder."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as tf
import yaml
from scipy.special import softmax

import nlilab
from archives import ARCHIVES, unpack
from nlilab.cli.app import app
from nlilab.errors import InputError
from nlilab.explanation.mediation.sites import NO_POOLER
from nlilab.models.lineage import read_lineage, row_keys
from nlilab.models.loading import load_encoder, new_classifier
from nlilab.models.stock_heads import fixed_parameters
from nlilab.storage import LOGIT, read_examples, read_table
from stored_runs import stored_run
from test_stored_trainings import PAIRS, own_probabilities

LABELS = ["entailment", "neutral", "contradiction"]


def by_pipeline(folder, pairs, labels=LABELS, **options):
    classify = tf.pipeline("text-classification", str(folder), top_k=None, truncation=True, **options)
    answers = classify([{"text": premise, "text_pair": hypothesis} for premise, hypothesis in pairs])
    scores = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
    return np.array([[by_label[label] for label in labels] for by_label in scores])


@pytest.mark.full
@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlnet", "deberta-v2", "modernbert", "electra", "gpt2"])
def test_pipeline_and_cross_encoder_give_the_trainings_probabilities(tmp_path, architecture):
    from sentence_transformers import CrossEncoder

    folder = stored_run(tmp_path, architecture, conventions="jiant")
    model = nlilab.export(folder, out=tmp_path / "exported").folder
    expected = own_probabilities(folder)
    assert by_pipeline(model, PAIRS) == pytest.approx(expected, abs=1e-5)
    assert CrossEncoder(str(model)).predict(PAIRS, apply_softmax=True) == pytest.approx(expected, abs=1e-5)
    if architecture == "xlnet":  # transformers loads no XLNet in half precision
        return
    assert by_pipeline(model, PAIRS, dtype=torch.float16) == pytest.approx(expected, abs=0.01)
    assert by_pipeline(model, PAIRS, dtype=torch.bfloat16) == pytest.approx(expected, abs=0.08)


@pytest.mark.full
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_model_of_an_earlier_release_gives_the_logits_that_its_training_stored(tmp_path, archive):
    unpack(archive, tmp_path)
    results = tmp_path / "out"
    runs = {"nli/roberta/base/seed1": "base", "nli/xlnet/base/seed1": "base", "models/binary": "mnli_matched"}
    for name, dataset in runs.items():
        exported = nlilab.export(results / name, out=tmp_path / "exported")
        stored = read_table(results / name / "logits.tsv").query("evaluation == 'self' and checkpoint == 'selected'")
        logits = stored.filter(like=LOGIT)
        examples = list(read_examples(results / f"data/{dataset}.validation.jsonl"))
        pairs = [(examples[row]["premise"], examples[row]["hypothesis"]) for row in stored["row"]]
        found = by_pipeline(exported.folder, pairs, [column.removeprefix(LOGIT) for column in logits])
        assert found == pytest.approx(softmax(logits.to_numpy(), axis=1), abs=1e-5)
        assert exported.notes == []
        assert "Synthetic data" in (exported.folder / "README.md").read_text()
        assert 0 < len(read_lineage(exported.folder).rows) <= 240
    with pytest.raises(InputError, match="which the workflow did not train"):
        nlilab.export(results / "models/ready", out=tmp_path / "exported")


def with_training_rows(folder, path="data/base.train.jsonl", word="cat"):
    examples = [{"premise": f"The {word} {number}", "hypothesis": "red", "label": "neutral"} for number in range(40)]
    file = next(parent for parent in folder.parents if parent.name == "results") / path
    file.parent.mkdir(exist_ok=True, parents=True)
    file.write_text("".join(json.dumps(example) + "\n" for example in examples))
    return examples


def edit_record(folder, **changes):
    run = json.loads((folder / "run.json").read_text()) | changes
    (folder / "run.json").write_text(json.dumps(run))
    return run


def test_the_command_writes_a_card_and_a_note_that_the_seeds_of_a_training_share(tmp_path, capsys):
    first = stored_run(tmp_path)
    examples = with_training_rows(first)
    second = shutil.copytree(first, first.with_name("seed2"))
    edit_record(second, seed=2)
    app(["export", str(first), "--out", str(tmp_path / "a")], standalone_mode=False)
    assert "On 58 pairs" in capsys.readouterr().out
    notes = [read_lineage(tmp_path / "a/model"), read_lineage(nlilab.export(second, out=tmp_path / "b").folder)]
    assert [note.seed for note in notes] == [1, 2]
    assert notes[0].training == notes[1].training
    assert set(notes[0].rows) == set(row_keys(examples))

    card = (tmp_path / "a/model/README.md").read_text()
    assert yaml.safe_load(card.split("---")[1])["pipeline_tag"] == "text-classification"
    assert "Capped: trained on 40 of 400" in card
    assert "freeze `classifier.dense`" in card
    assert len({file.stat().st_mode for file in (tmp_path / "a/model").iterdir()}) == 1
    assert [file.name for file in (tmp_path / "a/model").iterdir() if bytes(tmp_path) in file.read_bytes()] == []


def test_an_exported_model_keeps_the_caveats_on_its_training(tmp_path):
    folder = stored_run(tmp_path)
    examples = with_training_rows(folder)
    model = nlilab.export(folder, out=tmp_path / "exported").folder
    test = pd.DataFrame(examples).assign(label=["neutral", "entailment", "contradiction", "neutral"] * 10)
    scores = nlilab.evaluate(model, test, only="challenge_accuracy").tables["challenge_accuracy"]
    switches = nlilab.explain(model, max_pairs=8, only="negation_switches").tables["negation_switches"]
    for table in (scores, switches):
        assert table["caveats"].str.contains("trained on 40 of 400").all()
        assert not table["caveats"].str.contains("label order").any()
    with pytest.raises(InputError, match=r"not a model's own folder\. Give one, such as .*exported/model"):
        nlilab.explain(tmp_path / "exported")


def test_a_transfer_run_has_the_rows_of_both_its_trainings(tmp_path):
    parent = stored_run(tmp_path)
    examples = with_training_rows(parent) + with_training_rows(parent, "data/tasks/rte.train.jsonl", "dog")
    folder = tmp_path / "results/transfer/tiny/base/seed1/rte"
    shutil.copytree(stored_run(tmp_path / "elsewhere", task="rte"), folder)
    edit_record(folder, intermediate=edit_record(parent))
    exported = nlilab.export(folder, out=tmp_path / "exported")
    found = by_pipeline(exported.folder, PAIRS[:1], ["entailment", "not_entailment"])
    assert found == pytest.approx(own_probabilities(folder, PAIRS[:1]), abs=1e-5)
    assert set(read_lineage(exported.folder).rows) == set(row_keys(examples))
    assert "cut only the first text" in repr(exported)


def test_what_could_not_be_carried_over_is_said(tmp_path):
    folder = stored_run(tmp_path, max_length=60, length_rule="segment")
    exported = nlilab.export(folder, out=tmp_path / "exported")
    for text in (repr(exported), (exported.folder / "README.md").read_text()):
        assert "cut each text to 58 tokens" in text
        assert "no longer had the training rows of BASE" in text
    assert read_lineage(exported.folder) is None
    longest_uncut = [("The" + " the" * 55, "The" + " red" * 55)]
    assert by_pipeline(exported.folder, longest_uncut) == pytest.approx(
        own_probabilities(folder, longest_uncut), abs=1e-5
    )


def test_a_folder_that_is_no_training_gets_the_way_to_one(tmp_path):
    folder = stored_run(tmp_path)
    reasons = {
        folder / "encoder": f"Give its run folder, {folder}",
        tmp_path / "results": f"such as {folder}",
        tmp_path / "start": "a folder of transformers already",
        tmp_path / "absent": "there is no folder",
    }
    for given, reason in reasons.items():
        with pytest.raises(InputError, match=reason):
            nlilab.export(given, out=tmp_path / "exported")
    with pytest.raises(InputError, match="lies within the run"):
        nlilab.export(folder, out=folder / "encoder")
    (folder / "encoder/model.safetensors").unlink()
    with pytest.raises(InputError, match="has no weights"):
        nlilab.export(folder, out=tmp_path / "exported")
    assert not (tmp_path / "exported").exists()


def test_a_training_from_an_exported_model_has_its_encoder_and_a_pooler_that_can_learn(tmp_path):
    folder = stored_run(tmp_path, "bert")
    model = nlilab.export(folder, out=tmp_path / "exported").folder
    torch.testing.assert_close(load_encoder(model).model.state_dict(), load_encoder(folder).model.state_dict())
    assert fixed_parameters(new_classifier(model, ["yes", "no"]).model) == []


@pytest.mark.full
def test_a_run_folder_is_explained_with_its_caveats_and_without_a_pooler(tmp_path):
    folder = stored_run(tmp_path, conventions="jiant")
    result = nlilab.explain(folder, max_pairs=24, out=tmp_path / "explained")
    caveats = read_table(tmp_path / "explained/tables/negation_switches.tsv")["caveats"]
    assert caveats.str.contains("trained on 40 of 400").all()
    assert not caveats.str.contains("label order").any()
    assert result.report.is_file()
    for model in (folder, nlilab.export(folder, out=tmp_path / "exported").folder):
        with pytest.raises(InputError, match=NO_POOLER):
            nlilab.explain(model, max_pairs=24, only="neuron_effects")
