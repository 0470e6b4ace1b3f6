"""The evaluation as targets of the workflow."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import architectures
import nlilab
from guessing import LABELS, labelled_set
from nlilab.storage import read_table
from running import append, jobs, snakemake, succeed
from test_upgrades import ARCHIVES, costly, unpack

pytestmark = pytest.mark.full

PROMPTED = {"model": "t5", "name": "Prompted", "prompt": {"examples": "examples.csv"}}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A results folder from an earlier release, with an evaluation added to it."""
    config = unpack(ARCHIVES[0], folder := tmp_path_factory.mktemp("a project"))
    architectures.save(architectures.build("deberta-v2"), folder / "deberta")
    architectures.save(architectures.language_model("t5"), folder / "t5")
    table = pd.read_json(folder / "out/data/base.validation.jsonl", lines=True).head(60)
    table = table.drop(columns="genre").assign(kind=["01", "02"] * 30)
    table.to_csv(folder / "mine.csv", index=False)
    table.head(2).to_csv(folder / "examples.csv", index=False)
    table.assign(predicted=table["label"]).to_csv(folder / "saved.csv", index=False)
    (folder / "rules.py").write_text("def predict(premise, hypothesis):\n    return 'neutral'\n")
    config["datasets"] = {**config.get("datasets", {}), "held": {"validation": "mine.csv"}}
    config["report_on"] = ["evaluation"]
    config["evaluation"] = {
        "models": ["./deberta", PROMPTED, "saved.csv", "rules.py:predict"],
        "trained": ["base", "binary"],
        "sets": ["diagnostic", "hans"],
        "by": ["kind"],
    }
    return SimpleNamespace(folder=folder, config=config, output=succeed(folder, config, "evaluation", "report"))


@pytest.fixture
def copy(project, tmp_path):
    shutil.copytree(project.folder, tmp_path, ignore=shutil.ignore_patterns(".snakemake"), dirs_exist_ok=True)
    return tmp_path


def test_it_gives_the_numbers_of_the_api_and_trains_nothing(project, monkeypatch):
    assert not [rule for rule in jobs(project.output) if rule.startswith("train")]
    assert "saved.csv is best on held (100.0%)" in project.output
    assert "scores on HANS: no challenge/hans/heuristics_evaluation_set.txt" in project.output
    monkeypatch.chdir(project.folder)
    models = [*project.config["evaluation"]["models"], "out/nli/roberta/base/seed1"]
    expected = nlilab.evaluate(models, {"held": "mine.csv"}, "kind").tables["predictions"]
    found = read_table("out/tables/predictions.tsv").query("dataset == 'held'").head(len(expected))
    assert list(found["model"].unique()) == [
        "deberta",
        "Prompted",
        "saved.csv",
        "rules.py:predict",
        "roberta on BASE, seed 1",
    ]
    assert list(found["predicted"]) == list(expected["predicted"])
    np.testing.assert_allclose(found["p_neutral"], expected["p_neutral"], atol=1e-6)
    assert "| 01 " in (project.folder / "out/tables/challenge_accuracy.md").read_text()


def test_a_trained_model_has_the_score_that_table_4_gives_it(project):
    logits = read_table(project.folder / "out/nli/roberta/base/seed1/logits.tsv")
    logits = logits.query("evaluation == 'diagnostic' and checkpoint == 'selected'")
    found = read_table(project.folder / "out/tables/predictions.tsv")
    found = found[(found["model"] == "roberta on BASE, seed 1") & (found["dataset"] == "diagnostic")].iloc[
        logits["row"]
    ]
    odds = logits["logit_entailment"] - logits["logit_neutral"]
    np.testing.assert_allclose(np.log(found["p_entailment"] / found["p_neutral"]), odds, atol=1e-4)
    assert odds.std() > 0.01


def test_a_change_scores_only_what_it_touches(project, copy):
    def planned(**values):
        return costly(jobs(succeed(copy, project.config | {"evaluation": section | values}, "evaluation", "--dry-run")))

    section = project.config["evaluation"]
    renamed = [{"model": "./deberta", "name": "Mine"}, *section["models"][:0:-1]]
    assert planned(models=renamed, by=["label"]) == {"evaluation": 1}
    added = planned(models=[*section["models"], {"model": "t5", "name": "No examples"}])
    assert added == {"fetch_encoder": 1, "evaluate_model": 3, "evaluation": 1}
    append(copy / "rules.py")
    assert planned() == {"evaluate_model": 3, "evaluation": 1}


