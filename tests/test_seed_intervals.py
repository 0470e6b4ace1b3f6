"""Intervals over seeds and examples: against those of one seed, against Student's, and by seeded simulation."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from nlilab.stats import proportions, seeds

CLUSTERS = np.repeat(np.arange(100), 3)


def trainings(rng, count, skill, spread, hardness):
    """[seeds, examples] of a probit model, whose true accuracy is `true_accuracy`."""
    skills = skill + spread * rng.standard_normal((count, 1))
    return skills + hardness + 0.5 * rng.standard_normal((count, len(hardness))) > 0


def true_accuracy(skill, spread):
    return 100 * special.ndtr(skill / np.sqrt(spread**2 + 1 + 0.5**2))


def drawn_hardness(rng):
    """Of unit variance, half of which the examples of a cluster share."""
    return (rng.standard_normal(CLUSTERS.max() + 1)[CLUSTERS] + rng.standard_normal(len(CLUSTERS))) / np.sqrt(2)


def test_one_seed_gives_the_numbers_of_proportions():
    rng = np.random.default_rng(0)
    first, second = rng.random((2, len(CLUSTERS))) < [[0.8], [0.7]]
    for shaped in (first, first[None], np.array([first, first, first])):
        assert seeds.percent(shaped, CLUSTERS) == proportions.percent(first, CLUSTERS)
        assert seeds.difference(shaped, second[None], CLUSTERS) == proportions.difference(first, second, CLUSTERS)
        assert seeds.p_of_lead(shaped, second, CLUSTERS) == proportions.p_of_lead(first, second, CLUSTERS)


def test_with_ample_examples_the_interval_and_the_test_are_students():
    size = 200_000
    shares = np.array([0.6, 0.7, 0.74])
    right = np.arange(size) < size * shares[:, None]
    half = np.arange(size) < size / 2
    expected = stats.ttest_1samp(100 * shares, 50, alternative="greater")
    ends = stats.ttest_1samp(100 * shares, 50).confidence_interval()
    assert seeds.percent(right, np.arange(size)) == pytest.approx((68, *ends), abs=0.01)
    assert seeds.difference(right, half, np.arange(size)) == pytest.approx((18, ends[0] - 50, ends[1] - 50), abs=0.01)
    assert seeds.p_of_lead(right, half, np.arange(size)) == pytest.approx(expected.pvalue, rel=0.01)


def test_too_few_premises_give_no_interval_and_no_verdict():
    right = np.array([[1] * 10, [1] * 8 + [0] * 2])
    assert seeds.percent(right, range(10)) == pytest.approx((90, np.nan, np.nan), nan_ok=True)
    assert seeds.difference(right, np.zeros(10), range(10)) == pytest.approx((90, np.nan, np.nan), nan_ok=True)
    assert seeds.p_of_lead(right, np.zeros(10), range(10)) == 1


def test_a_lead_that_passes_the_test_has_an_interval_above_zero():
    rng = np.random.default_rng(1)
    passed = 0
    for _ in range(200):
        hardness = drawn_hardness(rng)
        first = trainings(rng, 3, 1.0, 0.1, hardness)
        second = trainings(rng, rng.integers(1, 4), 0.5, 0.1, hardness)
        if seeds.p_of_lead(first, second, CLUSTERS) < 0.025:
            passed += 1
            assert seeds.difference(first, second, CLUSTERS).low > 0
    assert 20 < passed < 180


@pytest.mark.full
@pytest.mark.parametrize(("count", "spread", "skill"), list(product([2, 3, 5], [0, 0.1, 0.4], [0.5, 1.5])))
def test_coverage_and_false_alarms(count, spread, skill):
    rng = np.random.default_rng(count)
    truth = true_accuracy(skill, spread)
    gain = truth - true_accuracy(0.3, 0)
    outcomes = []
    for _ in range(400):
        hardness = drawn_hardness(rng)
        model = trainings(rng, count, skill, spread, hardness)
        twin = trainings(rng, count, skill, spread, hardness)
        before = trainings(rng, 1, 0.3, 0, hardness)
        accuracy = seeds.percent(model, CLUSTERS)
        lead = seeds.difference(model, before, CLUSTERS)
        is_praised = seeds.p_of_lead(model, twin, CLUSTERS) < 0.025
        outcomes.append([accuracy.low <= truth <= accuracy.high, lead.low <= gain <= lead.high, is_praised])
    covers_accuracy, covers_lead, false_alarms = np.mean(outcomes, axis=0)
    assert min(covers_accuracy, covers_lead) >= 0.92
    assert false_alarms <= 0.035
