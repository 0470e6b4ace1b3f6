"""The intervals of `dataset_differences` cover the truth, and two samples of one set are not told apart."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import null_sets
from crowds import LABELS, open_data
from nlilab.audit_outputs import Audit
from nlilab.auditing.comparing.measures import BASELINES
from nlilab.auditing.results import dataset_differences
from nlilab.auditing.study import study
from nlilab.stats.intervals import Interval
from nlilab.stats.two_samples import Observations, difference_of_means, p_of_difference


def independent(values, start=0):
    places = start + np.arange(len(values))
    return Observations(np.asarray(values), places, places)


def test_means_get_welchs_interval_if_apart_and_the_paired_one_if_not():
    rng = np.random.default_rng(0)
    first = rng.normal(10, 3, 400)
    second = first + rng.normal(1, 2, 400)
    apart = difference_of_means(independent(first), independent(second, 400))
    assert apart[1:] == pytest.approx(stats.ttest_ind(first, second, equal_var=False).confidence_interval(), abs=0.005)
    paired = difference_of_means(independent(first), independent(second))
    assert paired[1:] == pytest.approx(stats.ttest_rel(first, second).confidence_interval(), abs=0.005)


def test_shares_that_are_apart_combine_their_exact_intervals():
    first = stats.binomtest(56, 700).proportion_ci()
    second = stats.binomtest(0, 800).proportion_ci()
    gap = difference_of_means(independent(np.arange(700) < 56), independent(np.zeros(800, bool), 700))
    assert gap == pytest.approx((8, 8 - 100 * np.hypot(0.08 - first.low, second.high), 100 * first.high), abs=0.01)


def test_samples_that_agree_on_every_row_still_get_an_interval():
    same = independent(np.arange(200) < 100)
    gap = difference_of_means(same, same)
    assert gap.low < gap.value == 0 < gap.high < 2


def test_a_p_value_follows_from_the_end_that_is_nearer_zero():
    assert p_of_difference(Interval(2, 0, 9)) == p_of_difference(Interval(-2, -9, 0)) == pytest.approx(0.05)
    assert p_of_difference(Interval(1e-15, 1e-15, 1e-15)) == 1


@pytest.mark.full
@pytest.mark.parametrize("shared", [0, 0.5, 1])
@pytest.mark.parametrize("truths", [(0.5, 0.4), (0.06, 0.005), (0.01, 0.01), (10, 8)], ids=str)
@pytest.mark.parametrize("premises", [30, 200])
def test_an_interval_covers_the_truth_when_rows_cluster_by_premise(premises, truths, shared):
    """Truths under 1 are shares. A premise sways its rows alike in both samples."""
    rng = np.random.default_rng(0)
    is_share = truths[0] < 1
    held = 0
    for _ in range(200):
        sway = rng.normal(size=2 * premises)
        samples = []
        for truth, start in zip(truths, (0, round(premises * (1 - shared))), strict=True):
            of_row = np.repeat(start + np.arange(premises), rng.integers(1, 6, premises))
            latent = 0.8 * sway[of_row] + 0.6 * rng.normal(size=len(of_row))
            values = latent < stats.norm.ppf(truth) if is_share else truth + np.exp(latent / 2)
            samples.append(Observations(values, of_row, of_row))
        gap = difference_of_means(*samples)
        held += gap.low <= (truths[0] - truths[1]) * (100 if is_share else 1) <= gap.high
    assert held >= 0.92 * 200


def compared(**sets):
    audits = []
    for name, rows in sets.items():
        data = open_data(rows, name=name)
        audits.append(Audit({"dataset": name, "data": data.record}, *study(data.rows, "nli")))
    return dataset_differences.compute(audits, None)


def with_faint_cues(rng, rows, shares=None):
    """A fifth of the words go with the label, so a model learns more from every further row."""
    table = null_sets.independent(rng, rows, shares)
    cues = [f"{label[0]}{rng.integers(150)}" for label in table["label"]]
    return table.assign(hypothesis=table["hypothesis"] + " " + pd.Series(cues))


@pytest.mark.full
@pytest.mark.parametrize(("rows", "shares"), [(2400, None), (400, [0.8, 0.1, 0.1])], ids=["larger", "unbalanced"])
def test_neither_size_nor_label_balance_makes_a_difference_in_a_baseline(rows, shares):
    rng = np.random.default_rng(0)
    sets = {"plain": with_faint_cues(rng, 300), "other": with_faint_cues(rng, rows, shares)}
    alone = [study(open_data(table).rows, "nli").rows["right_hypothesis"].mean() for table in sets.values()]
    assert alone[1] - alone[0] > 0.2
    baselines = compared(**sets).query("check in @BASELINES")
    assert len(baselines) == 3
    assert not baselines["significant"].any()
    assert (baselines["examples"] == baselines["other_examples"]).all()


def one_writer(rng, premises):
    """Several hypotheses a premise, which often share a label, and sometimes repeat each other."""
    rows = null_sets.repeated(premises, rng.integers(1, 5, len(premises))).drop(columns="id")
    labels = rows["label"].where(rng.random(len(rows)) < 0.5, rng.choice(LABELS, len(rows)))
    written = pd.Series(null_sets.texts(rng, len(rows), 5)) + np.where(rng.random(len(rows)) < 0.2, " " + labels, "")
    return rows.assign(label=labels, hypothesis=written.where(rng.random(len(rows)) < 0.9, rows["hypothesis"]))


@pytest.mark.full
@pytest.mark.parametrize("same_premises", [True, False])
def test_samples_of_one_writer_are_not_told_apart(same_premises):
    tables = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        premises = null_sets.independent(rng, 300)
        starts = (0, 0, 0) if same_premises else (0, 100, 200)
        sets = {f"set{number}": one_writer(rng, premises[start : start + 100]) for number, start in enumerate(starts)}
        tables.append(compared(**sets))
    table = pd.concat(tables)
    assert not table["significant"].any()
    covers = (table["low"] <= 0) & (table["high"] >= 0)
    assert covers.mean() >= 0.94
    assert covers[table["check"].isin(BASELINES)].mean() >= 0.9
