"""Each sentence that `evaluate` writes, with every number in it counted again from the examples."""

import numpy as np
import pandas as pd
import pytest

import nlilab
from guessing import LABELS, made_up_scorings
from nlilab.evaluation import comparison_findings
from nlilab.evaluation.results import challenge_accuracy, model_comparison


def labelled(size, labels=LABELS, **columns):
    premises = [f"Premise {number}." for number in range(size)]
    return pd.DataFrame({"premise": premises, "hypothesis": "Claim.", "label": np.resize(labels, size), **columns})


def answers(table, right):
    """The label where `right` is true, and else another."""
    wrong = table["label"].map({"entailment": "neutral", "neutral": "contradiction", "contradiction": "entailment"})
    return list(table["label"].where(np.asarray(right), wrong))


def findings(models, sets, only, **options):
    found = nlilab.evaluate(models, sets, only=only, **options).findings
    return [finding.removesuffix(" (Caveat: matched by order.)") for finding in found]


@pytest.fixture(scope="module")
def monli(real_data):
    """Its examples, with their labels from its own files."""
    parts = [
        pd.read_json(real_data / f"challenge/monli/{part}.jsonl", lines=True) for part in ("pmonli", "nmonli_test")
    ]
    table = pd.concat(parts, keys=[False, True], names=["negated"]).reset_index()
    return table.rename(columns={"sentence1": "premise", "sentence2": "hypothesis"})


def test_a_lead_on_monli_does_not_hide_the_negated_part_nor_does_a_model_that_gives_it_one_answer(monli, real_data):
    opposite = monli["gold_label"].map({"entailment": "neutral", "neutral": "entailment"})
    lucky = monli["negated"] & (monli["level_1"] == 0)
    blind = monli["gold_label"].where(~monli["negated"] | lucky, opposite)
    dull = monli["gold_label"].where(~monli["negated"] & (monli.index % 3 == 0), "contradiction")
    saved = {
        name: monli[["premise", "hypothesis"]].assign(predicted=said).drop_duplicates(["premise", "hypothesis"])
        for name, said in {"blind": blind, "dull": dull}.items()
    }
    result = nlilab.evaluate(saved, "monli", data_dir=real_data)
    rows = result.tables["predictions"].assign(
        right=lambda rows: rows["predicted"].eq("entailment") == rows["label"].eq("entailment")
    )
    negated = rows[rows["part"] == "nmonli_test"].groupby("model")["right"].sum()
    whole = rows.query("model == 'blind'")["right"]
    groups = whole.to_numpy().reshape(-1, 2).all(axis=1)
    assert (negated["blind"], negated["dull"]) == (1, 100)
    assert result.findings[0] == (
        f"Of the 2 models, blind leads on MoNLI ({whole.mean():.1%}) only as a whole: it gets 1 of the 200 negated "
        "examples right, and has no clear lead there."
    )
    assert result.findings[1].startswith("Neither model handles MoNLI's 200 negated examples")
    assert result.findings[1].endswith(
        ": blind gets 1 right, and dull gets 100 only by giving nearly every example the same answer."
    )
    assert result.findings[2].endswith(f"gets {groups.sum()} of {len(groups)} in MoNLI wholly right.")
    assert not any("is best" in finding for finding in result.findings)


def test_scones_authors_count_contradiction_as_wrong(real_data):
    gold = nlilab.evaluate(lambda p, h: "neutral", "scone", data_dir=real_data, only="predictions").tables[
        "predictions"
    ]
    said = gold["label"].replace("not_entailment", "neutral")
    said = said.mask((gold["condition"] == "two_scoped") & (said == "neutral"), "contradiction")
    models = {"three": gold[["id"]].assign(predicted=said), "two": gold[["id"]].assign(predicted=gold["label"])}
    result = nlilab.evaluate(models, "scone", data_dir=real_data, only=["challenge_accuracy", "challenge_metrics"])
    assert set(result.tables["challenge_accuracy"]["value"]) == {100}
    strict = result.tables["challenge_metrics"].query("metric == 'neutral_only_accuracy'")
    assert set(strict["model"]) == {"three"}
    labels = pd.read_csv(real_data / "challenge/scone/test/two_scoped.csv")["gold_label_edited"]
    lost = (labels == "neutral").sum()
    expected = dict.fromkeys(gold["condition"], 100) | {"two_scoped": 100 - lost / 2, "all": 100 - lost / 12}
    assert dict(zip(strict["category"], strict["value"], strict=True)) == pytest.approx(expected)
    assert result.findings[-1].endswith(f"By their score, three gets {expected['all']:.1f}%.")


