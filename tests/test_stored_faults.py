"""No upgrade keeps a result that is known to be wrong in silence, and none trains a model to mend one.

These run on the code as `make release` left it, so they also show that a release blesses no such result.
"""

import json
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
import yaml

from archives import ARCHIVES, WITH_FAULTS, jobs_run, unpack
from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.files import sha256
from nlilab.models.loading import load_for_scoring
from nlilab.models.prompted import Causal
from nlilab.models.prompts import prompt_of
from nlilab.reruns.checksums import Checksums
from nlilab.storage import read_record, read_table
from planning import plan
from running import jobs, succeed
from secrets_in import files_holding

pytestmark = pytest.mark.full
TARGETS = ("nli_accuracy", "data_overview", "challenge_accuracy", "predictions", "mediation_layers")


def table(results, name):
    return read_table(results / f"tables/{name}.tsv")


def marked(results, name, *columns):
    """The values of these columns in the rows that may be wrong. No such value has an unmarked row too."""
    marks = defaultdict(set)
    for row in table(results, name).to_dict("records"):
        key = tuple(row[column] for column in columns)
        marks[key].add(bool(Kind.MAY_BE_WRONG.among(caveats.split([row["caveats"]]))))
    assert all(len(both) == 1 for both in marks.values()), marks
    return {key for key, both in marks.items() if both == {True}}


def trainings(counts):
    return {rule: count for rule, count in counts.items() if rule.startswith("train_")}


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    folder, stored = tmp_path_factory.mktemp("upgraded"), tmp_path_factory.mktemp("stored")
    config, _ = unpack(WITH_FAULTS, folder), unpack(WITH_FAULTS, stored)
    output = succeed(folder, config, *TARGETS)
    return SimpleNamespace(folder=folder, config=config, output=output, then=stored / "out", now=folder / "out")


def test_nothing_is_trained_and_a_second_run_has_nothing_to_do(faults):
    assert trainings(jobs(faults.output)) == {}
    assert jobs(plan(faults.folder, faults.config, *TARGETS)) == {}


def test_a_misread_set_that_nothing_was_trained_on_is_read_again(faults):
    labels = [read_record(results / "data/own/stars.train.json")["labels"] for results in (faults.then, faults.now)]
    assert labels == [["1", "3", "5"], ["1", "2", "3", "4", "5"]]
    assert marked(faults.now, "data_overview", "dataset") == {("shifted",)}


def test_trainings_on_a_misread_set_and_of_an_encoder_that_reads_its_padding_are_marked(faults):
    expected = {("roberta", "shifted"), ("convbert", "shifted"), ("convbert", "base")}
    assert marked(faults.now, "nli_accuracy", "encoder", "dataset") == expected
    assert table(faults.now, "nli_accuracy")["value"].equals(table(faults.then, "nli_accuracy")["value"])
    assert "reading of shifted.parquet" in (faults.now / "tables/nli_accuracy.md").read_text(encoding="utf-8")
    findings = [finding["text"] for finding in read_record(faults.now / "tables/nli_accuracy.json")["findings"]]
    assert {"This may be wrong" in text for text in findings if "on shifted" in text} == {True}
    assert "delete the folders nli/convbert" in faults.output


def test_mismatched_predictions_are_marked_and_neutral_is_no_contradiction(faults):
    assert marked(faults.now, "challenge_accuracy", "model") == {("by_id.csv",)}
    scores = (table(results, "challenge_accuracy").query("by == 'all'") for results in (faults.then, faults.now))
    assert [both.set_index("model")["value"]["neutral.csv"] for both in scores] == [50, 0]


def test_a_scoring_with_reused_states_is_made_again_and_equals_a_plain_call(faults):
    longest = read_table(faults.then / "tables/predictions.tsv").query("model == 'long_rope'").iloc[-1]
    pretrained = load_for_scoring(faults.folder / "long_rope")
    question, answers = Causal("", pretrained, prompt_of(None)).parts((longest["premise"], longest["hypothesis"]))
    model = transformers.AutoModelForCausalLM.from_pretrained(faults.folder / "long_rope")
    likelihoods = []
    for answer in answers:
        logits = model(torch.tensor([question + answer])).logits[0, len(question) - 1 : -1].detach()
        likelihoods.append(logits.log_softmax(dim=1)[range(len(answer)), answer].sum())
    plain = torch.stack(likelihoods).softmax(dim=0).numpy()

    columns = [f"p_{label}" for label in prompt_of(None).words]
    remade = table(faults.now, "predictions").query("model == 'long_rope'").iloc[-1]
    assert not np.allclose(longest[columns].to_numpy(float), plain, rtol=0.01, atol=0)
    np.testing.assert_allclose(remade[columns].to_numpy(float), plain, rtol=1e-3)


