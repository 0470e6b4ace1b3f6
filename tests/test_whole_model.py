"""The whole workflow on ready checkpoints in which the answer is planted."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import planted
from nlilab.errors import InputError
from nlilab.explanation.mediation.aligned_set import align_set
from nlilab.models.loading import load_checkpoint, load_classifier
from nlilab.models.subjects import Subject
from running import jobs, succeed

pytestmark = pytest.mark.full

NEURON = 41


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    planted.save(folder / "one", [NEURON])
    planted.save(folder / "many", range(planted.WIDTH), ["LABEL_0", "LABEL_1", "LABEL_2"])
    neurons = {
        "models": ["one", "many"],
        "labels": {"many": ["neutral", "entailment", "contradiction"]},
        "pairs": ["negation"],
        "whole_model": {"max_pairs": None},
    }
    config = {"neuron_study": neurons}
    output = succeed(folder, config, "whole_model", "negation_switches")

    def table(name):
        return pd.read_csv(folder / f"out/{name}.tsv", sep="\t")

    return SimpleNamespace(folder=folder, results=folder / "out", config=config, output=output, table=table)


def test_nothing_is_trained(study):
    assert not [rule for rule in jobs(study.output) if rule.startswith("train")]


def test_the_planted_neuron_is_named_and_none_where_the_effect_is_spread(study):
    table = study.table("tables/not_neurons")
    named = table[table["candidate"]].drop_duplicates(["model", "rank"])
    assert named[["model", "site", "block", "unit"]].values.tolist() == [["one", "feed_forward", 1, NEURON]]
    assert named["share"].item() == pytest.approx(1, abs=0.05)
    text = (study.results / "tables/not_neurons.md").read_text(encoding="utf-8")
    one, many = text.split("**many")
    assert f"Feed-forward 1, unit {NEURON}" in one
    assert named["edited_premise"].item() in one
    assert "no candidates" in many.splitlines()[0]


def test_a_group_carries_what_no_single_neuron_does(study):
    table = study.table("tables/mediation_groups").query("site == 'feed_forward' and method == 'exact'")
    shares = table.set_index(["model", "curve", "size"])["share"]
    assert [shares["many", "joint", size] for size in (1, 16, 64)] == pytest.approx([1 / 64, 1 / 4, 1], abs=0.05)
    assert shares["many", "sum", 4] == pytest.approx(4 / 64, abs=0.01)
    assert [shares["one", "joint", 1], shares["one", "random", 1]] == pytest.approx([1, 0], abs=0.05)


def test_the_effect_is_followed_from_the_edit_through_its_head_to_the_summary_token(study):
    tokens = study.table("tables/mediation_positions").query("model == 'one' and share > 0.1")
    assert tokens[["block", "tokens"]].values.tolist() == [[1, "edit"], [2, "summary"]]
    heads = study.table("tables/mediation_layers").query("model == 'one' and mediator == 'head' and share > 0.1")
    assert heads[["block", "unit"]].values.tolist() == [[1, 0]]


def test_the_probes_find_it_and_only_once_it_is_there(study):
    table = study.table("tables/negation_probes").query("model == 'one' and probe == 'sparse' and size == 1")
    found = table.query("tokens == 'summary'").set_index(["site", "block"])
    assert found.loc[("feed_forward", 1), ["best_unit", "accuracy"]].tolist() == [NEURON, 1]
    assert found.loc[("residual", 1), "accuracy"] == pytest.approx(0.5)


def test_neurons_that_only_follow_the_content_do_not_pass_for_negation_neurons(study):
    """Before the first block, shared tokens are the same on both inputs, and they hold the hypothesis's signal."""
    table = study.table("tables/negation_probes").query("probe == 'sparse' and site == 'residual' and block == 1")
    assert table["balanced_accuracy"].max() > 0.55
    assert table["accuracy"].max() == pytest.approx(0.5)


def test_the_screen_agrees_where_the_model_is_linear(study):
    table = study.table("tables/screen_agreement").query("effect == 'indirect' and site == 'feed_forward'")
    assert table["exact"].abs().max() > 0.05
    np.testing.assert_allclose(table["estimated"], table["exact"], atol=0.01)


def test_a_three_label_checkpoint_predicts_its_likeliest_label(study):
    model, pairs = (
        AutoModelForSequenceClassification.from_pretrained(study.folder / "one"),
        study.table("pairs/negation"),
    )
    tokenizer = AutoTokenizer.from_pretrained(study.folder / "one")
    inputs = tokenizer(list(pairs["premise"]), list(pairs["hypothesis"]), padding=True, return_tensors="pt")
    with torch.no_grad():
        expected = (model(**inputs).logits.argmax(-1) == 1).double().mean().item()
    assert study.table("tables/negation_switches")["predicted_entailed"][0] == pytest.approx(expected)


def test_no_premise_is_in_both_halves_and_cut_off_edits_are_counted(study):
    pairs = study.table("pairs/negation")
    late = pairs[:3].assign(**{key: "the " * 600 + pairs[key] for key in ("premise", "edited_premise")})
    rows = pd.concat([late, pairs, pairs.assign(hypothesis="red")]).to_dict("records")
    found = align_set(
        Subject("one", load_classifier(study.results / "models/one")), rows, {"model": {"model": "one"}}, None
    )
    assert (found.record["counts"]["cut_off"], len(found.pairs)) == (3, 2 * len(pairs))
    halves = pd.Series(found.about["held_out"]).groupby(np.tile(pairs["premise"], 2))
    assert set(halves.nunique()) == {1}
    assert abs(halves.first().sum() - halves.ngroups / 2) < 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "the labels of many are LABEL_0, LABEL_1, LABEL_2. If it is an NLI model, name its outputs"),
        (["neutral", "entailmnet", "contradiction"], "and labels calls them neutral, entailmnet, contradiction"),
        (["entailment", "not_entailment"], "gives many 2 labels, and it has 3 outputs"),
    ],
)
def test_labels_are_never_guessed(study, labels, message):
    with pytest.raises(InputError, match=message):
        load_checkpoint("many", study.folder / "many", labels)


def test_an_encoder_with_no_head_is_not_a_checkpoint(encoders):
    with pytest.raises(InputError, match="lacks 2 of the model's weights, such as classifier"):
        load_checkpoint("bare", encoders["bert"], ["entailment", "not_entailment"])