def test_a_winner_that_also_leads_where_it_fails_is_not_said_to_lead_only_as_a_whole():
    place = np.arange(400)
    rights = np.array([(place < 200) | (place % 200 < 60), place < 170])
    scorings = made_up_scorings("mine", rights, kinds=np.where(place < 200, "easy", "hard"))
    tidy = model_comparison.compute(scorings, ["kind"])
    (finding,) = model_comparison.findings(tidy)
    assert finding.text == (
        'Of the 2 models, model0 leads on mine (65.0%), but gets only 60 of the 200 examples whose kind is "hard" '
        "right."
    )
    assert (finding.number, finding.severity, finding.evidence.rows) == (65, "warning", (0, 1))


def test_a_failure_has_the_rows_of_all_the_failed_categories_and_the_first_count_of_its_sentence():
    place = np.arange(300)
    rights = np.array([place % 100 >= 8, (place < 110) | (place >= 297)])
    scorings = made_up_scorings("mine", rights, kinds=np.repeat(["easy", "hard", "harder"], 100))
    tidy = challenge_accuracy.compute(scorings, ["kind"])
    finding = next(challenge_accuracy.findings(tidy))
    evidence = tidy.iloc[list(finding.evidence.rows)]
    assert (finding.number, finding.severity) == (3, "fault")
    assert list(evidence.iloc[0][["model", "category"]]) == ["model1", "harder"]
    assert sorted(evidence["category"]) == ["hard", "hard", "harder", "harder"]


def test_a_category_that_only_some_models_fail():
    table = labelled(300, kind=np.repeat(["easy", "hard", "harder"], 100))
    place = np.arange(300)
    models = {
        "able": answers(table, place % 100 >= 8),
        "poor": answers(table, (place < 110) | (place >= 297)),
    }
    assert findings(models, {"mine": table}, ["model_comparison", "challenge_accuracy"], by="kind")[:1] == [
        "Of the 2 models, able is best on mine (92.0%)."
    ]
    assert findings(models, {"mine": table}, "challenge_accuracy", by="kind")[0] == (
        'Not every model handles mine\'s 100 examples whose kind is "harder": poor gets 3 right, and able gets 92. '
        "At least one model fails 1 more category."
    )


def test_of_many_models_the_extremes_are_counted_and_a_constant_one_is_no_success():
    table = labelled(300, kind=np.repeat(["easy", "hard"], [210, 90]))
    table.loc[210:, "label"] = "neutral"
    models = {f"m{count}": answers(table, np.arange(300) < 210 + count) for count in (9, 2, 30, 5)}
    models["dull"] = ["neutral"] * 300
    assert findings(models, {"mine": table}, "challenge_accuracy", by="kind") == [
        'No model handles mine\'s 90 examples whose kind is "hard": at the extremes, m2 gets 2 right, m30 gets 30, '
        "and dull gets 90 only by giving nearly every example the same answer.",
        "Take care: dull gives nearly every example the same answer on mine.",
    ]


def test_a_perfect_score_on_one_label_is_explained_if_the_model_leans_to_it():
    table = labelled(200, ["entailment", "not_entailment"])
    place = np.arange(200)
    models = {
        "eager": list(np.where((place % 2 == 0) | (place >= 14), "entailment", "neutral")),
        "wary": list(np.where((place % 2 == 0) & (place < 12), "entailment", "neutral")),
    }
    assert findings(models, {"mine": table}, "challenge_accuracy", by="label")[0] == (
        'Not every model handles mine\'s 100 examples whose label is "not_entailment": eager gets 7 right, and wary '
        "gets 100 but also gives that answer to most examples with another label. "
        "At least one model fails 1 more category."
    )


def test_sets_without_a_winner_each_say_why():
    sets = {"close": labelled(90), "hard": labelled(120), "tiny": labelled(12), "same": labelled(40, ["neutral"])}
    counts = {
        "a": {"close": 80, "hard": 44, "tiny": 12, "same": 30},
        "b": {"close": 78, "hard": 36, "tiny": 3, "same": 28},
    }
    models = {
        model: pd.concat(
            pd.DataFrame(
                {"dataset": name, "id": table.index + 1, "predicted": answers(table, table.index < right[name])}
            )
            for name, table in sets.items()
        )
        for model, right in counts.items()
    }
    result = nlilab.evaluate(models, sets, only="model_comparison")
    assert result.findings == [
        f"No model is clearly best on close, among a ({80 / 90:.1%}) and b ({78 / 90:.1%}). "
        f"No model is shown to beat always giving the commonest label on hard (at best {44 / 120:.1%}, against 33.3%). "
        "A set with under 20 distinct premises gives scores, but no verdict. On tiny: a (100.0%) and b (25.0%). "
        "A set with only one label gives scores, but no verdict. On same: a (75.0%) and b (70.0%)."
    ]
    tiny = result.tables["model_comparison"].query("dataset == 'tiny'")
    assert not tiny[["beats_all", "beaten", "beats_majority"]].to_numpy().any()
    assert list(tiny["caveats"].str.contains("weak model")) == [False, True]


