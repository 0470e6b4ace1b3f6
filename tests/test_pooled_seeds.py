"""The results on several seeds as one model, and without the test rows that it was trained on."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef

import evidence
from guessing import labelled_set, made_up_scorings
from nlilab import analyses
from nlilab.outputs import Examples, Run
from nlilab.reporting.computed_result import ComputedResult
from nlilab.stats import proportions, seeds
from nlilab.storage import write_examples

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
