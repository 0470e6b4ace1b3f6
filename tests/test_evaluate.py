"""`nlilab.evaluate`: its numbers against independent ones, and what it reports of them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

import nlilab
from guessing import LABELS, guesser, labelled_set
from nlilab.stats import proportions


@pytest.fixture(scope="module")
def table():
    return labelled_set()


@pytest.fixture(scope="module")
def compared(table):
    (good, first), (poor, second) = guesser(table, 2.5, 0), guesser(table, 0, 1)
    sets = {"mine": {"file": table, "columns": {"group": "family"}}}
    return nlilab.evaluate({"good": first, "poor": second}, sets, by=["kind", "label"]), {"good": good, "poor": poor}


def right(table, given):
    return table["label"].to_numpy() == given.idxmax(axis=1).to_numpy()


def test_accuracy_by_category_and_its_baseline(compared, table):
    result, given = compared
    found = result.tables["challenge_accuracy"].set_index(["model", "by", "category"])
    assert len(found) == 2 * (1 + 5 + 3)
    for model in given:
        marked = table.assign(right=right(table, given[model]), all="all", kind=table["kind"].replace("", "(empty)"))
        for column in ("all", "kind", "label"):
            for category, rows in marked.groupby(column):
                expected = [
                    len(rows),
                    100 * rows["right"].mean(),
                    100 * rows["label"].value_counts(normalize=True).max(),
                ]
                assert list(found.loc[(model, column, category), ["examples", "value", "majority"]]) == pytest.approx(
                    expected
                )


def test_intervals_count_whole_groups_and_differences_are_paired(compared, table):
    result, given = compared
    good, poor = (100 * right(table, one).reshape(-1, 4).mean(axis=1) for one in given.values())
    marks, families = [right(table, one) for one in given.values()], table["family"]
    exact = [proportions.percent(marks[0], families), proportions.difference(*marks, families)]
    for name, values, ends in zip(("challenge_accuracy", "model_differences"), (good, good - poor), exact, strict=True):
        low, high = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
        row = result.tables[name].iloc[0]
        assert row["value"] == pytest.approx(values.mean())
        assert [row["low"], row["high"]] == pytest.approx(ends[1:])
        assert high - low <= row["high"] - row["low"]
    assert list(row[["model", "other"]]) == ["good", "poor"]
    groups = result.tables["challenge_metrics"].query("by == 'all'")
    assert list(groups["value"]) == pytest.approx([100 * (one == 100).mean() for one in (good, poor)])
    assert list(groups["count"]) == [60, 60]


def test_calibration_is_scikit_learns(compared, table):
    result, given = compared
    for row in result.tables["calibration"].to_dict("records"):
        confidence, is_right = given[row["model"]].max(axis=1), right(table, given[row["model"]])
        sizes = np.histogram(confidence, np.linspace(0, 1, 11))[0]
        gaps = np.abs(np.subtract(*calibration_curve(is_right, confidence, n_bins=10)))
        assert row["ece"] == pytest.approx(100 * np.average(gaps, weights=sizes[sizes > 0]))
        assert row["brier"] == pytest.approx(brier_score_loss(table["label"], given[row["model"]][sorted(LABELS)]))
        assert row["value"] == pytest.approx(100 * (confidence.mean() - is_right.mean()))


def test_the_findings_name_the_winner_and_flag_the_model_at_chance(compared, table):
    result, given = compared
    assert result.findings[0] == f"Of the 2 models, good is best on mine ({right(table, given['good']).mean():.1%})."
    assert "Take care: poor is not shown to beat always giving the commonest label on any set." in result.findings
    flagged = result.tables["challenge_accuracy"]["caveats"].str.contains("weak model")
    assert list(flagged) == list(result.tables["challenge_accuracy"]["model"] == "poor")


def test_switch_rates_are_counted_on_the_bundled_pairs(compared):
    pairs = pd.read_csv(nlilab.bundle.PACKAGE / "pairs/bundled.tsv", sep="\t")
    before, after = (~pairs[column].str.contains(" not ") for column in ("premise", "edited_premise"))
    row = compared[0].tables["model_switches"].iloc[0]
    assert (row["original"], row["count"], row["value"]) == ("entailed", before.sum(), 100 * (~after[before]).mean())


def test_a_category_that_every_model_fails_is_named_though_a_constant_one_gets_it_right(table):
    hard = table.assign(label=np.where(table["kind"] == "007", "neutral", table["label"]))
    answers = dict(zip(hard["hypothesis"], hard["label"].mask(hard["kind"] == "007", "entailment"), strict=True))
    models = {"able": lambda _, hypothesis: answers[hypothesis], "dull": lambda pairs: ["neutral"] * len(pairs)}
    findings = nlilab.evaluate(models, hard, "kind", only="challenge_accuracy").findings
    count = (table["kind"] == "007").sum()
    assert findings[0].startswith(
        f'Neither model handles the data\'s {count} examples whose kind is "007": able gets 0'
    )
    assert "dull gives nearly every example the same answer" in findings[1]


def test_every_prediction_is_kept_with_the_sets_own_columns_and_reads_back(compared, table, tmp_path, browser):
    result, given = compared
    found = result.tables["predictions"].query("model == 'good'")
    pd.testing.assert_frame_equal(found[list(table)], table, check_dtype=False)
    np.testing.assert_allclose(found[[f"p_{label}" for label in LABELS]], given["good"])

    page = browser.new_page()
    page.goto(result.save(tmp_path).as_uri())
    mistakes = page.locator("#result-predictions details").first
    assert not mistakes.locator("table").is_visible()
    mistakes.locator("summary").click()
    worst = given["good"][~right(table, given["good"])].max(axis=1).idxmax()
    assert mistakes.locator("tbody tr").first.locator("td").nth(2).inner_text() == worst

    saved = {name: tmp_path / "tables/predictions.tsv" for name in given}
    again = nlilab.evaluate(saved, {"mine": {"file": table, "columns": {"group": "family"}}}, by=["kind", "label"])
    for name in ("challenge_accuracy", "calibration", "model_differences"):
        pd.testing.assert_frame_equal(again.tables[name], result.tables[name])
    assert again.tables["model_switches"].empty


def test_two_classes_merge_the_answers_after_the_three_way_decision(table):
    answer = {"entailment": 0.4, "neutral": 0.3, "contradiction": 0.3}
    models = {"three": lambda p, h: answer, "sure": lambda p, h: "contradiction", "two": lambda p, h: "not entailment"}
    sets = {"both": {"file": table.replace("contradiction", "neutral"), "classes": 2}, "all three": table}
    tables = nlilab.evaluate(models, sets).tables
    share, found = 100 * table["label"].value_counts(normalize=True), tables["challenge_accuracy"]
    entailed, other = share["entailment"], 100 - share["entailment"]
    assert list(found["value"]) == pytest.approx([entailed, other, other, entailed, share["contradiction"], other])
    assert list(found["classes"]) == [2, 2, 2, 3, 3, 2]
    assert list(found["caveats"].str.contains("two classes")) == [True, True, True, False, False, True]
    assert tables["model_differences"].iloc[-1]["value"] == 0
    assert tables["calibration"]["brier"][0] == pytest.approx((entailed * 0.72 + other * 0.32) / 100)


def test_a_sample_keeps_contrast_groups_whole(table):
    sets = {"file": table, "columns": {"group": "family"}}
    result = nlilab.evaluate(lambda p, h: "neutral", sets, max_examples=42)
    assert list(result.tables["predictions"]["family"].value_counts()) == [4] * 10
    assert "Capped: a set of over 42 examples was scored on a fixed sample." in result.caveats
    assert "(Caveat: capped.)" in result.findings[0]


def test_a_model_that_never_gives_one_label_is_flagged(table):
    answers = dict(zip(table["hypothesis"], table["label"].replace("neutral", "contradiction"), strict=True))
    result = nlilab.evaluate({"blunt": lambda _, hypothesis: answers[hypothesis]}, table, only="model_comparison")
    assert result.caveats == ["Unused label: blunt never answers neutral on the data."]


def test_each_model_is_drawn_and_reported_against_its_own_baseline(table):
    gold = table["label"].tolist()
    models = {"three": gold, "two": ["not_entailment"] * len(gold)}
    result = nlilab.evaluate(models, {"file": table, "columns": {"group": "family"}}, only=["model_comparison"])
    lines = [lines.get_segments()[0] for lines in result.figures["model_comparison"].axes[0].collections]
    expected = [table["label"].value_counts(normalize=True).max(), (table["label"] != "entailment").mean()]
    assert [start[0] / 100 for start, end in lines if start[1] != end[1]] == pytest.approx(expected)
    assert "compared with the others on two classes" in result.findings[0]
