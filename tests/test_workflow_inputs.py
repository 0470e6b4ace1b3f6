"""What the workflow plans, and what it does about its data and its config, short of training."""

import os
import shutil

import pandas as pd
import pytest

from nlilab.caveats import SYNTHETIC
from planning import dry_run, plan
from running import jobs, snakemake, succeed

BASE = "new-protocols/base/train.tsv"


@pytest.fixture
def data(corpus, tmp_path):
    root = shutil.copytree(corpus, tmp_path / "my data")
    (root / "SYNTHETIC").unlink()
    return root


def test_the_paper_preset_plans_the_papers_grids(tmp_path):
    planned = jobs(plan(tmp_path, {"preset": "paper"}, "--quiet", "rules"))
    expected = {"train_transfer": 528, "train_nli": 60, "train_hypothesis_only": 30, "train_classifier": 2}
    assert {rule: planned[rule] for rule in expected} == expected
    assert not (tmp_path / "out").exists()


def test_a_target_plans_only_the_jobs_that_it_needs(tmp_path):
    planned = jobs(plan(tmp_path, {"preset": "paper"}, "activations_binary"))
    assert {rule: n for rule, n in planned.items() if rule.startswith(("train", "sweep"))} == {"train_classifier": 1}


def test_fetch_plans_every_download(tmp_path):
    everything, fetch = (jobs(plan(tmp_path, {"preset": "paper"}, name)) for name in ("all", "fetch"))
    assert fetch == {"download": everything["download"], "fetch_encoder": everything["fetch_encoder"], "fetch": 1}


def test_with_a_data_dir_nothing_is_downloaded(tmp_path, data):
    assert "download" not in jobs(plan(tmp_path, {"preset": "paper", "data_dir": str(data)}))


@pytest.mark.full
def test_a_table_from_downloads(tmp_path, server, real_data):
    shutil.copy(real_data / BASE, server.folder / "base_train.tsv")
    config = {"preset": "laptop", "mirror": server.url, "data_study": {"datasets": ["base"]}}
    succeed(tmp_path, config, "word_label_pmi")
    assert "| never | contradiction | 0.93" in (tmp_path / "out/tables/word_label_pmi.md").read_text()
    assert server.url in (tmp_path / "out/tables/word_label_pmi.json").read_text()
    assert server.requests == ["/base_train.tsv"]


@pytest.mark.full
def test_one_file_can_be_supplied_and_the_rest_downloaded(tmp_path, server, real_data, corpus):
    shutil.copy(real_data / BASE, server.folder / "base_train.tsv")
    (own := tmp_path / "mine/new-protocols/paragraph").mkdir(parents=True)
    shutil.copy(corpus / "new-protocols/paragraph/train.tsv", own)
    config = {"preset": "laptop", "mirror": server.url, "data_study": {"datasets": ["base", "paragraph"]}}
    only_base = {"data_dir": "mine", "data_study": {"datasets": ["base"]}}
    assert "Set download_missing=true" in dry_run(tmp_path, config | only_base)[1]
    succeed(tmp_path, config | {"data_dir": "mine", "download_missing": True}, "examples")
    assert server.requests == ["/base_train.tsv"]
    assert set(pd.read_csv(tmp_path / "out/tables/examples.tsv", sep="\t").dropna()["dataset"]) == {"base", "paragraph"}
    assert [path.name for path in (tmp_path / "mine").rglob("*.*")] == ["train.tsv"]
    assert "synthetic data" in snakemake(tmp_path, config | {"data_dir": str(corpus), "download_missing": True})[1]


@pytest.mark.full
def test_missing_and_partial_data_are_shown(tmp_path, data):
    (data / "new-protocols/paragraph/train.tsv").unlink()
    config = {"preset": "laptop", "data_dir": data.name, "data_study": {"datasets": ["base", "paragraph"]}}
    output = succeed(tmp_path, config, "examples")
    assert "The laptop preset, on the data in my data, into out." in output
    assert output.index("PARAGRAPH: no new-protocols/paragraph/train.tsv") < output.index("Job stats")
    text = (tmp_path / "out/tables/examples.md").read_text()
    assert "| PARAGRAPH | not available |" in text
    assert f"Partial: {BASE} has 1,200 examples" in text


@pytest.mark.full
def test_generated_files_are_synthetic_even_as_a_data_dir(tmp_path, corpus):
    succeed(tmp_path, {"preset": "laptop", "data_dir": str(corpus), "data_study": {"datasets": ["base"]}}, "examples")
    assert SYNTHETIC in (tmp_path / "out/tables/examples.md").read_text()