def test_a_model_does_not_win_a_set_that_its_rival_lacks():
    table = labelled(60)
    perfect = pd.DataFrame({"id": table.index + 1, "predicted": table["label"]})
    models = {
        "both": pd.concat([perfect.assign(dataset="x"), perfect.assign(dataset="y")]),
        "half": perfect.assign(dataset="x"),
    }
    result = nlilab.evaluate(models, {"x": table, "y": table}, only=["model_comparison", "model_differences"])
    assert not result.tables["model_comparison"]["beats_all"].any()
    commonest = 100 * table["label"].value_counts(normalize=True).max()
    alone = f"on y (100.0%, against {commonest:.1f}%), where no other model was scored"
    assert f"both beats always giving the commonest label {alone}" in result.findings[0]
    value, low, high = result.tables["model_differences"].iloc[0][["value", "low", "high"]]
    assert low < value == 0 < high


def test_overconfidence_and_switches_are_counted():
    def sure(premise, hypothesis):
        return {"entailment": 0.05, "neutral": 0.9, "contradiction": 0.05}

    def wary(premise, hypothesis):
        return "neutral" if " not " in premise and len(premise) % 4 else "entailment"

    table = labelled(90)
    assert findings({"sure": sure}, {"mine": table}, "calibration") == [
        "The model sure is overconfident on mine: its answers have a mean probability of 90.0%, and 33.3% are right."
    ]
    pairs = pd.read_csv(nlilab.bundle.PACKAGE / "pairs/bundled.tsv", sep="\t")
    before, after = (pairs[column].map(lambda text: wary(text, "")) for column in ("premise", "edited_premise"))
    undone = after[before == "entailment"] == "neutral"
    assert 0 < undone.sum() < len(undone)
    assert findings({"wary": wary, "sure": sure}, table, "model_switches") == [
        f"On nlilab's own pairs, negating the premise undoes these predictions of entailment: {undone.sum()} of the "
        f"{len(undone)} that wary makes. No original is called entailed by sure."
    ]


def test_a_model_with_a_sets_own_two_labels_does_not_make_its_rivals_neutral_right():
    table = labelled(60, ["entailment", "contradiction"])
    gold = dict(zip(table["premise"], table["label"], strict=True))

    def binary(premise, hypothesis):
        return {label: 0.9 if label == gold[premise] else 0.1 for label in ("entailment", "contradiction")}

    models = {"binary": binary, "vague": list(table["label"].replace("contradiction", "neutral"))}
    result = nlilab.evaluate(models, {"mine": table}, only="model_differences")
    assert list(result.tables["model_differences"].iloc[0][["value", "clear"]]) == [50, True]
    assert any(
        "mine has no neutral example" in caveat and "gives it to 30 of 60" in caveat for caveat in result.caveats
    )


def test_the_report_quotes_only_a_few_rows_of_a_set(tmp_path):
    table = labelled(120)
    models = {f"m{number}": answers(table, table.index // 30 != number) for number in range(4)}
    page = nlilab.evaluate(models, table, only="predictions").save(tmp_path).read_text(encoding="utf-8")
    assert 4 <= sum(premise in page for premise in table["premise"]) <= 10


def test_a_lead_that_two_classes_decide_is_told_with_those_scores():
    table = labelled(300)
    merged = table["label"].where(table["label"] == "entailment", "not_entailment")
    binary = list(merged.mask(table.index < 60, "entailment"))
    swapped = list(table["label"].replace({"neutral": "contradiction", "contradiction": "neutral"}))
    decided = (
        "A model with two labels is compared with the others on two classes: on set, A gets 100.0% and Bin gets 86.7%."
    )
    assert findings({"A": swapped, "Bin": binary}, {"set": table}, "model_comparison")[0] == (
        "On set, A (33.3%) is ahead of Bin (86.7%, with two classes) in a direct comparison, but is not shown to beat "
        f"always giving the commonest label (33.3%). {decided}"
    )
    half_swapped = swapped[:150] + list(table["label"][150:])
    found = findings({"A": half_swapped, "Bin": binary}, {"set": table}, "model_comparison")[0]
    assert found == f"Of the 2 models, A is best on set (66.7%). {decided}"


def test_a_score_is_called_the_best_only_if_no_model_has_a_higher_one():
    table = labelled(120)
    models = {"seen": answers(table, table.index < 44), "fresh": answers(table, (table.index + 1) % 120 > 78)}
    tidy = nlilab.evaluate(models, {"hard": table}, only="model_comparison").tables["model_comparison"]
    assert tidy["value"].tolist() == pytest.approx([100 * 44 / 120, 100 * 41 / 120])
    tidy = tidy.assign(overlap=[12, 0], judged=True, unseen_value=[100 * 32 / 108, 100 * 41 / 120])
    (finding,) = comparison_findings.findings(tidy.assign(unseen_majority=tidy["majority"]))
    assert "on hard (fresh comes closest, with 34.2%, against 33.3%)" in finding.text
