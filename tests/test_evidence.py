"""No certainty from a few premises, and no finding from a model that hasn't learned."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, bootstrap

import nlilab
import planted
from nlilab.bundle import PACKAGE
from nlilab.caveats import Kind, split
from nlilab.data.releases.catalogue import READY
from nlilab.data.releases.descriptions import LABELS
from nlilab.outputs import Examples, Run, Subsets, accuracy_table
from nlilab.papers.hypothesis_alone import easy_and_hard
from nlilab.papers.results import easy_hard, hypothesis_only, nli_accuracy, usable_information
from nlilab.stats import resampled_metrics
from nlilab.stats.intervals import FEWEST, multi_bootstrap, ratio_with_interval


@pytest.mark.parametrize("premises", [1, 2, FEWEST - 1, FEWEST])
def test_every_kind_of_interval_has_the_same_floor_however_many_rows_there_are(premises):
    rng, clusters = np.random.default_rng(0), np.arange(300) % premises
    values, (gold, predicted) = rng.normal(size=300), rng.choice(LABELS, (2, 300))
    intervals = [
        ratio_with_interval(values[:, None], np.ones(300), clusters).iloc[0],
        multi_bootstrap(resampled_metrics.mean(values, clusters)[:, None]),
        multi_bootstrap(resampled_metrics.matthews(gold, predicted, clusters)[:, None]),
    ]
    for value, low, high in intervals:
        assert np.isfinite(value)
        assert low < high if premises == FEWEST else np.isnan([low, high]).all()


def test_premises_that_a_rate_does_not_count_do_not_reach_the_floor():
    counted = np.arange(100) < FEWEST - 1
    assert (
        ratio_with_interval(np.arange(100.0)[:, None] * counted[:, None], counted, np.arange(100))["low"].isna().all()
    )


@pytest.mark.full
@pytest.mark.parametrize("count", [5, 2 * FEWEST - 2])
def test_even_a_planted_neuron_is_not_named_on_too_few_premises(tmp_path, count):
    planted.save(tmp_path, [41])
    pairs = pd.read_csv(PACKAGE / "pairs/bundled.tsv", sep="\t").drop_duplicates("premise")[:count]
    result = nlilab.explain(tmp_path, pd.concat([pairs] * 3), only="whole_model")
    table = result.tables["not_neurons"]
    assert (table["candidate"].any(), table["low"].notna().any(), table["stable"].any()) == (False, False, False)
    assert f"fewer than {FEWEST} premises are held out" in result.findings[-1]
    assert Kind.TOO_FEW.among(split(table["caveats"]))
    assert "nan" not in result.save(tmp_path / "out").read_text(encoding="utf-8").split("base64")[0].split()


def examples_of(gold, premises=None):
    return [
        {"id": row, "premise": f"P{row % (premises or len(gold))}", "hypothesis": "H", "label": label}
        for row, label in enumerate(gold)
    ]


def run_of(gold, right, task="nli", seed=1):
    """Where it is not `right`, it gives the next label."""
    chosen = (np.array(list(map(LABELS.index, gold))) + ~np.asarray(right)) % 3
    logits = pd.DataFrame(np.eye(3)[chosen], columns=[f"logit_{label}" for label in LABELS])
    logits = logits.assign(evaluation="self", row=range(len(gold)), label=gold)
    record = {
        **{"encoder": {"name": "e"}, "dataset": "base", "task": task, "seed": seed, "settings": {}},
        **{"training_caveats": [], "training_labels": dict.fromkeys(LABELS, 9)},
        "data": {"train": {}, "self": {"split": "dev", "rows": len(gold), "caveats": []}},
    }
    return Run(record, pd.concat(logits.assign(checkpoint=name) for name in ("selected", "final")))


GOLD = np.random.default_rng(0).choice(LABELS, 300, p=[0.5, 0.3, 0.2]).tolist()


def right_on(share, seed=1):
    return np.random.default_rng(seed).permutation(300) < round(300 * share)


def accuracies(*runs, premises=None):
    return accuracy_table(runs, [Examples("dev", {}, examples_of(GOLD, premises))])


def test_an_accuracy_has_scipys_interval_and_the_share_of_the_commonest_label():
    (row,) = accuracies(run_of(GOLD, right := right_on(0.8))).itertuples()
    expected = bootstrap((100.0 * right,), np.mean, method="percentile", rng=0).confidence_interval
    assert (row.value, row.majority) == pytest.approx((80, GOLD.count("entailment") / 3))
    assert (row.low, row.high) == (row.median_low, row.median_high) == pytest.approx(expected, abs=0.5)
    assert row.caveats == "none"


def test_a_perfect_score_still_has_an_interval():
    (row,) = accuracies(run_of(GOLD, right_on(1)), premises=30).itertuples()
    assert (row.low, row.high) == pytest.approx((100 * binomtest(30, 30).proportion_ci().low, 100))


def test_the_interval_of_a_median_covers_its_restarts():
    table = accuracies(*(run_of(GOLD, right_on(share), seed=seed) for seed, share in enumerate([0.7, 0.8, 0.9])))
    assert table["median_low"].nunique() == 1
    assert table["median_low"][0] < 70 < table["low"][1]


def test_a_model_near_the_majority_baseline_is_flagged_unless_it_sees_only_the_hypothesis():
    near = right_on(GOLD.count("entailment") / 300 + 0.02)
    flags = [accuracies(run_of(GOLD, near, task))["caveats"].item() for task in ("nli", "hypothesis_only")]
    assert [flag.split(":")[0] for flag in flags] == ["weak model", "none"]


def test_few_premises_give_a_value_and_the_reason_for_no_interval():
    run = run_of(GOLD, right_on(0.8))
    bits = usable_information.usable_information(run.record, run.logits, examples_of(GOLD, 1))
    for row in (bits, accuracies(run, premises=1).iloc[0]):
        assert (np.isfinite(row["value"]), np.isnan(row["low"])) == (True, True)
        assert "only 1 of the 20 distinct premises that an interval or a verdict needs" in row["caveats"]
    (finding,) = usable_information.findings(pd.DataFrame([bits]))
    assert ("too few" in finding.text, finding.number, finding.severity) == (True, None, "warning")


@pytest.mark.parametrize(("full", "alone", "weak"), [(0.9, 0.7, False), (0.68, 0.7, True), (0.9, 0.48, True)])
def test_the_gap_between_easy_and_hard_is_a_finding_only_if_both_models_have_learned(full, alone, weak):
    partial = run_of(GOLD, right_on(alone, seed=2), "hypothesis_only")
    rows, record = easy_and_hard([partial.record], [partial.logits], examples_of(GOLD))
    subsets = Subsets(record, *(rows[rows["subset"] == name] for name in ("easy", "hard")))
    table = easy_hard.compute([subsets], [run_of(GOLD, right_on(full))])
    (finding,) = easy_hard.findings(table)
    assert (bool(Kind.WEAK.among(split(table["caveats"]))), "too weak" in finding.text) == (weak, weak)
    assert finding.severity == ("warning" if weak else "note")
    assert list(table[["overall", "hypothesis_only"]].iloc[0]) == pytest.approx([100 * full, 100 * alone])
    assert list(table["majority"]) == pytest.approx(
        [100 * part["label"].value_counts(normalize=True).max() for part in (subsets.easy, subsets.hard)]
    )
    assert (table["low"] < table["value"]).all()


def test_a_collapsed_hypothesis_only_model_is_not_held_against_the_full_one():
    partial = run_of(GOLD, right_on(1), "hypothesis_only")
    rows, record = easy_and_hard([partial.record], [partial.logits.assign(logit_neutral=9)], examples_of(GOLD))
    subsets = Subsets(record, *(rows[rows["subset"] == name] for name in ("easy", "hard")))
    notes = split(easy_hard.compute([subsets], [run_of(GOLD, right_on(0.9))])["caveats"])
    assert Kind.COLLAPSED.among(notes) == []
    assert "the hypothesis-only model gives nearly one label only" in " ".join(Kind.WEAK.among(notes))


@pytest.mark.parametrize("two_class_set", ["mine", "yours"])
def test_a_ready_checkpoints_two_class_score_is_called_so_beside_one_with_three(two_class_set):
    table = pd.DataFrame({"evaluation": ["mine", "yours"], "value": [70.0, 80.0]})
    metrics = np.where(table["evaluation"] == two_class_set, "two_class_accuracy", "accuracy")
    (finding,) = nli_accuracy.findings(table.assign(encoder="e", dataset=READY, metric=metrics, caveats="none"))
    assert finding.text.count("as one class") == 1
    assert f"examples of {two_class_set}, with neutral and contradiction as one class" in finding.text


@pytest.mark.parametrize(
    ("share", "premises", "severity"), [(0.8, None, "fault"), (0.5, None, "note"), (0.8, 3, "warning")]
)
def test_a_hypothesis_only_score_is_a_fault_only_if_its_interval_is_above_the_baseline(share, premises, severity):
    table = accuracies(run_of(GOLD, right_on(share), "hypothesis_only"), premises=premises)
    (finding,) = hypothesis_only.findings(table)
    assert finding.severity == severity
    assert f"scores {finding.number:.1f}%" in finding.text
