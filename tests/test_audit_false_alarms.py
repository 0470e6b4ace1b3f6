"""How often an audit finds a fault where there is none, and how often its intervals hold the truth."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nlilab
import null_sets
from crowds import LABELS, open_data
from nlilab.auditing import baselines, filtering, study, suspects, votes, writers
from nlilab.auditing.results import filtered_accuracy
from nlilab.auditing.study import RIGHT
from nlilab.stats.association import Dependence, z_tests


def alarms_in(table):
    """Three writers take turns, each with whole groups."""
    data = open_data(table)
    rows, _ = study.with_groups(data.rows)
    written = data.rows.assign(annotator="writer " + (rows["group"] % 3).astype(str))
    rows, phrases, habits = study.study(written, data.record["kind"])
    found = {
        "words": phrases["significant"].any(),
        "baselines": baselines.baselines(rows)["significant"].any(),
        "writers": writers.writers(rows, habits, nli=True)["stands_out"].any(),
        "habits": habits["phrase"].ne("").any(),
        "suspects": suspects.rank(rows, suspects.label_probabilities(rows))["suspect"].any(),
    }
    return [check for check, is_found in found.items() if is_found]


@pytest.mark.full
@pytest.mark.parametrize("design", null_sets.DESIGNS)
def test_random_labels_show_no_fault_however_the_rows_depend_on_each_other(design):
    alarms = Counter(check for seed in range(6) for check in alarms_in(design(np.random.default_rng(seed))))
    assert max(alarms.values(), default=0) <= 1, alarms


def with_a_shortcut(table):
    text = "text" if "text" in table else "hypothesis"
    rare = table["label"] == table["label"].value_counts().index[1]
    return table.assign(**{text: table[text] + np.where(rare, " never", " always")})


@pytest.mark.parametrize("design", [design for design in null_sets.DESIGNS if design is not null_sets.small])
def test_a_real_shortcut_is_still_found_and_alone(design):
    _, phrases, _ = study.study_words(open_data(with_a_shortcut(design(np.random.default_rng(0)))).rows)
    words = {phrase for phrase in phrases.query("significant")["phrase"] if " " not in phrase}
    assert {"never", "always"} >= words > set()


def test_copies_change_no_words_test():
    once = with_a_shortcut(null_sets.independent(np.random.default_rng(0))).drop(columns="id")
    single, triple = (study.study_words(open_data(table).rows)[1] for table in (once, null_sets.repeated(once, 3)))
    pd.testing.assert_frame_equal(triple[["phrase", "label", "z"]], single[["phrase", "label", "z"]])
    assert list(triple["total"]) == list(3 * single["total"])


@pytest.mark.parametrize("key", ["id", "group"])
def test_translations_in_files_of_their_own_share_a_fold(key):
    table = null_sets.translations(np.random.default_rng(0)).rename(columns={"id": key})
    languages = [table[number::8] for number in range(4)]
    rows, _ = study.with_groups(open_data({"train": languages}).rows)
    assert sorted(rows["group"].value_counts()) == [4] * 80


def test_ids_that_start_afresh_in_each_file_join_nothing():
    files = [null_sets.independent(np.random.default_rng(seed), 100) for seed in range(2)]
    assert study.with_groups(open_data({"train": files}).rows)[0]["group"].nunique() == 200


def test_a_few_groups_that_go_with_the_labels_are_asked_about():
    table = null_sets.independent(np.random.default_rng(0), 120)
    assert set(open_data(table.assign(group=["a", "b"] * 60)).rows["group_link"]) == {-1}
    with pytest.raises(nlilab.InputError, match="only 3 values, and they go with the labels"):
        open_data(table.assign(group=table["label"]))


def test_the_filter_keeps_of_a_set_of_copies_what_it_keeps_of_the_set():
    once = with_a_shortcut(null_sets.independent(np.random.default_rng(0))).drop(columns="id")
    single, triple = (
        filtering.choose(open_data(table).rows, "nli", top=20, seed=1).is_kept
        for table in (once, null_sets.repeated(once, 3))
    )
    assert list(triple) == list(single.repeat(3))
    assert 0 < single.sum() < len(single)


@pytest.mark.parametrize(("alike", "chances"), [(0, [1 / 3] * 3), (0.6, [1 / 3] * 3), (1, [0.9, 0.08, 0.02])])
def test_the_test_of_words_keeps_its_level_where_rows_taken_as_independent_do_not(alike, chances):
    """`alike` is how often a row takes its cluster's words, and its cluster's label."""
    rng = np.random.default_rng(0)
    clusters = np.arange(120).repeat(rng.integers(1, 9, 120))
    rows = np.arange(len(clusters))
    words = np.where(rng.random((len(rows), 60)) < alike, rng.random((120, 60))[clusters], rng.random((len(rows), 60)))
    holds, alarms = sparse.csr_array(words < 0.12, dtype=float), Counter()
    for _ in range(100):
        own, shared = rng.choice(LABELS, len(rows), p=chances), rng.choice(LABELS, 120, p=chances)[clusters]
        labels = pd.Series(np.where(rng.random(len(rows)) < alike, shared, own))
        for name, units in {"clusters": clusters, "rows": rows}.items():
            alarms[name] += z_tests(holds, labels, Dependence(rows < 0, units, 0 * rows))["significant"].any()
    assert alarms["clusters"] <= 3
    assert alarms["rows"] > 3 or not alike


@pytest.mark.parametrize("accuracy", [0.5, 0.97])
def test_of_equally_predictable_writers_hardly_any_stands_out(accuracy):
    rng, habits, alarms = np.random.default_rng(0), pd.DataFrame(columns=["annotator", "phrase"]), 0
    who = np.repeat(list("abcd"), [60, 60, 90, 600])
    rows = pd.DataFrame({"annotator": who, "label": LABELS * 270, "group": np.arange(810) // 3, "negated": False})
    for _ in range(30):
        rows[RIGHT + "annotator"] = (rng.random(810) < accuracy).astype(float)
        alarms += writers.writers(rows, habits, nli=True)["stands_out"].any()
    assert alarms <= 1


@pytest.mark.parametrize(("groups", "accuracy"), [(20, 0.98), (25, 0.5), (200, 0.9)])
def test_the_interval_of_a_baseline_holds_the_truth(groups, accuracy):
    rng, held = np.random.default_rng(0), 0
    for _ in range(100):
        group = np.arange(groups).repeat(rng.integers(1, 6, groups))
        right = rng.random(len(group)) < rng.beta(2 * accuracy, 2 - 2 * accuracy, groups)[group]
        rows = pd.DataFrame({"group": group, "label": rng.choice(LABELS, len(group)), RIGHT + "hypothesis": right})
        _, low, high = baselines.baselines(rows)[["value", "low", "high"]].iloc[1]
        assert 0 <= low < high <= 100
        held += low <= 100 * accuracy <= high
    assert held >= 92


@pytest.mark.parametrize(
    ("rows", "each", "care", "chances"),
    [(25, 2, 0.99, [0.5, 0.5]), (30, 2, 0, [0.8, 0.2]), (40, 3, 0.8, [0.9, 0.08, 0.02]), (300, 5, 0.8, [1 / 3] * 3)],
)
def test_the_interval_of_alpha_holds_the_truth(rows, each, care, chances):
    """A vote is the row's true label with the chance `care`, and otherwise at random. Alpha is then its square."""
    rng, held = np.random.default_rng(0), 0
    for _ in range(100):
        true, random = (rng.choice(len(chances), shape, p=chances) for shape in [(rows, 1), (rows, each)])
        cast = np.where(rng.random((rows, each)) < care, true, random)
        _, low, high = votes.alpha(pd.DataFrame(np.eye(len(chances), dtype=int)[cast].sum(axis=1)), np.arange(rows))
        assert -1 <= low < high <= 1
        held += low <= care**2 <= high
    assert held >= 92


@pytest.mark.full
@pytest.mark.parametrize(("restarts", "spread"), [(1, 0), (3, 0.03)])
def test_filtering_that_changes_nothing_is_rarely_called_better_or_worse_on_any_test_set(restarts, spread):
    rng, alarms = np.random.default_rng(0), 0

    def verdict(gain):
        accuracies = 0.7 + rng.normal(0, spread, (2, restarts, 1)) + np.array([gain, 0])[:, None, None]
        filtered, random = (rng.random((2, restarts, 200)) < accuracies).astype(int)
        return filtered_accuracy.verdict(filtered_accuracy.mean_gap(filtered - random, np.arange(200)), 7)

    for _ in range(100):
        alarms += any(verdict(0) for _ in range(7))
    assert alarms <= 8
    for gain, wanted in [(0.25, "better"), (-0.25, "worse")]:
        assert sum(verdict(gain) == wanted for _ in range(20)) > 10


def test_two_trainings_with_the_same_answers_differ_by_an_interval_with_some_width():
    _, low, high = filtered_accuracy.mean_gap(np.zeros((1, 20), int), np.arange(20))
    assert low < -5 < 5 < high
