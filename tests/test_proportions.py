"""Intervals of shares and of their differences: against the textbook, and their coverage by seeded simulation."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from nlilab.stats import proportions, resampled_metrics
from nlilab.stats.intervals import Interval, as_difference, as_share, multi_bootstrap, share_with_interval, within

COVERAGE = 0.92
SHAPES = {
    "20 of 3": np.full(20, 3),
    "30 of 10": np.full(30, 10),
    "100 of 4": np.full(100, 4),
    "two giants": np.array([1] * 40 + [20, 40]),
    "a long tail": 120 // np.arange(1, 121),
}
"""The sizes of the clusters."""
ACCURACIES = [(0.99, 0.97), (0.97, 0.9), (0.7, 0.5), (0.99, 0.2)]


def answers(rng, accuracy, correlation, clusters):
    """Whether each is right, with this correlation between two examples of a cluster."""
    shared = rng.random(clusters.max() + 1) < accuracy
    separate = rng.random(len(clusters)) < accuracy
    is_uniform = rng.random(clusters.max() + 1) < correlation
    return np.where(is_uniform[clusters], shared[clusters], separate)


def covers(interval, truth):
    assert -100 <= interval.low <= interval.value <= interval.high <= 100
    assert interval.low < interval.high
    return interval.low <= 100 * truth <= interval.high


def resampled(values, clusters):
    return multi_bootstrap(100 * resampled_metrics.mean(values, clusters)[:, None])


@pytest.mark.parametrize(("right", "size"), [(0, 20), (20, 20), (29, 30), (400, 500)])
def test_a_share_of_independent_examples_has_the_exact_binomial_interval(right, size):
    exact = stats.binomtest(right, size).proportion_ci()
    found = proportions.percent(np.arange(size) < right, np.arange(size))
    assert found == pytest.approx(100 * np.array([right / size, *exact]))


def test_a_difference_on_independent_examples_has_bonett_and_prices_interval():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [30, 9, 2, 9], axis=1)
    only_first, only_second = 10 / 52, 3 / 52
    middle = only_first - only_second
    reach = 1.959964 * np.sqrt((only_first + only_second - middle**2) / 52)
    expected = 100 * np.array([7 / 50, middle - reach, middle + reach])
    assert proportions.difference(first, second, np.arange(50)) == pytest.approx(expected)


@pytest.mark.parametrize("right", [np.ones(40), np.arange(40) % 3 == 0])
def test_copies_of_an_example_narrow_no_interval(right):
    once, other = np.arange(40), np.arange(40) > 3
    copies = np.tile(once, 5)
    assert proportions.percent(right[copies], copies) == pytest.approx(proportions.percent(right, once))
    assert proportions.difference(right[copies], other[copies], copies) == pytest.approx(
        proportions.difference(right, other, once)
    )


def test_too_few_clusters_give_no_interval_and_no_verdict():
    right, clusters = np.ones(190), np.arange(190) // 10
    assert np.isnan(proportions.percent(right, clusters)[1:]).all()
    assert np.isnan(proportions.difference(right, 1 - right, clusters)[1:]).all()
    assert proportions.p_of_lead(right, 1 - right, clusters) == 1


@pytest.mark.parametrize("size", [20, 30, 60])
def test_the_exact_coverage_of_a_difference_on_independent_examples(size):
    """Every table of the two models' results is weighed by its probability."""
    tables = np.array([(a, b, size - a - b) for a, b in product(range(size + 1), repeat=2) if a + b <= size])
    ends = np.array(
        [
            proportions.difference(np.repeat([1, 0, 0], table), np.repeat([0, 1, 0], table), np.arange(size))[1:]
            for table in tables
        ]
    )
    for first, second in product([0.5, 0.7, 0.9, 0.97, 0.99, 0.999], [0.01, 0.2, 0.5, 0.8, 0.9, 0.97, 0.99]):
        only_first, only_second = first * (1 - second), second * (1 - first)
        chances = stats.multinomial.pmf(tables, size, [only_first, only_second, 1 - only_first - only_second])
        truth = 100 * (first - second)
        assert chances[(ends[:, 0] <= truth) & (truth <= ends[:, 1])].sum() >= COVERAGE, (first, second)


@pytest.mark.full
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("correlation", [0, 0.6, 1])
def test_coverage_with_clusters(shape, correlation):
    rng, clusters = np.random.default_rng(0), np.arange(len(SHAPES[shape])).repeat(SHAPES[shape])
    for first, second in ACCURACIES:
        shares, differences = [], []
        for _ in range(300):
            right, other = answers(rng, first, correlation, clusters), answers(rng, second, correlation, clusters)
            shares.append(covers(proportions.percent(other, clusters), second))
            differences.append(covers(proportions.difference(right, other, clusters), first - second))
        assert min(np.mean(shares), np.mean(differences)) >= COVERAGE, (first, second)


def test_on_a_large_sample_they_are_the_bootstraps():
    rng, clusters = np.random.default_rng(0), np.arange(3000) // 3
    right, other = answers(rng, 0.85, 0.3, clusters), answers(rng, 0.8, 0.3, clusters)
    share, lead = resampled(right, clusters), resampled(1.0 * right - other, clusters)
    assert proportions.percent(right, clusters) == pytest.approx(share, abs=0.15)
    assert proportions.difference(right, other, clusters) == pytest.approx(lead, abs=0.15)
    assert as_share(share, 1000, 100) == share
    assert as_difference(lead, 1000, 100) == pytest.approx(lead, abs=0.03)


def test_resampled_intervals_cover_near_the_end_of_the_scale_only_once_they_are_mended():
    rng, clusters, trials = np.random.default_rng(0), np.arange(30), []
    for _ in range(200):
        right, other = rng.random((2, 30)) < [[0.99], [0.97]]
        share, lead = resampled(other, clusters), resampled(1.0 * right - other, clusters)
        mended = covers(as_share(share, 30, 100), 0.97), covers(as_difference(lead, 30, 100), 0.02)
        trials.append([*mended, lead.low <= 2 <= lead.high])
    share, lead, plain = np.mean(trials, axis=0)
    assert min(share, lead) >= COVERAGE
    assert plain < 0.7


def test_no_interval_leaves_its_scale_or_has_no_width():
    assert as_share(Interval(0.9, 0.7, 1.1), 500)[1:] == (0.7, 1)
    assert as_difference(Interval(1, 1, 1), 40).high == 1 > as_difference(Interval(1, 1, 1), 40).low
    assert np.isnan(within(Interval(0, 0, 0), -1, 1)[1:]).all()
    assert np.isnan(as_share(Interval(1), 5)[1:]).all()
    weights = np.column_stack([np.ones(40), np.arange(40) < 25])
    found = share_with_interval(weights, weights, np.arange(40))
    assert list(found["low"]) == pytest.approx([stats.binomtest(n, n).proportion_ci().low for n in (40, 25)])


def test_holms_correction_stops_at_the_first_test_that_fails():
    assert proportions.holm({"a": 0.012, "b": 0.016, "c": 0.03, "d": 0.04}, 0.05) == {"a", "b"}