def test_a_job_depends_on_no_other_back_end_than_its_own(project):
    def back_ends(model):
        receipt = next((project.folder / "out/receipts/evaluations").glob(f"{model}*/diagnostic.json"))
        code = json.loads(receipt.read_bytes())["code"]
        return {Path(name).stem for name in code if name.startswith("nlilab/models/backends/")} - {"__init__"}

    assert {model: back_ends(model) for model in ("deberta", "t5", "saved", "rules", "nli")} == {
        "deberta": {"checkpoint", "classifier"},
        "t5": {"checkpoint", "prompted"},
        "saved": {"saved"},
        "rules": {"function"},
        "nli": {"trained"},
    }


def test_the_estimate_counts_the_ready_models(project, copy):
    nothing_else = {
        "data_study": {
            **project.config["data_study"],
            "datasets": ["base"],
            "tasks": [],
            "checkpoints": [],
            "labels": {},
        }
    }
    (line,) = (
        one for one in succeed(copy, project.config | nothing_else, "estimate").splitlines() if "Evaluating" in one
    )
    assert line.split()[3] == "6"


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({}, "the config lists no evaluation.models"),
        ({"models": ["a/b"]}, "the config lists no evaluation.sets"),
        ({"models": ["a/b"], "sets": ["hans"]}, "the demo corpus has no challenge sets"),
        ({"models": ["gone.csv"], "sets": ["mnli"]}, "there is no file gone.csv"),
        ({"models": [{"model": "a/b", "nmae": "c"}]}, "unknown key evaluation.models.nmae; did you mean 'name'"),
        ({"trained": ["contrast"]}, "evaluation.trained: unknown value 'contrast'"),
    ],
)
def test_a_config_that_cannot_be_evaluated_says_why(tmp_path, section, message):
    status, output = snakemake(tmp_path, {"evaluation": section}, "challenge_accuracy", "--dry-run")
    assert (status, message in output, "Traceback" in output) == (1, True, False), output


def test_the_section_takes_what_the_function_does_and_gives_the_same_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    architectures.save(architectures.language_model("t5"), tmp_path / "t5")
    table = labelled_set().head(48)[["premise", "hypothesis", "label", "kind"]]
    table.head(1).to_csv("shots.csv", index=False)
    numbered = table.assign(label=table["label"].map(LABELS.index), kind="é")
    numbered.rename(columns={"premise": "passage"}).to_csv("mine.csv", index=False, encoding="cp1252")
    table.head(8).assign(edited_premise="Not so.").to_csv("pairs.csv", index=False)
    saved = [table.assign(model="oracle", predicted=table["label"]), table.assign(model="dull", predicted="neutral")]
    pd.concat(saved).to_csv("saved.csv", index=False)
    (tmp_path / "prompt.yaml").write_text("template: '{premise}, so {hypothesis}?'\nexamples: shots.csv\n")
    wrong = dict(zip(table["hypothesis"], table["label"].ne("entailment").astype(int), strict=True))
    (tmp_path / "rules.py").write_text(f"def predict(premise, hypothesis):\n    return {wrong}.get(hypothesis, 0)\n")
    swapped = {"model": "rules.py:predict", "labels": ["not_entailment", "entailment"]}
    options = {
        "models": {"Swapped": swapped, "T5": "./t5", "dull": "saved.csv", "oracle": "saved.csv"},
        "sets": "mine.csv",
        "by": "kind",
        "prompt": "prompt.yaml",
        "pairs": "pairs.csv",
        "columns": {"premise": "passage"},
        "labels": dict(enumerate(LABELS)),
        "encoding": "cp1252",
        "classes": 2,
        "max_examples": 40,
    }
    succeed(tmp_path, {"corpus": "none", "evaluation": options}, "evaluation")
    result = nlilab.evaluate(**options, out="command")
    assert len(result.tables) == 10
    assert result.tables["trained_on_rows"]["model"].tolist() == ["T5"], "its prompt has one of the rows"
    assert any(caveat.startswith("Label order: Swapped") for caveat in result.caveats)
    for name in result.tables:
        ours, theirs = (read_table(f"{folder}/tables/{name}.tsv") for folder in ("command", "out"))
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-4)  # a job has another number of threads
    again = succeed(tmp_path, {}, "evaluation", "--dry-run", "--configfile", "out/config.yaml")
    assert not costly(jobs(again)).keys() - {"evaluation"}
