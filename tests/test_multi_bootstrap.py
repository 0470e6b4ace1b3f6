"""Resampled metrics against the official ones on real resamples, and each interval's coverage by simulation."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import matthews_corrcoef

from nlilab.data.releases.catalogue import TASKS, task_file
from nlilab.stats import resampled_metrics
from nlilab.stats.intervals import deviation, deviation_ratio, draws, largest, multi_bootstrap, resampled_sums
from nlilab.tasks.task import load_task

TRIALS = 400


def resample(number, clusters):
    """The positions of the examples in one resample."""
    times = np.vstack(draws(clusters.max() + 1))[number]
    return np.arange(len(clusters)).repeat(times[clusters])


@pytest.mark.parametrize("name", TASKS)
def test_a_tasks_resampled_metrics_are_its_official_ones_on_that_resample(name, corpus):
    task, rng = load_task(name), np.random.default_rng(0)
    examples = list(task.read(corpus / task_file(name, "validation")))
    logits = rng.normal(size=(sum(len(task.items(one)) for one in examples), len(task.labels)))
    decisions, clusters = task.decisions(examples, logits, task.labels), resampled_metrics.clusters_of(examples)
    found = resampled_metrics.task_metrics(name, task, examples, decisions, clusters)
    for number in (0, 1, 150, 2000):
        rows = resample(number, clusters)
        expected = task.metrics([examples[row] for row in rows], [decisions[row] for row in rows])
        assert {metric: values[number] for metric, values in found.items()} == pytest.approx(expected)


def test_a_metric_that_is_no_mean_is_refused_and_not_averaged(corpus):
    task = load_task("cb")
    examples = list(task.read(corpus / task_file("cb", "validation")))
    with pytest.raises(ValueError, match="not means"):
        resampled_metrics.task_metrics("new", task, examples, [["neutral"]] * len(examples), np.arange(len(examples)))


def test_resampled_matthews_is_scikit_learns():
    rng = np.random.default_rng(0)
    gold, clusters = rng.choice(list("enc"), 90), np.arange(90) // 2
    predicted = np.where(rng.random(90) < 0.5, gold, "e")
    found = resampled_metrics.matthews(list(gold), list(predicted), clusters)
    for number in (0, 7, 1999):
        rows = resample(number, clusters)
        assert found[number] == pytest.approx(matthews_corrcoef(gold[rows], predicted[rows]))
    assert not resampled_metrics.matthews(list(gold), ["e"] * 90, clusters).any()


@pytest.mark.parametrize(("name", "most"), [("multirc", 83), ("cb", 56), ("wsc", 103), ("boolq", 3000)])
def test_real_examples_that_share_a_text_share_a_cluster(real_data, name, most):
    examples = list(load_task(name).read(real_data / task_file(name, "validation")))
    assert 20 < len(set(resampled_metrics.clusters_of(examples))) <= most


def difference(rng, restarts, *, between_restarts, between_premises, clustered=True):
    """Scores of one model less another's, on 60 premises of 5 examples. The true difference is zero.

    Both models find the same examples hard. Each has its own luck with each restart and with each premise.
    """
    premises, hardness = np.arange(300) // 5, rng.normal(size=(300, 1))

    def right():
        luck = rng.normal(0, between_restarts, restarts) + rng.normal(0, between_premises, (60, 1))[premises]
        return rng.random((300, restarts)) < expit(1 + hardness + luck)

    clusters = premises if clustered else np.arange(300)
    gains = right().astype(float) - right()
    return resampled_sums(gains, clusters) / resampled_sums(np.ones(300), clusters)


def coverage(interval, truth=0):
    rng = np.random.default_rng(0)
    return np.mean([low <= truth <= high for _, low, high in (interval(rng) for _ in range(TRIALS))])


@pytest.mark.parametrize(
    ("restarts", "between_restarts", "between_premises"),
    [(1, 0, 1.5), (3, 0, 0), (3, 0.3, 1), (3, 1, 0.3), (10, 1, 0.3)],
)
def test_the_interval_covers(restarts, between_restarts, between_premises):
    noise = {"between_restarts": between_restarts, "between_premises": between_premises}
    assert coverage(lambda rng: multi_bootstrap(difference(rng, restarts, **noise))) >= 0.91


def test_the_interval_of_a_median_covers():
    noise = {"between_restarts": 1, "between_premises": 0.3}
    assert coverage(lambda rng: multi_bootstrap(difference(rng, 3, **noise), np.median)) >= 0.91


def test_it_would_not_cover_without_its_widening_its_clusters_or_its_restarts():
    unsteady, clustered = (
        {"between_restarts": 1, "between_premises": 0.3},
        {"between_restarts": 0, "between_premises": 2},
    )
    assert coverage(lambda rng: multi_bootstrap(difference(rng, 3, **unsteady), widened=False)) < 0.88
    assert coverage(lambda rng: multi_bootstrap(difference(rng, 1, **clustered, clustered=False))) < 0.88
    assert coverage(lambda rng: multi_bootstrap(difference(rng, 1, **unsteady))) < 0.5


def test_with_one_source_of_variance_it_is_the_textbook_interval():
    values = np.random.default_rng(0).normal(size=500)
    by_examples = multi_bootstrap(resampled_sums(values, np.arange(500)) / 500)
    assert by_examples[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=0.01)
    by_restarts = multi_bootstrap(np.tile(values[:3], (2001, 1)))
    assert by_restarts[1:] == pytest.approx(stats.ttest_1samp(values[:3], 0).confidence_interval(), rel=0.05)


def test_models_scored_on_the_same_examples_are_paired():
    right = np.random.default_rng(0).random(400) < 0.6
    better = right | (np.arange(400) < 25)
    first, second = (resampled_metrics.mean(one, np.arange(400))[:, None] for one in (better, right))
    assert multi_bootstrap(first).low < multi_bootstrap(second).high
    assert multi_bootstrap(first - second).low > 0


def test_the_largest_of_many_is_covered():
    def interval(rng):
        return largest(resampled_sums(rng.normal([-0.3] + [0.2] * 9 + [0] * 30, 1, (60, 40)), np.arange(60)) / 60)

    assert coverage(interval, 0.3) >= 0.91


def test_deviations_are_covered():
    assert 0.91 <= coverage(lambda rng: deviation(rng.normal(0, 2, 3)), 2) <= 0.99
    assert 0.91 <= coverage(lambda rng: deviation_ratio(rng.normal(0, 1, (4, 3)), rng.normal(0, 2, 3)), 0.5) <= 0.99
    assert np.isnan(deviation(np.ones(1))).all()
