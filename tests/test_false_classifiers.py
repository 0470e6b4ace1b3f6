"""No folder that nlilab writes loads as a classifier that it is not, and no head is replaced without a word."""

import json

import pytest
import transformers as tf

import architectures
import nlilab
from archives import ARCHIVES, unpack
from nlilab.errors import InputError
from nlilab.models.loading import load_for_patching, save
from nlilab.models.saved_configs import checksum_as_saved, correct_config
from nlilab.models.snapshots import folder_of, resolve
from nlilab.reruns.checksums import Checksums
from nlilab.reruns.migrations.false_classifiers import correct_stored_configs
from planning import plan
from running import check_out, count_as_released, jobs, succeed
from stored_runs import stored_run


def assert_gives_no_score(folder):
    with pytest.raises((ValueError, RuntimeError), match=r"empty|zero-size|0 elements"):
        tf.pipeline("text-classification", str(folder))("The cat")


@pytest.mark.filterwarnings("ignore:Initializing zero-element")
def test_a_saved_encoder_or_language_model_gives_no_score_and_can_still_be_trained(tmp_path):
    encoder = stored_run(tmp_path) / "encoder"
    assert "entailment" in (tmp_path / "start/config.json").read_text()
    assert_gives_no_score(encoder)
    assert (
        tf.AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=4).classifier.out_proj.out_features
        == 4
    )

    save(load_for_patching(architectures.save(architectures.language_model("llama"), tmp_path / "a")), tmp_path / "b")
    assert_gives_no_score(tmp_path / "b")
    assert load_for_patching(tmp_path / "b").model.can_generate()


def test_evaluate_and_explain_point_from_an_encoder_to_its_run(tmp_path):
    folder = stored_run(tmp_path)
    (tmp_path / "set.csv").write_text("premise,hypothesis,label\nThe cat,red,entailment\nThe dog,blue,neutral\n")
    with pytest.raises(InputError, match="Give the run folder above it"):
        nlilab.evaluate(folder / "encoder", [tmp_path / "set.csv"])
    with pytest.raises(InputError, match="Give the run folder above it"):
        nlilab.explain(folder / "encoder")


def test_a_neuron_study_model_does_not_keep_the_problem_type_of_the_head_that_it_replaced(tmp_path):
    architectures.save(architectures.build("bert", problem_type="multi_label_classification"), tmp_path)
    assert not correct_config(tmp_path), "someone else's model is as they made it"
    (tmp_path / "run.json").write_text('{"seed": 1}')
    assert correct_config(tmp_path)
    scores = tf.pipeline("text-classification", str(tmp_path), top_k=None)("The cat")[0]
    assert sum(entry["score"] for entry in scores) == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:Initializing zero-element")
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_folder_is_corrected_and_keeps_its_checksums(tmp_path, archive):
    unpack(archive, tmp_path)
    results = tmp_path / "out"
    encoder = results / "nli/roberta/base/seed1/encoder"
    folders = [config.parent for config in results.rglob("config.json")]
    before = list(map(Checksums(tmp_path / "none").of, folders))
    record = resolve(str(encoder))
    classifier = (results / "models/binary/config.json").read_bytes()

    (note,) = correct_stored_configs(results)
    assert "nlilab export" in note
    assert list(correct_stored_configs(results)) == []
    assert_gives_no_score(encoder)
    assert (results / "models/binary/config.json").read_bytes() == classifier
    assert list(map(Checksums(tmp_path / "none").of, folders)) == before
    assert folder_of(record) == encoder

    config = encoder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"hidden_act": "relu"}))
    assert checksum_as_saved(config) != record["checksums"]["config.json"]


def test_a_config_that_cannot_be_corrected_stops_nothing(tmp_path):
    (tmp_path / "models/binary").mkdir(parents=True)
    (tmp_path / "models/binary/config.json").write_text("{")
    (warning,) = correct_stored_configs(tmp_path)
    assert "models/binary/config.json" in warning


@pytest.mark.full
def test_a_run_with_nothing_to_do_corrects_the_folder_and_no_job_becomes_due(tmp_path):
    config = unpack(ARCHIVES[-1], check_out(tmp_path))
    count_as_released(tmp_path)
    encoder_config = tmp_path / "out/nli/roberta/base/seed1/encoder/config.json"
    before = jobs(plan(tmp_path, config))
    assert "id2label" not in encoder_config.read_text(), "a dry run changes nothing"
    output = succeed(tmp_path, config, "out/transfer/roberta/base/seed1/cb/run.json")
    assert jobs(output) == {}
    assert "corrected the config.json of 8 stored models" in output
    assert jobs(plan(tmp_path, config)) == before


@pytest.mark.full
def test_the_workflow_explains_a_run_folder(tmp_path):
    folder = stored_run(tmp_path)
    config = {"neuron_study": {"models": [str(folder.relative_to(tmp_path))], "pairs": ["published"], "max_pairs": 12}}
    succeed(tmp_path, config, "negation_switches")
    assert "trained on 40 of 400" in (tmp_path / "out/tables/negation_switches.tsv").read_text()


@pytest.mark.full
def test_a_plan_says_whose_head_will_be_replaced(tmp_path, encoders):
    architectures.save(architectures.build("bert"), tmp_path / "ready")
    config = {"data_study": {"encoders": ["ready", str(encoders["roberta"])]}, "neuron_study": {"encoder": "ready"}}
    warnings = [line for line in plan(tmp_path, config).splitlines() if "is a trained classifier" in line]
    assert [line.split(", ")[1] for line in warnings] == ["in data_study.encoders", "in neuron_study.encoder"]
    assert all("nlilab train ready" in line for line in warnings)

    config = {"data_study": {"checkpoints": ["ready"], "datasets": []}}
    assert "is a trained classifier" not in plan(tmp_path, config, "nli_accuracy", "transfer")
