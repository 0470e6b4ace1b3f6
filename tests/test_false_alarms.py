"""How often `evaluate` finds what isn't there, and whether its other intervals cover, by seeded simulation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, matthews_corrcoef

from guessing import LABELS, made_up_scorings
from nlilab.evaluation.results import calibration, challenge_accuracy, model_comparison, model_differences
from nlilab.stats import proportions, resampled_metrics
from nlilab.stats.intervals import percent_right

ALARMS, COVERAGE = 1 / 20, 0.92


def rights(rng, accuracies, clusters, correlation=0.0):
    """[models, examples]. Each model has its own luck with each cluster."""
    shape, chances = (len(accuracies), clusters.max() + 1), np.array(accuracies)[:, None]
    is_uniform, shared = rng.random(shape) < correlation, rng.random(shape) < chances
    return np.where(
        is_uniform[:, clusters], shared[:, clusters], rng.random((len(accuracies), len(clusters))) < chances
    )


def run(rng, accuracies, sets, size=60):
    clusters = np.arange(size)
    return [
        scoring
        for number in range(sets)
        for scoring in made_up_scorings(f"set{number}", rights(rng, accuracies, clusters))
    ]


@pytest.mark.parametrize(
    ("models", "sets", "clusters", "accuracy", "correlation"),
    [
        (2, 1, np.arange(1000), 0.8, 0),
        (2, 10, np.arange(100), 0.8, 0),
        (3, 2, np.arange(20), 0.97, 0),
        (2, 3, np.arange(300) // 10, 0.7, 0.5),
        (2, 3, np.arange(60).repeat(60 // np.arange(1, 61)), 0.7, 1),
    ],
)
def test_the_family_of_paired_tests_seldom_finds_a_lead_among_equals(models, sets, clusters, accuracy, correlation):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(300):
        p_values = {}
        for number in range(sets):
            right = rights(rng, [accuracy] * models, clusters, correlation)
            for first, second in zip(*np.nonzero(1 - np.eye(models)), strict=True):
                p_values[number, first, second] = proportions.p_of_lead(right[first], right[second], clusters)
        alarms.append(bool(proportions.holm(p_values, proportions.FALSE_ALARMS)))
    assert np.mean(alarms) <= ALARMS


def test_a_lead_that_passes_its_test_has_an_interval_above_zero():
    rng, clusters, passed = np.random.default_rng(0), np.arange(90) // 3, 0
    for _ in range(300):
        first, second = rights(rng, [0.85, 0.65], clusters, 0.3)
        if proportions.p_of_lead(first, second, clusters) <= proportions.FALSE_ALARMS:
            passed += 1
            assert proportions.difference(first, second, clusters).low > 0
    assert passed > 50


@pytest.mark.full
@pytest.mark.parametrize("accuracy", [0.8, 1 / 3])
def test_equal_models_on_many_sets_seldom_give_any_verdict(accuracy):
    """At 1 in 3 they guess, so neither beats the commonest label. The tables' own intervals often exclude zero."""
    rng, alarms, uncorrected = np.random.default_rng(0), [], []
    for _ in range(60):
        scorings = run(rng, [accuracy] * 2, sets=8)
        tidy, differences = model_comparison.compute(scorings, ()), model_differences.compute(scorings)
        findings = " ".join(finding.text for finding in model_comparison.findings(tidy))
        claims = [tidy["beats_all"].any(), tidy["beaten"].any(), differences["clear"].any(), "Of the 2" in findings]
        alarms.append(any(claims) or (accuracy < 0.5 and tidy["beats_majority"].any()))
        uncorrected.append(((differences["low"] > 0) | (differences["high"] < 0)).any())
    assert np.mean(alarms) <= ALARMS < 3 * ALARMS < np.mean(uncorrected)


def test_a_real_lead_is_still_found_on_every_set():
    tidy = model_comparison.compute(run(np.random.default_rng(0), [0.9, 0.7], sets=10, size=300), ())
    assert list(tidy["beats_all"]) == [True, False] * 10
    assert list(tidy["beaten"]) == [False, True] * 10


@pytest.mark.full
def test_calibrated_models_are_seldom_called_overconfident_nor_even_ones_said_to_fail_a_category():
    rng, overconfident, failing, covered = np.random.default_rng(0), [], [], []
    for _ in range(60):
        scorings = []
        for number, size in enumerate([20, 30, 100, 100]):
            confidence = rng.uniform([[0.4], [0.95]], 1, (2, size))
            scorings += made_up_scorings(f"set{number}", rng.random((2, size)) < confidence, confidence)
        tidy = calibration.compute(scorings)
        overconfident.append(bool(list(calibration.findings(tidy))))
        covered += list((tidy["low"] < 0) & (tidy["high"] > 0))
        even = made_up_scorings("set", rights(rng, [0.5, 0.5], np.arange(400)), kinds=np.arange(400) // 20)
        failing.append(challenge_accuracy.compute(even, ["kind"])["fails"].any())
    assert max(np.mean(overconfident), np.mean(failing)) <= ALARMS
    assert np.mean(covered) >= COVERAGE


@pytest.mark.full
@pytest.mark.parametrize(
    ("shares", "accuracy", "clusters"),
    [
        ([1 / 3] * 3, 0.97, np.arange(20)),
        ([1 / 3] * 3, 0.6, np.arange(30)),
        ([0.9, 0.07, 0.03], 0.9, np.arange(40)),
        ([1 / 3] * 3, 0.9, np.arange(125) // 5),
    ],
)
def test_the_intervals_of_matthews_and_f1_cover(shares, accuracy, clusters):
    """A cluster's examples are copies. The true values are scikit-learn's, on every kind of example by its chance."""
    chances = (np.array(shares)[:, None] * np.where(np.eye(3), accuracy, (1 - accuracy) / 2)).ravel()
    gold, predicted = np.repeat(LABELS, 3), np.tile(LABELS, 3)
    truths = {
        resampled_metrics.matthews_of: matthews_corrcoef(gold, predicted, sample_weight=chances),
        resampled_metrics.weighted_f1_of: f1_score(gold, predicted, average="weighted", sample_weight=chances),
    }
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        drawn = rng.choice(9, clusters.max() + 1, p=chances)[clusters]
        for metric, truth in truths.items():
            value, low, high = resampled_metrics.labels_interval(metric, gold[drawn], predicted[drawn], clusters)
            assert -100 <= low <= value <= high <= 100
            assert low < high
            covered.append((metric.__name__, low <= 100 * truth <= high))
    assert pd.DataFrame(covered).groupby(0)[1].mean().min() >= COVERAGE


@pytest.mark.full
@pytest.mark.parametrize(("accuracy", "between_seeds", "size"), [(0.98, 0.3, 30), (0.9, 0.5, 30), (0.95, 0.7, 300)])
def test_the_interval_of_a_median_over_seeds_covers_near_the_top_of_the_scale(accuracy, between_seeds, size):
    rng, clusters, covered = np.random.default_rng(0), np.arange(size), []
    for _ in range(200):
        odds = accuracy / (1 - accuracy) * np.exp(rng.normal(0, between_seeds, 3))
        scores = [100 * resampled_metrics.mean(right, clusters) for right in rights(rng, odds / (1 + odds), clusters)]
        _, low, high = percent_right(np.column_stack(scores), size)
        assert 0 <= low < high <= 100
        covered.append(low <= 100 * accuracy <= high)
    assert np.mean(covered) >= COVERAGE
