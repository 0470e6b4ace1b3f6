"""Which labels are in doubt, by votes, a model or a data map."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from nltk.metrics.agreement import AnnotationTask
from scipy.stats import dirichlet_multinomial

import nlilab
from crowds import LABELS, crowd, open_data, reviews
from nlilab.auditing import votes
from nlilab.auditing.results import data_map


def test_agreement_is_nltks_with_unequal_numbers_of_votes():
    table = crowd(150, votes=True)
    table["votes"] = [
        cast[: 2 + number % 4][::-1] for number, cast in enumerate(table["votes"].map(lambda one: one[::-1]))
    ]
    table.loc[:4, "label"] = "-"
    tables = nlilab.audit(table).tables
    task = AnnotationTask(
        [(coder, row, label) for row, cast in enumerate(table["votes"]) for coder, label in enumerate(cast)]
    )
    assert tables["annotator_agreement"]["value"].item() == pytest.approx(task.alpha())
    contested = [
        3 * cast.count(label) < 2 * len(cast) for cast, label in zip(table["votes"], table["label"], strict=True)
    ]
    assert set(tables["annotator_agreement.contested"]["id"]) == set(table["id"][contested])


def test_votes_as_lists_counts_or_columns_are_the_same(tmp_path):
    table = crowd(90, votes=True).drop(columns="worker")
    cast, plain = table["votes"], table.drop(columns="votes")
    counts = pd.DataFrame([{label: one.count(label) for label in LABELS} for one in cast])
    table.to_csv(tmp_path / "lists.csv")
    forms = [
        (tmp_path / "lists.csv", {}),
        (plain.assign(votes=cast.map(lambda one: str(np.array(one)))), {}),
        (plain.assign(votes=cast.map(lambda one: str(one).replace(" ", "\xa0"))), {}),
        (plain.assign(said=cast.map(" | ".join).str.upper()), {"votes": "said"}),
        (
            plain.assign(
                label_counter=[
                    json.dumps({k[0]: n or None for k, n in one.items()}) for one in counts.to_dict("records")
                ]
            ),
            {},
        ),
        (plain.join(counts.add_prefix("n_")), {"votes": {label: f"n_{label}" for label in LABELS}}),
        (plain.join(pd.DataFrame(list(cast), columns=[f"label{n}" for n in range(1, 6)])), {}),
        (plain.join(pd.DataFrame(list(cast), columns=list("vwxyz"))), {"votes": list("vwxyz")}),
    ]
    wanted = [json.dumps({k: n for k, n in sorted(one.items()) if n}) for one in counts.to_dict("records")]
    for data, columns in forms:
        assert list(open_data(data, columns=columns).rows["votes"]) == wanted
    unlabelled = open_data(table.drop(columns="label"), columns={"votes": "votes"})
    tied = counts.eq(counts.max(axis=1), axis=0).sum(axis=1) > 1
    assert list(unlabelled.rows["label"]) == list(counts.idxmax(axis=1).where(~tied, ""))


@pytest.mark.parametrize(
    ("cell", "why"), [(12, "the vote '12' is none of"), (["entailment"], "60 rows whose only vote")]
)
def test_a_column_that_only_looks_like_votes_is_set_aside_with_a_word(cell, why):
    result = nlilab.audit(crowd(90).assign(votes=[cell] * 90))
    assert "annotator_agreement" not in result.tables
    assert any(why in caveat for caveat in result.caveats)
    assert not result.tables["suspect_labels"]["suspect"].any()


def test_the_weight_of_a_model_is_the_one_that_made_the_votes():
    rng = np.random.default_rng(0)
    means = rng.dirichlet([1, 1, 1], 4000)
    counts = rng.multinomial(5, [rng.dirichlet(4 * one) for one in means])
    overconfident = means**2 / (means**2).sum(axis=1, keepdims=True)
    prior = votes.posterior(counts, overconfident) - counts
    np.testing.assert_allclose(prior, 4 * means, atol=0.4)
    assert (
        dirichlet_multinomial.logpmf(counts, prior, 5).sum() >= dirichlet_multinomial.logpmf(counts, 4 * means, 5).sum()
    )


def assert_flags_follow_scores(ranked):
    assert ranked.query("suspect")["score"].min() > max(0.5, ranked.query("not suspect")["score"].max())
    assert ranked["score"].is_monotonic_decreasing
    assert (ranked["suggested"] != ranked["label"])[ranked["suspect"]].all()


@pytest.mark.parametrize("voted", [0, 150, 300])
def test_a_label_with_votes_is_suspect_just_if_it_is_outvoted_however_sure_the_model_is(voted):
    rng, table = np.random.default_rng(0), reviews(300).assign(id=range(300))
    other = table["label"].map({"good": "poor", "poor": "good"})
    table["label"] = table["label"].where(table["id"] % 25 > 0, other)
    against = [0 if row % 25 == 0 else rng.choice(4, p=[0.8, 0.1, 0.05, 0.05]) for row in range(300)]
    cast = [[table["label"][row]] * (3 - against[row]) + [other[row]] * against[row] for row in range(voted)]
    ranked = nlilab.audit(table.assign(votes=cast + [[]] * (300 - voted))).tables["suspect_labels"]
    outvoted = {row for row in range(voted) if against[row] >= 2}
    flipped = {row for row in range(voted, 300) if row % 25 == 0}
    suspects = set(ranked.query("suspect")["id"].astype(int))
    assert outvoted <= suspects <= outvoted | flipped
    assert len(flipped - suspects) <= 1, "confident learning only estimates how many labels are wrong"
    assert_flags_follow_scores(ranked)


def test_on_real_votes_the_suspects_are_the_outvoted_labels_and_score_highest(real_data):
    items = pd.read_json(real_data / "annotated/varierr/varierr.json", lines=True)
    items = items.explode("label_set_round_1", ignore_index=True)
    table = items[["context", "statement", "label_set_round_1", "label_count_round_1"]]
    table = table.set_axis(["premise", "hypothesis", "label", "votes"], axis=1).assign(id=items.index)
    ranked = nlilab.audit(table).tables["suspect_labels"]
    outvoted = {row.id for row in table.itertuples() if row.votes[row.label] < max(filter(None, row.votes.values()))}
    assert set(ranked.query("suspect")["id"].astype(int)) == outvoted
    assert_flags_follow_scores(ranked)


def test_a_model_ranks_flipped_labels_first_and_votes_overrule_it():
    table = crowd(300).drop(columns="worker")
    truth = dict(zip(table["hypothesis"], table["label"], strict=True))

    def model(pairs):
        return [
            {label: 0.9 if label == truth[hypothesis] else 0.05 for label in LABELS[::-1]} for _, hypothesis in pairs
        ]

    table.loc[[3, 30, 60], "label"] = "neutral"
    result = nlilab.audit(table, model=model)
    ranked = result.tables["suspect_labels"]
    assert list(ranked["id"][:3]) == list(ranked.query("suspect")["id"]) == list(table["id"][[3, 30, 60]])
    assert list(ranked.iloc[0][["label", "suggested", "score"]]) == ["neutral", "entailment", pytest.approx(0.95)]
    assert len(ranked) == 300
    assert any("may have been trained on rows of" in caveat for caveat in result.caveats)
    table["votes"] = [[label] * 5 for label in table["label"]]
    table.at[9, "votes"] = ["entailment", *["neutral"] * 4]
    assert list(nlilab.audit(table, model=model).tables["suspect_labels"].query("suspect")["id"]) == [table["id"][9]]


def test_a_weak_model_calls_nothing_suspect_and_passes_no_check():
    result = nlilab.audit(crowd(300))
    assert "suspects" not in set(result.checks["check"])
    assert any("300 labels could not be judged" in finding for finding in result.findings)


@pytest.mark.parametrize(("last", "weak"), [(0.6, True), (0.9, False)])
def test_a_data_map_says_if_its_model_is_right_but_still_unsure(last, weak):
    rows = crowd(90)[["id", "premise", "hypothesis", "label"]].assign(gold_1=0.4, gold_2=last, right_1=1, right_2=1)
    training = SimpleNamespace(dataset="mine", rows=rows, record={"encoder": {"name": "e"}, "training_caveats": []})
    assert set(data_map.compute([training])["caveats"].str.contains("weak model")) == {weak}
