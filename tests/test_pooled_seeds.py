"""The seeds of one training as one model, and test rows that a model was trained on."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import matthews_corrcoef

import architectures
import evidence
import nlilab
from guessing import labelled_set, made_up_scorings
from nlilab import analyses
from nlilab.data.samples import sample
from nlilab.errors import InputError
from nlilab.evaluation.entries import given_models
from nlilab.evaluation.options import EvaluationOptions
from nlilab.evaluation.plans import names_for_results
from nlilab.evaluation.pools import with_seeds_pooled
from nlilab.models.lineage import Lineage, row_keys, write_lineage
from nlilab.outputs import Examples, Run
from nlilab.reporting.computed_result import ComputedResult
from nlilab.stats import proportions, seeds
from nlilab.storage import read_table, write_examples
from running import jobs, succeed
from stored_runs import stored_run

SIZE = 300
ROWS = np.arange(SIZE)


def rights(*shares, seed=0):
    return np.random.default_rng(seed).random((len(shares), SIZE)) < np.array(shares)[:, None]


def as_seeds(scorings, pool="mended"):
    pooled = []
    for number, scoring in enumerate(scorings, 1):
        record = scoring.record | {"lineage": {"seed": number, "trained_on": []}}
        pooled.append(replace(scoring, model=f"{pool}, seed {number}", pool=pool, record=record))
    return pooled


def trained(scoring, where):
    return replace(scoring, predictions=scoring.predictions.assign(trained_on=where))


def computed(name, scorings, by=()):
    """Its findings are checked against its rows, and it is laid out."""
    analysis = analyses.load(name)
    plan = {"not_available": [], "evaluated": list(dict.fromkeys(one.pool or one.model for one in scorings))}
    result = ComputedResult.compute(name, analysis, [scorings], {"by": by} if analysis.settings else {}, plan)
    for finding in result.findings:
        evidence.check(finding, {name: result.tidy})
    table = result.laid_out if analysis.layout else None
    return SimpleNamespace(tidy=result.tidy, said=[finding.sentence for finding in result.findings], table=table)


def test_seeds_are_one_model_with_their_mean_and_are_no_rivals():
    right = rights(0.9, 0.88, 0.91, 0.5)
    *members, rival = made_up_scorings("Set", right)
    scorings = [*as_seeds(members), rival]
    comparison = computed("model_comparison", scorings)
    assert comparison.tidy[["model", "seeds"]].to_numpy().tolist() == [["mended", 3], ["model3", 1]]
    assert tuple(comparison.tidy.loc[0, ["value", "low", "high"]]) == pytest.approx(seeds.percent(right[:3], ROWS))
    assert comparison.said == [
        f"Of the 2 models, mended is best on Set ({right[:3].mean():.1%} on average over 3 seeds)."
    ]

    (difference,) = computed("model_differences", scorings).tidy.to_dict("records")
    assert difference["value"] == pytest.approx(100 * (right[:3].mean() - right[3].mean()))
    assert difference["only_model"] == pytest.approx((right[:3] & ~right[3]).sum() / 3)
    assert (difference["seeds"], difference["other_seeds"], difference["clear"]) == (3, 1, True)

    accuracy = computed("challenge_accuracy", scorings)
    assert [cell.text for cell in accuracy.table.header[-2:]] == ["mended (3 seeds)", "model3"]
    each = computed("seed_accuracy", scorings)
    assert list(each.tidy["seed"]) == [1, 2, 3]
    assert list(each.tidy["value"]) == pytest.approx(100 * right[:3].mean(axis=1))


def test_a_lead_that_one_lucky_seed_makes_is_no_win():
    right = rights(0.98, 0.62, 0.6, 0.6)
    assert proportions.p_of_lead(right[:3].mean(axis=0), right[3], ROWS) < 0.001
    *members, rival = made_up_scorings("Set", right)
    comparison = computed("model_comparison", [*as_seeds(members), rival])
    assert list(comparison.tidy["beats_all"]) == [False, False]
    assert list(comparison.tidy["beats_majority"]) == [True, True]  # every seed does
    assert comparison.said[0].startswith("No model is clearly best on Set")


def test_a_collapsed_seed_is_flagged_on_every_number_and_in_a_finding():
    right = rights(0.9, 0.9, 0.9)
    members = made_up_scorings("Set", right)
    members[1] = replace(members[1], predictions=members[1].predictions.assign(predicted="neutral"))
    scorings = as_seeds(members)
    others = right[[0, 2]].mean()
    assert computed("seed_accuracy", scorings).said == [
        "Seed 2 of mended gives nearly every example of Set the same answer. The model's score there is "
        f"{(2 * others + 1 / 3) / 3:.1%} with all 3 seeds, and {others:.1%} without that one."
    ]
    (row,) = computed("challenge_accuracy", scorings).tidy.to_dict("records")
    assert "collapsed: mended, seed 2 gives nearly every example the same answer on Set. It counts in" in row["caveats"]
    assert not row["one_answer"]


def test_two_seeds_that_both_fail_a_category_or_are_overconfident_are_said_to():
    kinds = np.where(ROWS < 48, "negated", "plain")
    right = rights(0.9, 0.85) & (ROWS >= 48)
    right[0, :5] = True
    confidences = np.array([np.full(SIZE, 0.99), np.full(SIZE, 0.9)])
    scorings = as_seeds(made_up_scorings("Set", right, confidences, kinds))
    assert computed("challenge_accuracy", scorings, ["kind"]).said == [
        'The model mended fails Set\'s 48 examples whose kind is "negated": it gets 2.5 right on average over 2 seeds.'
    ]
    (row,) = computed("calibration", scorings).tidy.to_dict("records")
    assert row["overconfident"]
    assert row["value"] == pytest.approx(100 * (0.945 - right.mean()))
    assert row["ece"] == pytest.approx(100 * np.abs([0.99, 0.9] - right.mean(axis=1)).mean())


def test_metrics_are_means_over_seeds_and_leave_out_groups_that_were_partly_trained_on():
    right = rights(0.8, 0.7)
    scorings = as_seeds([trained(scoring, ROWS < 100) for scoring in made_up_scorings("Set", right)])
    for row, example in enumerate(scorings[0].test_examples):
        example["group"] = f"group {row // 3}"
    for scoring in scorings:
        scoring.record["test_set"]["metrics"] = ["matthews"]
    metrics = computed("challenge_metrics", scorings)
    groups, matthews = metrics.tidy.to_dict("records")
    wholly_right = right.reshape(2, -1, 3).all(axis=2)
    assert groups["value"] == pytest.approx(100 * wholly_right.mean())
    assert groups["unseen_value"] == pytest.approx(100 * wholly_right[:, 34:].mean())
    gold = [example["label"] for example in scorings[0].test_examples]
    unseen = [matthews_corrcoef(gold[100:], scoring.predictions["predicted"][100:]) for scoring in scorings]
    assert matthews["unseen_value"] == pytest.approx(100 * np.mean(unseen))
    assert f"{wholly_right[:, 34:].mean():.1%} of the groups that it was not trained on" in metrics.said[0]


def test_switch_rates_are_means_over_seeds():
    scorings = as_seeds(made_up_scorings("Pairs", rights(1, 1)))
    answers = np.array([["entailment", "neutral"] * 150] * 2)
    answers[1, 1:60:2] = "entailment"
    scorings = [
        trained(replace(scoring, predictions=scoring.predictions.assign(predicted=said)), ROWS == 1)
        for scoring, said in zip(scorings, answers, strict=True)
    ]
    row = computed("model_switches", scorings).tidy.iloc[0]
    assert tuple(row[["model", "seeds", "count", "value", "overlap"]]) == ("mended", 2, 150, 90, 1)
    assert row["unseen_value"] == pytest.approx(100 * (1 + 120 / 149) / 2)


def test_a_seed_that_seldom_says_entailment_weighs_little_in_the_switch_rate():
    answers = np.array([["entailment", "neutral"] * 150, ["neutral"] * SIZE, ["neutral"] * SIZE], object)
    answers[1, :6] = "entailment"
    scorings = [
        replace(scoring, predictions=scoring.predictions.assign(predicted=said))
        for scoring, said in zip(as_seeds(made_up_scorings("Pairs", rights(1, 1, 1))), answers, strict=True)
    ]
    assert (
        computed("model_switches", scorings).said[0].endswith("50 of the 51 that mended makes on average over 3 seeds.")
    )


def test_rows_that_were_trained_on_win_nothing():
    seen = ROWS < 200
    right = rights(0.6, 0.6)
    right[0, seen] = True
    crammer, honest = made_up_scorings("Set", right)
    assert computed("model_comparison", [crammer, honest]).tidy.loc[0, "beats_all"]
    scorings = [trained(crammer, seen), honest]
    whole = f"{right[0].mean():.1%}"
    unseen = f"{right[0, ~seen].mean():.1%}"
    assert computed("model_comparison", scorings).said == [
        f"No model is clearly best on Set, among model0 ({whole}, or {unseen} without the 200 rows that it was trained "
        f"on) and model1 ({right[1].mean():.1%}). On Set, two models are compared only on rows that neither was "
        "trained on."
    ]
    assert computed("trained_on_rows", scorings).said == [
        "The model model0 was trained on 200 of the 300 scored rows of Set (ids 0, 1, 2, 3, 4 and 195 more). "
        f"It scores {whole}, and {unseen} on the 100 other rows."
    ]
    (difference,) = computed("model_differences", scorings).tidy.to_dict("records")
    assert difference["unseen_value"] == pytest.approx(100 * (right[0, ~seen].mean() - right[1, ~seen].mean()))
    assert not difference["clear"]
    assert f"; unseen {unseen[:-1]} [" in computed("challenge_accuracy", scorings).table.rows[0][-2].text
    assert list(computed("predictions", scorings).tidy["trained_on"]) == [*seen, *[False] * SIZE]


@pytest.mark.parametrize("seen", [ROWS >= 0, ROWS >= 10, ROWS % 3 > 0], ids=["all", "nearly all", "all but one label"])
def test_a_model_that_was_trained_on_the_set_is_left_out_of_its_verdict(seen):
    right = rights(1, 0.8, 0.5)
    crammer, good, poor = made_up_scorings("Set", right)
    crammer = trained(crammer, seen)
    left_out = "The model model0 is left out on Set, since it was trained on too many rows there."
    assert computed("model_comparison", [crammer, good, poor]).said == [
        f"Of the 3 models, model1 is best on Set ({right[1].mean():.1%}). {left_out}"
    ]
    assert computed("model_comparison", [crammer, good]).said[0].endswith(f"no other model can be judged. {left_out}")
    alone = computed("model_comparison", [crammer])
    assert alone.said[0].startswith("A set with too few rows that were not trained on gives scores, but no verdict.")
    assert not alone.tidy.loc[0, ["beats_all", "beats_majority"]].any()
    assert "weak model" not in alone.tidy.loc[0, "caveats"]


def test_filtering_is_judged_on_rows_that_no_training_had():
    right = rights(0.7, 0.7, 0.7, 0.7, 0.7, 0.7)
    right[2:4, :100] = True
    scorings = []
    for place, scoring in enumerate(made_up_scorings("Set", right)):
        role = ("whole", "filtered", "random")[place // 2]
        train = {"filtered": {"source": "base", "role": role}}
        run = {"encoder": {"name": "tiny"}, "dataset": role, "seed": place % 2, "data": {"train": train}}
        scoring = replace(scoring, pool=role, record=scoring.record | {"trained": run})
        scorings.append(trained(scoring, (ROWS < 100) & (role != "random")))
    (row,) = analyses.load("filtered_accuracy").compute(scorings).to_dict("records")
    assert (row["examples"], row["restarts"]) == (200, 2)
    assert row["value"] == pytest.approx(100 * (right[2:4, 100:].mean() - right[4:, 100:].mean()))
    assert "include 100 of the 300 scored rows of Set. These scores are without them." in row["caveats"]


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


def test_the_data_studys_table_has_the_score_without_trained_rows(tmp_path):
    examples = labelled_set().head(90).to_dict("records")
    write_examples(tmp_path / "base.train.jsonl", examples[:30])
    right = np.arange(90) % 2 == 0
    right[:30] = True
    logits = pd.DataFrame({"evaluation": "self", "row": range(90), "label": [row["label"] for row in examples]})
    for label in ("entailment", "neutral", "contradiction"):
        logits[f"logit_{label}"] = np.where(logits["label"] == label, np.where(right, 1, -1), 0)
    logits = pd.concat([logits.assign(checkpoint="selected"), logits.assign(checkpoint="final")])
    settings = {"epochs": 1, "max_length": 64, "length_rule": "total", "selection": "final", "conventions": "standard"}
    data = {"train": {"rows": 30}, "self": {"rows": 90, "split": "base.validation", "caveats": []}}
    record = {"encoder": {"name": "tiny"}, "dataset": "base", "task": "nli", "seed": 1, "training_caveats": []}
    runs = [Run(record | {"settings": settings, "data": data}, logits, training_file=tmp_path / "base.train.jsonl")]
    plan = {"not_available": [], "datasets": ["base"], "evaluations": ["self"]}
    needs = [runs, [Examples("base.validation", {}, examples)]]
    result = ComputedResult.compute("nli_accuracy", analyses.load("nli_accuracy"), needs, {}, plan)
    assert tuple(result.tidy.loc[0, ["overlap", "unseen_value"]]) == (30, 50)
    assert "or 50.0% without the 30 rows that it was trained on" in result.findings[0].sentence
    assert "(ids x0, x1, x2, x3, x4 and 25 more)" in result.tidy.loc[0, "caveats"]
    assert result.laid_out.rows[0][1].text.endswith("; unseen 50.0")