def test_the_demo_does_not_overwrite_real_results(tmp_path, data):
    succeed(tmp_path, {"data_dir": str(data), "data_study": {"datasets": ["base"]}}, "examples")
    status, output = snakemake(tmp_path, {}, "examples")
    assert status != 0
    assert "holds results on real data" in output


def test_a_target_that_cannot_be_made_says_why(tmp_path, data):
    shutil.rmtree(data / "multinli_1.0")
    status, output = dry_run(tmp_path, {"data_dir": str(data)}, "neuron_effects")
    assert status != 0
    assert "neuron_effects can't be made" in output
    assert "multinli_1.0_train.jsonl" in output


@pytest.mark.full
def test_a_bad_label_stops_the_run_before_any_training(tmp_path, data, encoders):
    path = data / "superglue/RTE/val.jsonl"
    path.write_text(path.read_text() + '{"idx": 0, "premise": "A.", "hypothesis": "B.", "label": "maybe"}\n')
    study = {"datasets": ["base"], "tasks": ["rte"], "encoders": [str(encoders["bert"])]}
    status, output = snakemake(tmp_path, {"data_dir": str(data), "data_study": study}, "transfer")
    assert status != 0
    assert f"{path}, line 61: unknown label 'maybe'" in output
    assert "rule train_" not in output
    assert "unknown label 'maybe'" in "".join(output.splitlines()[-8:])


@pytest.mark.full
def test_partial_data_is_named_as_a_run_starts_and_in_the_findings_that_rest_on_it(tmp_path, real_data, encoders):
    training = {"max_steps": 2, "max_validation_rows": 30}
    study = {"datasets": ["none"], "tasks": ["boolq", "cb"], "encoders": [str(encoders["bert"])], "training": training}
    config = {"data_dir": str(real_data), "data_study": study}
    shortfall = "superglue/BoolQ/train.jsonl has 64 examples, and the release 9,427."
    for seeds in ([1], [1, 2]):  # the second run has nothing to read
        study["seeds"] = seeds
        before_training, _, rest = succeed(tmp_path, config, "transfer").partition("rule train_")
        assert before_training.count("Warning: ") == before_training.count(f"Warning: {shortfall}") == 1
        assert f"This rests on partial data: {shortfall}" in rest
    study["seeds"] = [3]
    assert succeed(tmp_path, config, "transfer", "--dry-run").count(f"Warning: {shortfall}") == 1
    study |= {"seeds": [1], "tasks": ["cb"]}
    assert "BoolQ" not in succeed(tmp_path, config, "transfer")


@pytest.mark.full
def test_waiting_jobs_are_looked_at_only_when_one_finishes(tmp_path, data):
    config = {"data_dir": str(data), "data_study": {"datasets": ["base", "contrast"]}}
    output = succeed(tmp_path, config, "text_statistics", "--cores", "1", "--verbose")
    assert output.count("Ready jobs:") == sum(jobs(output, encodings=True).values())


def test_an_unknown_key_stops_the_run(tmp_path):
    status, output = dry_run(tmp_path, {"data_study": {"task": ["rte"]}})
    assert status != 0
    assert "unknown key data_study.task; did you mean 'tasks'?" in output
    assert "Traceback" not in output


def test_data_is_followed_by_its_content_and_not_its_time_or_place(tmp_path, data):
    config = {"data_dir": str(data), "data_study": {"datasets": ["base", "contrast"]}}
    os.utime(data / BASE, (2**32, 2**32))
    succeed(tmp_path, config, "text_statistics")
    moved = shutil.copytree(data, tmp_path / "moved", copy_function=shutil.copy)
    assert jobs(plan(tmp_path, {**config, "data_dir": str(moved)}, "text_statistics")) == {}

    (data / BASE).write_text("".join((data / BASE).read_text().splitlines(keepends=True)[:101]))
    os.utime(data / BASE, (0, 0))
    planned = jobs(succeed(tmp_path, config, "text_statistics"))
    assert planned == {"read_split": 1, "survey": 1, "compute_table": 1, "render_table": 1, "text_statistics": 1}
    assert pd.read_csv(tmp_path / "out/tables/text_statistics.tsv", sep="\t")["examples"][0] == 100


def test_a_result_whose_job_was_rerun_alone_is_still_out_of_date(tmp_path, data):
    config = {"data_dir": str(data), "data_study": {"datasets": ["base"]}}
    succeed(tmp_path, config, "text_statistics")
    (data / BASE).write_text("".join((data / BASE).read_text().splitlines(keepends=True)[:101]))
    succeed(tmp_path, config, "out/data/base.train.jsonl")
    for path in (tmp_path / "out/data").iterdir():
        path.unlink()
    assert jobs(plan(tmp_path, config, "text_statistics"))["survey"] == 1
