"""The workflow's section `train`, which runs the steps of `nlilab.train` as jobs."""

import pandas as pd
import pytest

import nlilab
from planning import dry_run, plan
from running import jobs, snakemake, succeed
from tunings import classifier, rows, same_weights

SETTINGS = {"seeds": 2, "epochs": 1, "precision": "fp32", "max_examples": 40}


@pytest.fixture
def project(tmp_path):
    classifier(tmp_path / "ready")
    rows(60).to_csv(tmp_path / "mine.csv", index=False)
    rows(40, 50).to_csv(tmp_path / "test.csv", index=False)
    return tmp_path


@pytest.mark.full
def test_the_workflow_trains_the_functions_models_and_keeps_them(project, monkeypatch):
    section = {"model": "ready", True: ["mine.csv"], "test_on": ["test.csv", "mnli_mismatched"], **SETTINGS}
    succeed(project, {"train": section}, "train")
    monkeypatch.chdir(project)
    result = nlilab.train(
        "ready", "mine.csv", test_on=section["test_on"], data_dir="out/generated", **SETTINGS, out="api"
    )
    for folder in ("model", "seeds/2"):
        assert same_weights(project / "out/trained" / folder, project / "api" / folder)
    assert (project / "out/trained/model/README.md").read_text() == (result.model / "README.md").read_text()
    stored = nlilab.storage.read_table(project / "out/tables/training_effects.tsv")
    pd.testing.assert_frame_equal(stored, result.tables["training_effects"], check_dtype=False)

    assert not jobs(plan(project, {"train": section}, "train"))
    assert not jobs(plan(project, {}, "train", "--configfile", "out/config.yaml"))
    more = jobs(plan(project, {"train": section | {"seeds": 3, "test_on": ["test.csv"]}}, "train"))
    assert (more["train_model"], more["score_after"]) == (1, 1)
    assert "answer_for_rehearsal" not in more

    (project / "out/trained/model/README.md").write_text("My own card.")
    _, refused = snakemake(project, {"train": section | {"seeds": 1}}, "train")
    assert "README.md has been edited" in refused


def test_a_config_with_no_training_plans_none_and_half_of_one_is_refused(project):
    assert "train_model" not in jobs(plan(project, {}))
    assert jobs(plan(project, {"train": {"model": "ready", "on": "mine.csv"}}))["train_model"] == 3
    assert "needs both a model" in dry_run(project, {"train": {"model": "ready"}})[1]
    assert "the config has no train.model" in dry_run(project, {}, "train")[1]
    _, lacking = dry_run(project, {"train": {"model": "ready", "on": "scone"}}, "train")
    assert "scone.train needs challenge/scone/train/no_negation.csv" in lacking
