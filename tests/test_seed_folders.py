"""Which folders are the seeds of one training, and what they tell of the rows that it had."""

import json
import shutil

import pytest
import torch

import architectures
import evidence
import nlilab
from guessing import labelled_set
from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.evaluation.entries import given_models
from nlilab.evaluation.options import EvaluationOptions
from nlilab.evaluation.plans import names_for_results
from nlilab.evaluation.pools import with_seeds_pooled
from nlilab.models.lineage import Lineage, row_keys, write_lineage
from nlilab.storage import read_table, write_examples
from running import jobs, succeed
from stored_runs import stored_run


def noted(folder, seed, training="abc"):
    """A folder with a note, and with weights that only planning can use."""
    folder.mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_text(f"{training} {seed}")
    write_lineage(folder, Lineage(training, "mended", seed, [], row_keys([])))


@pytest.fixture
def trainings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("first", "second"):
        for seed, place in {1: "model", 2: "seeds/2", 10: "seeds/10"}.items():
            noted(tmp_path / name / place, seed, training=name)
    return tmp_path


def planned(models):
    plans = with_seeds_pooled(given_models(models), EvaluationOptions())
    return names_for_results(plans)["evaluated"], [plan.name for plan in plans]


def test_what_counts_as_the_seeds_of_one_training(trainings, caplog):
    members = ["first/model", "first/seeds/2", "first/seeds/10"]
    assert planned("first") == planned(members) == (["mended"], members)
    assert planned("first/model") == (["first/model"], ["first/model"])
    assert planned({"Mine": "./first/"}) == (["Mine"], ["Mine, seed 1", "Mine, seed 2", "Mine, seed 10"])
    assert planned(["first", "second"])[0] == ["mended (first)", "mended (second)"]
    assert planned(["first/model", "second/seeds/2"])[0] == ["first/model", "second/seeds/2"]
    assert planned({"Long": "first", "Short": {"model": "first", "max_length": 16}})[0] == ["Long", "Short"]

    shutil.copytree("first/model", "copy")
    assert planned(["first/model", "copy"])[0] == ["first/model", "copy"]
    assert planned(["first", "copy"]) == (["mended"], members)
    assert "seed 1 of mended is given twice, so copy is left out" in caplog.text


def test_a_folder_whose_weights_were_replaced_is_no_seed(trainings):
    (trainings / "first/seeds/2/model.safetensors").write_text("other weights")
    assert planned(["first/model", "first/seeds/2", "first/seeds/10"])[0] == ["mended", "first/seeds/2"]
    with pytest.raises(InputError, match="not all seeds of one training: first/seeds/2 is of another"):
        planned("first")


def test_two_trainings_cannot_have_one_name(trainings):
    with pytest.raises(InputError, match="two of the models are called 'Mine'"):
        planned([{"model": "first", "name": "Mine"}, {"model": "second", "name": "Mine"}])


@pytest.mark.full
def test_a_folder_of_seeds_from_the_files_to_the_report(tmp_path):
    table = labelled_set().head(120)
    table.to_csv(tmp_path / "mine.csv", index=False)
    shouted = table.head(30).assign(premise=lambda rows: rows["premise"].str.upper(), label="neutral")
    model, tokenizer = architectures.build("bert")
    for seed, place in {1: "model", 2: "seeds/2"}.items():
        with torch.no_grad():
            model.classifier.weight += 0.1 * torch.randn_like(model.classifier.weight)
        folder = architectures.save((model, tokenizer), tmp_path / "secret place/run" / place)
        write_lineage(folder, Lineage("abc", "mended", seed, ["Mine"], row_keys(shouted.to_dict("records"))))
    result = nlilab.evaluate(tmp_path / "secret place/run", tmp_path / "mine.csv", "kind", out=tmp_path / "out")
    evidence.check_result(result)
    predictions = result.tables["predictions"]
    assert predictions["model"].nunique() == 2
    assert list(predictions["trained_on"]) == ([True] * 30 + [False] * 90) * 2
    (row,) = result.tables["model_comparison"].to_dict("records")
    assert row["value"] == pytest.approx(100 * predictions["right"].mean())
    assert row["unseen_value"] == pytest.approx(100 * predictions.loc[~predictions["trained_on"], "right"].mean())
    assert result.findings[0].startswith(
        "The model mended was trained on 30 of the 120 scored rows of mine.csv (ids x0,"
    )
    assert {name for name, tidy in result.tables.items() if set(tidy["model"]) - {"mended"}} == {"predictions"}
    shared = [tmp_path / "out/report.html", *(tmp_path / "out/tables").glob("*.[tjm]*")]
    assert not [file.name for file in shared if "secret place" in file.read_text()]

    # Its own table of predictions still reads back.
    first = predictions["model"].iloc[0]
    again = nlilab.evaluate({first: tmp_path / "out/tables/predictions.tsv"}, tmp_path / "mine.csv", only="predictions")
    assert list(again.tables["predictions"]["predicted"]) == list(predictions["predicted"][:120])

    architectures.save(architectures.build("bert"), folder)
    changed = nlilab.evaluate(folder, tmp_path / "mine.csv", only="challenge_accuracy")
    assert "overlap" not in changed.tables["challenge_accuracy"]
    assert any("have changed since nlilab trained it" in caveat for caveat in changed.caveats)