def test_patches_that_the_present_checks_refuse_are_marked(faults):
    assert marked(faults.now, "mediation_layers", "model", "pairs") == {("long_rope", "long_last")}


def test_the_workers_of_a_stored_test_set_get_pseudonyms(faults):
    assert "tables/predictions.tsv" in files_holding("w-careless", faults.then)
    assert {name.split("/")[0] for name in files_holding("w-careless", faults.now)} == {"private"}


def as_if_on_a_gpu(results, model, pairs):
    """Version 0.1 recorded no precision. The receipts stay true to the changed records."""
    for job, name in {"sweeps": "effects.json", "traces": "traces.json"}.items():
        record = results / f"sweeps/{model}/{pairs}/{name}"
        record.write_text(record.read_text().replace('"device": "cpu"', '"device": "cuda"'))
        path = results / f"receipts/{job}/{model}/{pairs}.json"
        receipt = json.loads(path.read_text())
        receipt["outputs"][f"sweeps/{model}/{pairs}/{name}"] = Checksums(results / "no cache").of(record)
        path.write_text(json.dumps(receipt))


def test_effects_from_tf32_or_the_old_alignment_are_made_again_or_else_marked(tmp_path):
    config, results = unpack(ARCHIVES[0], tmp_path), tmp_path / "out"
    as_if_on_a_gpu(results, "binary", "negation")
    as_if_on_a_gpu(results, "full_binary", "negation")
    (results / "models/binary/model.safetensors").unlink()
    output = succeed(tmp_path, config, "out/tables/neuron_effects.tsv", "out/tables/mediation_layers.tsv")

    assert trainings(jobs(output)) == {}
    assert (jobs_run(output)["sweep_pairs"], jobs_run(output)["patch_tokens"]) == (1, 1)
    assert read_record(results / "sweeps/full_binary/negation/effects.json")["precision"] == "fp32"
    assert marked(results, "neuron_effects", "model", "pairs") == {("binary", "negation")}
    assert marked(results, "mediation_layers", "model") == {("binary",)}
    assert "TF32" in output.split("The results are in")[1]


def test_a_file_that_version_0_1_misread_is_marked_until_its_trainings_are_asked_for(tmp_path):
    config, results = unpack(ARCHIVES[0], tmp_path), tmp_path / "out"
    # As if that version had misread one label: the file changes, and its receipt is kept true to it.
    file, path = tmp_path / "mine.csv", results / "receipts/read/own/mine.json"
    file.write_text(file.read_text().replace(",neutral", ",entailment", 1))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"inputs": [sha256(file)]}))
    output = succeed(tmp_path, config, target := "out/tables/nli_accuracy.tsv")
    assert trainings(jobs(output)) == {}
    assert {"mine" in both for both in marked(results, "nli_accuracy", "dataset", "evaluation")} == {True}
    assert ("mine", "mnli") in marked(results, "nli_accuracy", "dataset", "evaluation")
    assert "reads 1 of the examples differently" in output

    forced = output.split("add --forcerun ")[1].split()[0]
    output = succeed(tmp_path, config, target, "--forcerun", forced)
    assert trainings(jobs_run(output)) == {"train_nli": 1}
    assert marked(results, "nli_accuracy", "dataset") == set()


def test_a_folder_of_the_paper_preset_keeps_its_optimizer_whatever_its_saved_config_says(tmp_path):
    unpack(ARCHIVES[0], tmp_path)
    config = yaml.safe_load((saved := tmp_path / "out/config.yaml").read_text()) | {"preset": "paper"}
    told = json.loads(json.dumps(config))
    told["data_study"]["training"]["optimizer"] = "bert_adam"
    saved.write_text(yaml.safe_dump(told))  # as a run leaves it that is stopped before any training
    output = plan(tmp_path, config)
    assert (trainings(jobs(output)), "uses AdamW" in output) == ({}, True)
    assert "uses AdamW" not in plan(tmp_path, config | {"results_dir": "new"}, "fetch")

    output = plan(tmp_path, told)
    assert (jobs(output)["train_transfer"], "settings changed (conventions, optimizer)" in output) == (24, True)


def test_a_folder_of_the_paper_preset_keeps_its_conventions_until_it_is_told_otherwise(tmp_path):
    unpack(ARCHIVES[1], tmp_path)
    config = yaml.safe_load((tmp_path / "out/config.yaml").read_text()) | {"preset": "paper"}
    output = plan(tmp_path, config, "transfer")
    assert trainings(jobs(output)) == {}
    assert "doesn't follow the conventions of the authors' code" in output

    config["data_study"]["training"]["conventions"] = "jiant"
    output = plan(tmp_path, config, "transfer")
    assert (jobs(output)["train_transfer"], "settings changed (conventions)" in output) == (24, True)
