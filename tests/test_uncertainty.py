"""Intervals, stability and probes, on numbers whose answers are known."""

import numpy as np
import pytest
from scipy.stats import bootstrap

from nlilab.explanation.probes import problems, sparse_probes, threshold_probes
from nlilab.explanation.ranking import split_half
from nlilab.stats.intervals import ratio_with_interval


def test_intervals_against_scipy():
    rng = np.random.default_rng(1)
    above, below = rng.normal(1, 1, 200), rng.normal(2, 1, 200)
    options = {"paired": True, "method": "percentile", "rng": rng}
    expected = bootstrap((above, below), lambda a, b, axis: a.sum(axis) / b.sum(axis), **options).confidence_interval
    (found,) = ratio_with_interval(above[:, None], below, np.arange(200)).to_numpy()
    assert found[0] == pytest.approx(above.sum() / below.sum())
    assert found[1:] == pytest.approx(expected, abs=0.005)


def test_more_pairs_of_the_same_premises_do_not_narrow_an_interval():
    values = np.random.default_rng(1).normal(size=(50, 1))
    once = ratio_with_interval(values, np.ones(50), np.arange(50))
    thrice = ratio_with_interval(np.tile(values, (3, 1)), np.ones(150), np.tile(np.arange(50), 3))
    np.testing.assert_allclose(thrice, once)


def test_stability():
    # One swap of neighbours among eight: 1 - 6 * 2 / (8 * 63).
    found = split_half(np.arange(8), np.array([0, 1, 2, 3, 4, 6, 5, 7]))
    assert found == {"stability": pytest.approx(1 - 12 / 504), "top_overlap": 0.5, "stable": True}
    assert not split_half(*np.random.default_rng(0).normal(size=(2, 500)))["stable"]
    assert not split_half(np.zeros(8), np.arange(8))["stable"]


@pytest.fixture(scope="module")
def inputs():
    """Negation pushes the prediction to contradiction. Neuron 0 only follows that, and neuron 1 follows negation."""
    rng, edited = np.random.default_rng(0), np.arange(4000) % 2
    contradiction = rng.normal(2 * edited - 1)
    noise = rng.normal(size=(4000, 40))
    features = np.column_stack([contradiction, edited + 0.2 * noise[:, 0], noise[:, 1:]])
    return features, *problems(np.column_stack([contradiction, -contradiction]), np.arange(4000) >= 2000)


def accuracy(features, problem, size):
    ((about, right, weights),) = sparse_probes(features, problem, [size])
    return np.average(right, weights=weights), about


def test_a_contradiction_neuron_does_not_pass_for_a_negation_neuron(inputs):
    features, real, _ = inputs
    assert ((features[:, 0] > 0) == real.edited).mean() > 0.8
    assert accuracy(np.delete(features, 1, axis=1), real, 4)[0] == pytest.approx(0.5, abs=0.05)
    right, weights = threshold_probes(features[:, :2], real)
    assert np.average(right, axis=0, weights=weights) == pytest.approx([0.5, 0.99], abs=0.04)


def test_a_negation_neuron_is_found_and_shuffled_labels_are_not_learned(inputs):
    features, real, shuffled = inputs
    score, about = accuracy(features, real, 1)
    assert (score > 0.97, about["best_unit"]) == (True, 1)
    assert accuracy(features, shuffled, 32)[0] == pytest.approx(0.5, abs=0.05)


def test_a_neuron_that_is_the_same_on_both_inputs_is_not_chosen_over_a_weak_negation_neuron():
    rng, edited = np.random.default_rng(0), np.arange(4000) % 2
    content = rng.normal(size=2000).repeat(2)
    real, _ = problems(np.column_stack([content - edited, edited - content]), np.arange(4000) >= 2000)
    features = np.column_stack([content, edited + rng.normal(size=4000)])
    by_class = [np.average(content[edited == side], weights=real.weights[edited == side]) for side in (0, 1)]
    assert by_class[1] - by_class[0] > 0.8
    assert accuracy(features, real, 1)[1]["best_unit"] == 1


def test_a_probe_is_scored_on_the_other_half(inputs):
    features, real, _ = inputs
    flipped = features[:, [1]] * np.where(real.held_out, -1, 1)[:, None] + real.held_out[:, None]
    assert accuracy(flipped, real, 1)[0] < 0.05


def test_a_model_that_always_switches_leaves_nothing_to_probe():
    real, _ = problems(np.tile(np.eye(2), (10, 1)), np.arange(20) >= 10)
    ((_, _, weights),) = sparse_probes(np.eye(20), real, [1])
    assert not weights.any()