@pytest.mark.full
def test_a_prompts_examples_count(tmp_path):
    table = labelled_set().head(40)
    folder = architectures.save(architectures.language_model("t5"), tmp_path / "t5")
    shots = table.iloc[[3]][["premise", "hypothesis", "label"]].to_dict("records")
    result = nlilab.evaluate({"T5": folder}, table, prompt={"examples": shots}, only="trained_on_rows")
    assert result.findings[0].startswith(
        "The model T5 has 1 of the 40 scored rows of the data among its prompt's examples (id x3)."
    )


@pytest.mark.full
def test_stored_trainings_are_pooled_and_their_capped_rows_are_known(tmp_path):
    table = labelled_set().head(100)
    first = stored_run(tmp_path, max_train_rows=40)
    run = json.loads((first / "run.json").read_text())
    for seed, settings in {2: {}, 3: {"epochs": 9}}.items():
        copy = shutil.copytree(first, first.with_name(f"seed{seed}"))
        (copy / "run.json").write_text(json.dumps(run | {"seed": seed, "settings": run["settings"] | settings}))
    (tmp_path / "results/data").mkdir()
    write_examples(tmp_path / "results/data/base.train.jsonl", table.head(60).to_dict("records"))

    result = nlilab.evaluate(sorted(first.parent.iterdir()), table, only=["model_comparison", "predictions"])
    assert list(result.tables["model_comparison"]["seeds"]) == [2, 1]
    marked = result.tables["predictions"].head(100).query("trained_on")
    assert list(marked["id"]) == sample(table["id"][:60], 40)

    moved = shutil.copytree(first, tmp_path / "alone")
    alone = nlilab.evaluate(moved, table, only="model_comparison")
    assert any("are no longer in its results folder" in caveat for caveat in alone.caveats)


@pytest.mark.full
def test_the_workflow_pools_its_trainings_and_counts_their_rows(encoders, tmp_path):
    shutil.copytree(encoders["bert"], tmp_path / "bert")
    table = labelled_set()[["premise", "hypothesis", "label"]]
    table[:60].to_csv(tmp_path / "train.csv", index=False)
    table[30:120].to_csv(tmp_path / "dev.csv", index=False)
    used = sample(range(60), 40)
    expected = [row in used for row in range(30, 120)]
    config = {
        "corpus": "none",
        "datasets": {"mine": {"train": "train.csv", "validation": "dev.csv"}},
        "data_study": {"encoders": ["bert"], "seeds": [1, 2], "training": {"epochs": 1, "max_train_rows": 40}},
        "evaluation": {"trained": ["mine"], "sets": ["dev.csv"]},
    }
    succeed(tmp_path, config, "nli_accuracy", "model_comparison")
    evidence.check_folder(tmp_path / "out")
    assert list(read_table(tmp_path / "out/tables/nli_accuracy.tsv")["overlap"]) == [sum(expected)] * 2

    # The same trainings, as those of another results folder.
    shutil.copytree(tmp_path / "out", tmp_path / "elsewhere")
    config["evaluation"]["models"] = {"Copied": "elsewhere/nli/bert/mine"}
    output = succeed(tmp_path, config, "challenge_accuracy", "predictions")
    assert jobs(output)["evaluate_model"] == 2
    accuracy = read_table(tmp_path / "out/tables/challenge_accuracy.tsv")
    assert accuracy[["model", "seeds", "overlap"]].to_numpy().tolist() == [
        ["Copied", 2, sum(expected)],
        ["bert on mine", 2, sum(expected)],
    ]
    assert list(read_table(tmp_path / "out/tables/predictions.tsv")["trained_on"]) == expected * 4
    assert "bert on mine (2 seeds)" in (tmp_path / "out/tables/challenge_accuracy.md").read_text()
